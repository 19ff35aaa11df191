"""Finds the commands in the manual, and runs them in bash as a reader would, in each page's order.

The reader has our manifests, the files of readers_files/, and a small cluster with the names that the pages use.
"""

import contextlib
import itertools
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import objects
from harness.api import wait_for
from harness.control_plane import ROOT, ControlPlane
from harness.daemon import BINARY
from harness.manual import Command, commands_in, matches
from harness.world import World
from mutation import catalogue
from standin import crds

# Commands that build, or that run this suite: the file that runs each, and the words there that do.
# A script's arguments may differ where the pattern allows it.
RUN_ELSEWHERE = {
    r"\.ci/run": (".ci/run", "hack/test"),  # It is what CI runs.
    r"hack/(test|lint --quick|lint --tidy)": (".ci/run", None),
    r"hack/lint": (".ci/run", "hack/lint --tidy"),  # In two halves.
    r"hack/(demo|fuzz|lint --full)": ("hack/test", None),
    r"\$PYTHON -m mutation --check": ("hack/lint", '"$PYTHON" -m mutation --check'),
    r"\$PYTHON -m mutation build/.*": ("hack/test", '"$PYTHON" -m mutation build/recordings'),
    r"\$PYTHON -m differential .*": ("hack/test", '"$PYTHON" -m differential build/test/feasible_nodes'),
    r"\$PYTHON -m pytest .*": ("hack/test", '"$PYTHON" -m pytest'),
    r"build/test/simulate \d+ \d+": ("hack/test", "build/test/simulate 1 200"),
    r"hack/build": ("test/e2e/test_packaging.py", '"clone/hack/build"'),
    r"cmake --install build": ("test/e2e/test_packaging.py", '"cmake", "--install"'),
    r"cpack": ("test/e2e/test_packaging.py", 'output("cpack"'),
}
# Nothing runs these. Each has the source that must at least know its flags.
RUN_BY_HAND = {
    r"docker buildx build .*": None,
    r"hack/bench.*": "test/bench/__main__.py",
    r"hack/demo --keep": "hack/lib/demo.py",
    r"(PLIMSOLL_\S+ )*hack/test --.*": "hack/test",
    r"\. hack/lib/setup\.sh && .*": None,
    r"cmake --preset .*": None,
    r"build/test/simulate (--.*|\d+)": "test/sim/main.cpp",
}
# Output that starts like a command.
NOT_COMMANDS = ("node gpu-x7k2p differs",)
# Inline code that names a command, and leaves its arguments out. It is run with --help.
NAMES = r"(kubectl plimsoll|plimsoll|kubectl|helm) [\w-]+|(kubectl )?plimsoll explain \w+|kubectl taint nodes --all"
PLACEHOLDERS = {
    r"\bpod NAMESPACE/NAME\b": "pod default/train-0",
    r"\bpod([ /])NAME\b": r"pod\1train-0",
    r"\bnode([ /])NAME\b": r"node\1a",
    r"\bgroup ID\b": "group MachineDeployment/default/workers",
    r"--group=ID\b": "--group=workers",
    r"\b(deployment|KIND)/NAME\b": "deployment/web",
    r"\bNAMESPACE\b": "default",
    r"\bREGISTRY\b": "registry.example.com",
}
# Only these are started, so that a page cannot make the test change this machine or reach another.
PROGRAMS = {"plimsoll", "build/plimsoll", "kubectl", "kubectl-plimsoll", "helm", "source", "cat", "echo", "grep"}
REACHES_OUT = r"://|--server\b|--kube-apiserver\b|\bhelm (repo|pull|dependency|plugin)\b|[ =>]/(?!dev/null)\w"
INCUMBENT = "cluster-autoscaler"
DAEMON = r"(build/)?plimsoll( proportional| ui)?( --(?!help|version)|$)"


def entry(table, command):
    return next((pattern for pattern in table if re.fullmatch(pattern, command.text)), None)


def documented():
    """Each command once, under the place where it first appears."""
    places = {}
    for page in (ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))):
        for command in commands_in(page.read_text()):
            key = (
                command.text,
                command.shown,
                command.status,
                command.inline and bool(re.fullmatch(NAMES, command.text)),
            )
            places.setdefault(key, (f"{page.name}:{command.line}", command))
    return list(places.values())


DOCUMENTED = documented()
COMMANDS = [(place, command) for place, command in DOCUMENTED if not command.text.startswith(NOT_COMMANDS)]


