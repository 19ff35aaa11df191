# shellcheck shell=bash
# Installs what the scripts need and is missing. Sourced by them; safe to repeat.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
TOOLS=${PLIMSOLL_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/plimsoll}
KUBERNETES_VERSION=1.34.3
# Debian's own interpreter sees Debian's Python packages; another on PATH may not.
if [[ -e /etc/debian_version ]]; then export PYTHON=/usr/bin/python3; else export PYTHON=python3; fi
export PYTHONPATH=$ROOT/test PYTHONDONTWRITEBYTECODE=1

say() { printf '==> %s\n' "$*" >&2; }
die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}
have() { command -v "$1" >/dev/null; }

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif have sudo; then
    sudo "$@"
  else
    die "sudo is not installed; run this as root and try again: $*"
  fi
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

refresh_package_lists() {
  [[ -n ${lists_are_fresh:-} ]] || as_root apt-get update -qq
  lists_are_fresh=yes
}

need_packages() {
  if ! have dpkg-query; then
    say "not a Debian system; assuming that the equivalents of these are installed: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]}"
  refresh_package_lists
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

need_build_tools() {
  # Debian 12's default Boost is too old; later releases have no 1.81 packages.
  local boost=
  if grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then boost=1.81; fi
  need_packages g++ cmake ninja-build pkg-config "libboost$boost-dev" "libboost-program-options$boost-dev" \
    libcurl4-openssl-dev libssl-dev rapidjson-dev libyaml-cpp-dev libprotozero-dev prometheus-cpp-dev \
    libcivetweb-dev zlib1g-dev libfmt-dev libexpected-dev libabsl-dev libre2-dev catch2 librapidcheck-dev
}

# from_conda DIRECTORY PACKAGE...: fails when micromamba is absent or cannot get them.
from_conda() {
  have micromamba || return 1
  say "installing ${*:2} from conda-forge"
  micromamba create -q -y -p "$1" --override-channels -c conda-forge "${@:2}" >/dev/null
}

download_kubernetes() {
  local directory=$1 program url
  need_packages curl ca-certificates
  mkdir -p "$directory"
  for program in "${@:2}"; do
    url=https://dl.k8s.io/release/v$KUBERNETES_VERSION/bin/linux/$(dpkg --print-architecture)/$program
    say "downloading $url"
    curl -fsSL --retry 3 -o "$directory/$program.part" "$url" ||
      die "cannot download $url; put $program on PATH or in KUBEBUILDER_ASSETS"
    echo "$(curl -fsSL --retry 3 "$url.sha256")  $directory/$program.part" | sha256sum --check --quiet ||
      die "$program does not match its published checksum"
    chmod +x "$directory/$program.part"
    mv "$directory/$program.part" "$directory/$program"
  done
}

# Puts etcd and the Kubernetes programs on PATH.
need_control_plane() {
  local home=$TOOLS/kubernetes-$KUBERNETES_VERSION program missing=()
  export PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH:$home/bin
  need_packages python3 python3-yaml openssl
  for program in kube-apiserver kube-scheduler kube-controller-manager kubectl; do
    have "$program" || missing+=("$program")
  done
  if ((${#missing[@]})); then
    from_conda "$home" "kubernetes-server=$KUBERNETES_VERSION" "kubernetes-client=$KUBERNETES_VERSION" ||
      download_kubernetes "$home/bin" "${missing[@]}"
  fi
  export PATH=$PATH:$TOOLS/etcd/usr/bin
  have etcd || unpack_etcd
}

# Installing Debian's package would also start a system-wide etcd, so only unpack it.
unpack_etcd() {
  have apt-get || die "etcd is missing; put it on PATH or in KUBEBUILDER_ASSETS"
  say "unpacking Debian's etcd-server"
  mkdir -p "$TOOLS/etcd"
  refresh_package_lists
  (cd "$TOOLS/etcd" && apt-get download -qq etcd-server 2>/dev/null && dpkg-deb -x etcd-server_*.deb . && rm etcd-server_*.deb) ||
    die "cannot get the etcd-server package; put etcd on PATH or in KUBEBUILDER_ASSETS"
}

# Oracle's SDK, for the tests. It is installed outside the checkout, and again when its versions change.
need_oracle_sdk() {
  local home=$TOOLS/oci-sdk
  export NODE_PATH=$home/node_modules
  if cmp -s "$ROOT/test/sdk/package.json" "$home/installed.json"; then return; fi
  have npm || need_packages nodejs npm
  say "installing Oracle's SDK from npm"
  mkdir -p "$home"
  cp "$ROOT/test/sdk/package.json" "$home"
  (cd "$home" && npm install --include=dev --ignore-scripts --no-package-lock --no-audit --no-fund --silent)
  cp "$home/package.json" "$home/installed.json"
}

# configure DIRECTORY [CMAKE_ARGUMENT...]
configure() {
  need_build_tools
  cmake -S "$ROOT" -B "$ROOT/$1" -G Ninja --log-level=WARNING "${@:2}" >/dev/null
}

# build DIRECTORY "TARGET..." [CMAKE_ARGUMENT...]
build() {
  local targets
  read -ra targets <<<"$2"
  configure "$1" "${@:3}"
  say "building $2 in $1"
  cmake --build "$ROOT/$1" --parallel "$(nproc)" --target "${targets[@]}"
}
