"""kubectl's habits: contexts, namespaces, owners, the plugin, completion, and errors of one line."""

import base64
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
import yaml

from harness import objects
from harness.control_plane import ROOT
from harness.daemon import BINARY
from standin.hardware import Hardware

SHOP = ("-f", "examples/shop")


@pytest.fixture
def run(tmp_path):
    """Runs a command with the build's programs on its PATH, and no kubeconfig but tmp_path/.kube/config."""
    environment = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
    environment |= {"HOME": str(tmp_path), "PATH": f"{Path(BINARY).parent}:{os.environ['PATH']}"}

    def run(*command, text="", code=0):
        done = subprocess.run(
            command, input=text, env=environment, cwd=ROOT, capture_output=True, text=True, timeout=60
        )
        assert done.returncode == code, done.stderr
        return done.stderr if code else done.stdout

    return run


@pytest.fixture
def closed_server():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"https://127.0.0.1:{held.getsockname()[1]}"


def write_contexts(home, plane, closed_server, namespace):
    """The current context leads nowhere, and `live` to the control plane."""
    config = yaml.safe_load(plane.kubeconfig("reader", {"token": plane.token_for("plimsoll-read-only")}).read_text())
    config["clusters"].append({"name": "gone", "cluster": {"server": closed_server}})
    config["contexts"] = [
        {"name": "gone", "context": {"cluster": "gone"}},
        {"name": "live", "context": {"cluster": "test", "user": "reader", "namespace": namespace}},
    ]
    path = home / ".kube/config"
    path.parent.mkdir()
    path.write_text(yaml.safe_dump(config | {"current-context": "gone"}))
    return path


def test_contexts_namespaces_and_owners_through_kubectl(world, run, tmp_path, closed_server):
    path = write_contexts(tmp_path, world.plane, closed_server, world.namespace)
    group = world.group("workers", Hardware(), replicas=1, bounds=(0, 2))
    world.deploy("web", 4, cpu="3")
    world.deploy("web-api", 1, cpu="64")
    world.pod("gated", schedulingGates=[{"name": "example.com/later"}])
    world.wait_until_unschedulable(4)

    def ask(*arguments, **options):
        return run("kubectl", "plimsoll", "--context", "live", *arguments, **options)

    verdicts = json.loads(ask("explain", "deployment/web", "-ojson"))["verdicts"]
    assert [(each["verdict"], len(each["pods"])) for each in verdicts] == [
        ("unserved", 2),
        ("newNode", 1),
        ("scheduled", 1),
    ]
    assert "stays" in ask("explain", f"node/{verdicts[2]['nodes'][0]}")
    assert "a scheduling gate holds it back." in ask("explain", "pod", "gated")
    assert f"that has it: {world.namespace}" in ask("-n", "default", "explain", "deploy", "web", code=1)

    # With files, --context reads the cluster, and its namespace is theirs.
    manifest = objects.pod("new", None, objects.pod_spec("64"))
    answer = json.loads(ask("explain", "pod/new", "-f", "-", "-o=json", text=json.dumps(manifest)))
    assert (answer["namespace"], answer["groups"][0]["id"]) == (world.namespace, world.group_id(group))

    assert "has a target of 1" in ask("explain", "md/workers", f"--cloud-config={path}")
    assert "management cluster: cannot reach" in ask("plan", "--management-context=gone", code=1)
    assert "the contexts are: gone, live" in run("plimsoll", "plan", "--context=prod", *SHOP, code=1)
    assert run("kubectl", "__complete", "plimsoll", "plan", "--context", "l").split() == ["live", ":4"]


def test_n_is_the_namespace_of_manifests_that_state_none(run):
    own = json.dumps(objects.pod("own", "mine", objects.pod_spec("64")))
    plan = json.loads(run("plimsoll", "-nshop", "plan", *SHOP, "-f", "-", "-o", "json", text=own))
    assert sorted(pod for entry in plan["unserved"] for pod in entry["pods"]) == ["mine/own", "shop/train-0"]
    assert run("plimsoll", "explain", "deploy/web", *SHOP, "-n=shop").startswith("Deployment shop/web has 24 pods.")