def those(keep):
    return pytest.mark.parametrize("command", [pytest.param(each, id=place) for place, each in COMMANDS if keep(each)])


def programs_of(text):
    words = shlex.shlex(text, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    found, starts = set(), True
    for word in words:
        if starts and not re.match(r"[A-Z_]+=", word):
            found.add(word)
            starts = False
        starts |= word in ("|", "||", "&&", ";", "&") or word.endswith("(")
    return found


class Reader:
    def __init__(self, world, home):
        self.world = world
        self.home = home
        shutil.copytree(Path(__file__).with_name("readers_files"), home, dirs_exist_ok=True)
        for folder in ("charts", "deploy", "examples"):
            shutil.copytree(ROOT / folder, home / folder, dirs_exist_ok=True)
        for link in ("build/plimsoll", "bin/plimsoll", "bin/kubectl-plimsoll"):
            (home / link).parent.mkdir(exist_ok=True)
            (home / link).symlink_to(Path(BINARY).resolve())
        (home / ".kube").mkdir()
        config = shutil.copy(world.plane.admin_kubeconfig, home / ".kube/config")
        self.environment = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        self.environment |= {"HOME": str(home), "KUBECONFIG": str(config), "PATH": f"{home}/bin:{os.environ['PATH']}"}
        self.helm(f"install {INCUMBENT} ./incumbent -n kube-system --set autoDiscovery.clusterName=prod")

    def run(self, text):
        return subprocess.run(
            ["bash", "-o", "pipefail", "-ec", text],
            cwd=self.home,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )

    def start(self, text):
        """The harness adds --address, so that it listens on a free port of loopback."""
        script = f'cd "$HOME" && exec {text} "$@"'
        return self.world.launch("-c", script, "bash", program="bash", environment=self.environment)

    def helm(self, arguments):
        done = self.run(f"helm {arguments}")
        assert done.returncode == 0, done.stdout

    def uninstall_charts(self):
        """Each `helm install` is an alternative to the last, and may use the same names."""
        releases = f"owner=helm,status=deployed,name!={INCUMBENT}"
        for secret in self.world.api.list("v1", "Secret", labelSelector=releases):
            self.helm(f"uninstall {secret['metadata']['labels']['name']} -n {secret['metadata']['namespace']}")


def furnish(world):
    """No group can serve its pending pod, so a daemon changes nothing that later commands see."""
    api = world.api
    for kind in ("ServiceMonitor", "PrometheusRule"):
        api.create(crds.definition("monitoring.coreos.com/v1", kind))
    world.namespace = "prod"
    api.create(objects.make("v1", "Namespace", "prod"))
    world.group("workers", kind="MachinePool", bounds=None)
    world.namespace = "default"
    world.group("workers", replicas=1)
    api.create(objects.node("a", {"cpu": "1", "memory": "1Gi", "pods": "110"}))
    api.create(objects.workload("Deployment", "coredns", "kube-system", objects.pod_spec("100m"), replicas=2))
    world.deploy("web", 2)
    world.pod("train-0", cpu="64")
    world.wait_until_running("web", 2)
    world.wait_until_unschedulable(1)


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """On a control plane of its own, since the pages install roles under the names that the shared one has."""
    with contextlib.closing(ControlPlane()) as plane:
        crds.install(plane.api, crds.Dialect())
        with contextlib.closing(World(plane, signed_in=False)) as world:
            furnish(world)
            daemon = world.launch(f"--kubeconfig={plane.admin_kubeconfig}")
            status = "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status"
            wait_for("the daemon's status", lambda: daemon.require_running() or plane.api.get(status))
            daemon.terminate()
            yield Reader(world, tmp_path_factory.mktemp("reader"))


@those(lambda command: not entry(RUN_ELSEWHERE | RUN_BY_HAND, command))
def test_a_command_does_what_its_page_says(reader, command):
    text = command.text
    if command.inline and re.fullmatch(NAMES, text):
        text += " --help"
    for placeholder, value in PLACEHOLDERS.items():
        text = re.sub(placeholder, value, text)
    assert programs_of(text) <= PROGRAMS, f"no test runs this, and no table names it: {text}"
    assert not re.search(REACHES_OUT, text), f"this reaches beyond the test's cluster and folder: {text}"

    if "--from=URL" in text:
        dry_run = reader.start("plimsoll --dry-run --kubeconfig=$KUBECONFIG")
        dry_run.wait_until_leading()
        text = text.replace("URL", dry_run.address())
    if re.match(DAEMON, text):
        daemon = reader.start(text)
        daemon.wait_for_log(r"Replicas: \d+" if " proportional" in text else "caches have synced|The page is at")
        status, output = daemon.terminate(), daemon.log()
        assert not re.search(r"^E\d{4} ", output, re.M), output
    else:
        if text.startswith("helm install"):
            reader.uninstall_charts()
        done = reader.run(text)
        status, output = done.returncode, done.stdout
    assert status == command.status, f"{text}\n{output}"
    assert not command.shown or matches(command.shown, output), f"{text}\n{output}"


@those(lambda command: entry(RUN_ELSEWHERE, command))
def test_what_is_said_to_run_a_command_still_does(command):
    path, words = RUN_ELSEWHERE[entry(RUN_ELSEWHERE, command)]
    lines = [" ".join(line.split()) for line in (ROOT / path).read_text().splitlines() if not line.startswith("#")]
    assert any(" ".join(words.split()) in line for line in lines) if words else command.text in lines


@those(lambda command: entry(RUN_BY_HAND, command) or command.text.startswith("$PYTHON"))
def test_a_command_that_is_not_run_as_written_names_things_that_exist(command):
    words = shlex.split(command.text)
    following = list(itertools.pairwise(words))
    sources = [RUN_BY_HAND.get(entry(RUN_BY_HAND, command))]
    names = [word for word in words if re.fullmatch(r"--[\w-]+", word)]
    if words[0] == "$PYTHON" and words[2] == "pytest":
        paths = [word for word in words[3:] if "/" in word]
        assert [path for path in paths if not (ROOT / path).exists()] == []
        sources = ["test/e2e/*.py", "hack/test"]
        names = [word.partition("=")[0] for word in words[3:] if word not in ("-k", *paths)]
    elif words[0] == "$PYTHON":
        sources = [f"test/{words[2]}/__main__.py"]
        for part in (value for flag, value in following if flag == "--only"):
            assert any(part in mutation.name for mutation in (*catalogue.RULES, *catalogue.SAFEGUARDS))
    elif words[0] == "cmake":
        sources, names = ["CMakePresets.json"], [f'"name": "{name}"' for flag, name in following if flag == "--preset"]
    elif words[0] == ".":
        sources, names = [words[1]], [f"{name}() {{" for joint, name in following if joint == "&&"]
    elif words[0] == "docker":
        sources, names = [f"{words[-1]}/Dockerfile"], ["FROM "]
    texts = [path.read_text() for source in sources for path in ROOT.glob(source) if path != Path(__file__)]
    assert texts
    assert [name for name in names if not any(name in text for text in texts)] == []


def test_every_exception_is_still_needed():
    used = {entry(RUN_ELSEWHERE | RUN_BY_HAND, command) for _, command in COMMANDS}
    assert (RUN_ELSEWHERE | RUN_BY_HAND).keys() - used == set()
    assert [start for start in NOT_COMMANDS if not any(each.text.startswith(start) for _, each in DOCUMENTED)] == []


def test_commands_are_found_in_every_form():
    page = """Run `helm template x |
plimsoll plan -f -`, not `plimsoll.io/target` or `--flag`.

    newtool --first \\
      --second   # exits with 3

| `kubectl get pods \\| grep web` | `hack/new` |

    $ plimsoll plan
    one

    ...
    $ plimsoll explain

Prose.

    Allow this policy

```yaml
plimsoll plan: no
```

```sh
# A comment.
Odd --name
```
"""
    assert commands_in(page) == [
        Command("helm template x | plimsoll plan -f -", 1, inline=True),
        Command("newtool --first --second", 4, status=3),
        Command("kubectl get pods | grep web", 7, inline=True),
        Command("hack/new", 7, inline=True),
        Command("plimsoll plan", 9, shown="one\n..."),
        Command("plimsoll explain", 13),
        Command("Odd --name", 25),
    ]
    assert programs_of("A=1 helm x | sh && source <(curl 'a | b')") == {"helm", "sh", "source", "curl"}


def test_shown_output_must_be_whole_but_for_its_dots():
    output = "a   1\n\nb 2\nc 3\n"
    assert all(matches(shown, output) for shown in ("a 1\nb 2\nc 3", "a 1\n...", "...\nb ...\n...", "a 1\n...\nc 3"))
    assert not any(matches(shown, output) for shown in ("a 1\nb 2", "...\nc 4", "c 3\n...\na 1", "a ...\nc 3"))
