# shellcheck shell=bash
# Installs what the scripts need and is missing. Sourced by them; safe to repeat.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
TOOLS=${PLIMSOLL_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/plimsoll}
KUBERNETES_VERSION=1.34.3
HELM_VERSION=4.2.0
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

# download URL FILE SUFFIX: the checksum is published at URL.SUFFIX.
download() {
  local sum
  need_packages curl ca-certificates
  say "downloading $1"
  curl -fsSL --retry 3 --create-dirs -o "$2.part" "$1" || die "cannot download $1; put that program on PATH"
  sum=$(curl -fsSL --retry 3 "$1.$3")
  echo "${sum%% *}  $2.part" | sha256sum --check --quiet || die "$1 does not match its published checksum"
  mv "$2.part" "$2"
}

download_kubernetes() {
  local program
  for program in "${@:2}"; do
    download "https://dl.k8s.io/release/v$KUBERNETES_VERSION/bin/linux/$(dpkg --print-architecture)/$program" "$1/$program" sha256
    chmod +x "$1/$program"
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
  need_server etcd etcd-server
}

# need_server PROGRAM PACKAGE: installing Debian's package would also start a system-wide service, so only unpack it.
need_server() {
  export PATH=$PATH:$TOOLS/$1/usr/bin
  if have "$1"; then return; fi
  unpack "$TOOLS/$1" "$2" || die "cannot get the $2 package; put $1 on PATH"
}

# unpack DIRECTORY PACKAGE
unpack() {
  have apt-get || return 1
  say "unpacking Debian's $2"
  mkdir -p "$1"
  refresh_package_lists
  (cd "$1" && apt-get download -qq "$2" 2>/dev/null && dpkg-deb -x "$2"_*.deb . && rm "$2"_*.deb)
}

# Debian 12's package depends on an older Boost, which would displace ours, so it too is only unpacked.
need_scipy() {
  export PYTHONPATH=$PYTHONPATH:$TOOLS/scipy/usr/lib/python3/dist-packages
  if "$PYTHON" -c 'import scipy.optimize' 2>/dev/null; then return; fi
  need_packages python3-numpy python3-decorator liblbfgsb0
  unpack "$TOOLS/scipy" python3-scipy || die "SciPy is missing; install it for $PYTHON"
}

need_helm() {
  export PATH=$PATH:$TOOLS/helm/bin
  if have helm || from_conda "$TOOLS/helm" kubernetes-helm; then return; fi
  local archive
  archive=helm-v$HELM_VERSION-linux-$(dpkg --print-architecture).tar.gz
  download "https://get.helm.sh/$archive" "$TOOLS/helm/$archive" sha256sum
  mkdir -p "$TOOLS/helm/bin"
  tar -xf "$TOOLS/helm/$archive" -C "$TOOLS/helm/bin" --strip-components=1 --wildcards '*/helm'
}

# All that the end-to-end tests run.
need_test_tools() {
  need_control_plane
  need_packages python3-pytest python3-pytest-xdist datefudge python3-grpcio python3-protobuf
  need_server prometheus prometheus
  need_helm
  need_packages chromium chromium-driver python3-selenium fonts-dejavu-core
  from_npm "$TOOLS/oci-sdk" test/sdk/package.json
}

# from_npm DIRECTORY MANIFEST: installs outside the checkout, and again when the versions change.
from_npm() {
  export NODE_PATH=$1/node_modules${NODE_PATH:+:$NODE_PATH}
  if cmp -s "$ROOT/$2" "$1/installed.json"; then return; fi
  have npm || need_packages nodejs npm
  say "installing the packages of $2 from npm"
  mkdir -p "$1"
  cp "$ROOT/$2" "$1"
  (cd "$1" && npm install --include=dev --ignore-scripts --no-package-lock --no-audit --no-fund --silent)
  cp "$1/package.json" "$1/installed.json"
}

# on_huge_pages COMMAND...: compilers fill a lot of memory, and this spares them page faults.
on_huge_pages() { GLIBC_TUNABLES=glibc.malloc.hugetlb=1 "$@"; }

# configure PRESET: see CMakePresets.json.
configure() {
  need_build_tools
  cmake -S "$ROOT" --preset "$1" --log-level=WARNING >/dev/null
}

# build PRESET TARGET...
build() {
  configure "$1"
  say "building ${*:2} ($1)"
  (cd "$ROOT" && on_huge_pages cmake --build --preset "$1" --parallel "$(nproc)" --target "${@:2}")
}