def test_only_a_plain_command_line_starts_the_daemon(run):
    assert "Usage: kubectl plimsoll plan" in run("kubectl", "plimsoll")
    assert "Usage: kubectl plimsoll plan" in run("kubectl", "plimsoll", "--leader-elect=false")
    assert 'unknown command "plna"' in run("plimsoll", "--v=1", "plna", code=2)
    assert 'unexpected word "extra"' in run("plimsoll", "proportional", "extra", code=2)
    # It gets as far as looking for a cluster.
    upstream = run("cluster-autoscaler", "--scale-down-enabled", "false", code=1)
    assert "write --scale-down-enabled=false" in upstream
    assert "KUBERNETES_SERVICE_HOST" in upstream


def test_a_cluster_that_cannot_be_read_costs_one_line(plane, run, closed_server):
    claims = base64.urlsafe_b64encode(b'{"exp": 1600000000}').decode().rstrip("=")
    token = plane.token_for("plimsoll-read-only")
    plugin = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "sh"}
    cases = [
        ({"token": "SECRET"}, {}, "refuses the credentials (HTTP 401); sign in again"),
        ({"token": f"SECRET.{claims}.SECRET"}, {}, "the token expired at 2020-09-13T12:26:40Z"),
        ({"token": token}, {"server": closed_server}, f"cannot reach the cluster at {closed_server}"),
        ({"token": token}, {"certificate_authority": str(plane.directory / "clients.crt")}, "certificate"),
        ({"exec": plugin | {"args": ["-c", "echo SECRET >&2; exit 3"]}}, {}, "it failed with status 3"),
        ({"exec": plugin | {"args": ["-c", "head -c 2000000 /dev/zero"]}}, {}, '"sh": it printed over'),
        ({}, {}, 'cannot list resource "nodes"'),
    ]
    for user, cluster, complaint in cases:
        error = run("plimsoll", "plan", f"--kubeconfig={plane.kubeconfig('broken', user, **cluster)}", code=1)
        assert len(error.splitlines()) == 1, error
        assert complaint in error
        assert "SECRET" not in error
        assert token not in error


def test_a_server_that_never_answers_ends_at_the_timeout(plane, run):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        config = plane.kubeconfig("silent", {}, server=f"https://127.0.0.1:{silent.getsockname()[1]}")
        [line] = run("plimsoll", "plan", f"--kubeconfig={config}", "--timeout=200ms", code=1).splitlines()
    assert "no answer within --timeout=200ms" in line


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("ex", ["explain"]),
        ("-n shop explain state", ["statefulset"]),
        ("plan --conte", ["--context"]),
        ("plan --output =", ["table", "json", "markdown"]),
        ("plan --context = arn : e", ["eks"]),
        ("plan --context o", [r"odd\ \$\(name\)"]),
    ],
)
def test_completion_in_bash(run, tmp_path, words, offered):
    (tmp_path / ".kube").mkdir()
    (tmp_path / ".kube/config").write_text("contexts: [{name: 'arn:eks'}, {name: odd $(name)}]")
    script = """source <(plimsoll completion bash); COMP_WORDS=(plimsoll "$@") COMP_CWORD=$#
        _plimsoll; printf '%s\\n' "${COMPREPLY[@]}" """
    assert run("bash", "-c", script, "bash", *words.split()).splitlines() == offered


@pytest.mark.skipif(not shutil.which("fish"), reason="fish is not installed")
def test_completion_in_fish(run):
    script = "plimsoll completion fish | source; complete -C 'plimsoll plan --output=j'"
    assert run("fish", "--no-config", "-c", script).split() == ["--output=json"]
