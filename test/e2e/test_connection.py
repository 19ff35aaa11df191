"""Credentials, the arrangements of two clusters, and an API server that goes away."""

import base64
import contextlib
import json
import signal
import socket
import subprocess

import pytest

from harness import objects
from harness.api import wait_for
from harness.control_plane import shipped_role
from harness.daemon import BINARY
from harness.processes import free_port
from harness.relay import Relay
from harness.world import SHRINK_QUICKLY
from standin import crds


def grows(world, group):
    world.pod("app")
    return bool(world.wait_until_running("app")) and world.replicas(group) == 1


@pytest.mark.parametrize(
    ("separate", "runs_in", "flags"),
    [
        (False, "workload", []),
        pytest.param(True, "workload", ["--cloud-config={management}"], marks=pytest.mark.slow),
        pytest.param(False, None, ["--kubeconfig={workload}"], marks=pytest.mark.slow),
        (True, "management", ["--kubeconfig={workload}", "--clusterapi-cloud-config-authoritative"]),
        (True, None, ["--kubeconfig={workload}", "--cloud-config={management}"]),
    ],
)
def test_each_arrangement_of_clusters(make_world, plane, second_plane, tmp_path, separate, runs_in, flags):
    world = make_world(management=second_plane if separate else None)
    planes = {"workload": plane, "management": second_plane}
    files = {name: each.kubeconfig("plimsoll", {"token": each.token_for()}) for name, each in planes.items()}
    group = world.group("workers")
    world.launch(
        *[flag.format(**files) for flag in flags],
        environment=planes[runs_in].pod_environment(tmp_path) if runs_in else None,
    )
    assert grows(world, group)


def client_certificate(plane):
    plane.make_certificate("user", "system:serviceaccount:kube-system:plimsoll", "-CA clients.crt -CAkey clients.key")
    key = base64.b64encode((plane.directory / "user.key").read_bytes()).decode()
    return {"client-certificate": "user.crt", "client-key-data": key}


def token_file(plane):
    (plane.directory / "token.txt").write_text(plane.token_for() + "\n")
    return {"tokenFile": "token.txt"}


def exec_plugin(plane):
    version = "client.authentication.k8s.io/v1"
    credential = {"apiVersion": version, "kind": "ExecCredential", "status": {"token": plane.token_for()}}
    script = plane.directory / "plugin.sh"
    script.write_text('#!/bin/sh\n[ "$1" = "two words" ] && [ -n "$KUBERNETES_EXEC_INFO" ] && echo "$CREDENTIAL"\n')
    script.chmod(0o755)
    environment = [{"name": "CREDENTIAL", "value": json.dumps(credential)}]
    plugin = {"apiVersion": version, "interactiveMode": "Never", "command": "./plugin.sh", "args": ["two words"]}
    return {"exec": plugin | {"env": environment}}


@pytest.mark.parametrize(
    "make_user", [client_certificate, pytest.param(token_file, marks=pytest.mark.slow), exec_plugin]
)
def test_each_kind_of_credential(world, plane, make_user):
    group = world.group("workers")
    daemon = world.start(f"--kubeconfig={plane.kubeconfig('user', make_user(plane))}", "--v=10")
    assert grows(world, group)
    assert "eyJ" not in daemon.log()  # How every service account token begins.


def test_a_proxy_and_a_server_name_of_its_own(world, plane):
    group = world.group("workers")
    with contextlib.closing(Relay(plane.port, proxy=True)) as proxy:
        # The certificate does not cover "localhost", so this works only through the server name.
        cluster = {"server": f"https://localhost:{plane.port}", "tls_server_name": "api.example.test"}
        config = plane.kubeconfig(
            "proxied", {"token": plane.token_for()}, proxy_url=f"http://127.0.0.1:{proxy.port}", **cluster
        )
        daemon = world.start(f"--kubeconfig={config}")
        assert grows(world, group)
        assert set(proxy.connect_lines) == {f"CONNECT localhost:{plane.port} HTTP/1.1"}
        assert daemon.stop(signal.SIGTERM) == 0


def test_a_server_at_an_ipv6_address(world, plane, tmp_path):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback address")
    group = world.group("workers")
    with contextlib.closing(Relay(plane.port, host="::1")) as relay:
        address = {"KUBERNETES_SERVICE_HOST": "::1", "KUBERNETES_SERVICE_PORT": str(relay.port)}
        daemon = world.launch(environment=plane.pod_environment(tmp_path) | address)
        assert grows(world, group)
        assert daemon.stop(signal.SIGTERM) == 0


def test_a_server_with_the_wrong_certificate_is_refused(world, plane, second_plane):
    config = plane.kubeconfig("misled", {"token": plane.token_for()}, certificate_authority=str(second_plane.authority))
    daemon = world.launch(f"--kubeconfig={config}")
    daemon.wait_for_log("cannot list and watch nodes: SSL certificate problem")
    assert "caches have synced" not in daemon.log()


def test_a_rotated_token_is_picked_up(world, plane, tmp_path):
    group = world.group("workers")
    daemon = world.launch(environment=plane.pod_environment(tmp_path, token="expired"))
    daemon.wait_for_log(r"Unauthorized \(HTTP 401\)")
    (tmp_path / "token").write_text(plane.token_for())
    assert grows(world, group)


def test_v1beta1_under_another_api_group_with_a_role_for_one_namespace(make_world, plane):
    dialect = crds.Dialect("machines.example.com", "v1beta1")
    crds.install(plane.api, dialect)
    world = make_world(dialect=dialect)
    role = next(item for item in shipped_role() if item["metadata"]["name"] == "plimsoll-management")
    rules = json.loads(json.dumps(role["rules"]).replace("cluster.x-k8s.io", dialect.group))
    world.grant("plimsoll", rules, world.namespace)
    group = world.group("workers")
    scope = f"--node-group-auto-discovery=clusterapi:namespace={world.namespace}"
    world.start(scope, *SHRINK_QUICKLY, environment={"CAPI_GROUP": dialect.group})
    assert grows(world, group)
    world.api.delete(world.pods("app")[0])
    world.wait_for_nodes("workers", 0)
    assert [removed.marked for removed in world.standin.removed] == [True]


@pytest.mark.slow
def test_it_carries_on_after_the_api_server_restarts(make_world, second_plane):
    world = make_world(second_plane)
    group = world.group("workers")
    daemon = world.start("--leader-elect=false")
    doomed = world.unschedulable_pod("doomed", cpu="3")
    world.wait_for_nodes("workers", 1)

    # Paused, it misses a deletion and an addition that the restarted server can no longer replay.
    daemon.send(signal.SIGSTOP)
    second_plane.stop("kube-apiserver")
    second_plane.start_api_server()
    world.api.delete(doomed)
    for name in ("first", "second"):
        world.unschedulable_pod(name, cpu="3")
    second_plane.stop("kube-apiserver")
    daemon.send(signal.SIGCONT)
    daemon.wait_for_log("cannot list and watch pods")
    assert daemon.fetch("/health-check") == "OK"
    second_plane.start_api_server()

    world.wait_for_replicas(group, 2)
    wait_for(
        "the deleted pod to leave the cache", lambda: daemon.metric("cluster_autoscaler_unschedulable_pods_count") == 2
    )
    assert len(world.standin.created) <= 2


@pytest.mark.slow
def test_a_connection_that_falls_silent_is_replaced(world, plane):
    group = world.group("workers")
    with contextlib.closing(Relay(plane.port)) as relay:
        config = plane.kubeconfig("relayed", {"token": plane.token_for()}, server=f"https://127.0.0.1:{relay.port}")
        daemon = world.start(f"--kubeconfig={config}", "--leader-elect=false", "--v=4")
        relay.silence()
        world.pod("app")
        wait_for("the group to grow", lambda: world.replicas(group) == 1, timeout=400)
        assert "the connection fell silent" in daemon.log()
        assert daemon.stop(signal.SIGTERM) == 0


def test_an_unreachable_server_is_retried_and_sigterm_still_ends_it(world, plane):
    config = plane.kubeconfig("nobody-home", {"token": "x"}, server=f"https://127.0.0.1:{free_port()}")
    daemon = world.launch(f"--kubeconfig={config}")
    wait_for("a second try", lambda: daemon.log().count("cannot discover") >= 2)
    assert daemon.fetch("/health-check") == "OK"
    assert daemon.stop(signal.SIGTERM) == 0


def test_an_api_group_that_is_not_served_is_fatal(world):
    daemon = world.launch(f"--kubeconfig={world.kubeconfig}", environment={"CAPI_GROUP": "absent.example.com"})
    assert daemon.wait() == 1
    assert 'does not serve "absent.example.com"' in daemon.log()


def test_optional_permissions_may_be_missing(world, plane):
    world.create(objects.make("v1", "ServiceAccount", "minimal", "kube-system"))
    capi = {"apiGroups": ["cluster.x-k8s.io"], "verbs": ["list", "watch", "patch"]}
    rules = [
        {"apiGroups": [""], "resources": ["nodes", "pods"], "verbs": ["list", "watch"]},
        capi | {"resources": ["machines", "machinesets", "machinesets/scale"]},
    ]
    world.grant("minimal", rules)
    hints = {
        "capacity.cluster-autoscaler.kubernetes.io/cpu": "4",
        "capacity.cluster-autoscaler.kubernetes.io/memory": "8Gi",
    }
    group = world.group("workers", kind="MachineSet", annotations=hints)
    config = plane.kubeconfig("minimal", {"token": plane.token_for("minimal")})
    daemon = world.start(f"--kubeconfig={config}", "--leader-elect=false")
    assert grows(world, group)
    assert daemon.log().count("cannot list and watch clusters.cluster.x-k8s.io") == 1


@pytest.mark.parametrize(
    ("flag", "code", "complaint"),
    [
        ("--scan-interval=ten", 2, '--scan-interval: "ten" is not a duration'),
        ("--scan-intervall=1s", 2, "did you mean --scan-interval?"),
        ("--nodes=1:workers", 1, "the form is MIN:MAX:Kind/namespace/name"),
        ("--node-group-auto-discovery=asg:tag=x", 1, "it must start with clusterapi:"),
        ("--kubeconfig=/absent/config", 1, 'cannot read "/absent/config": No such file'),
        ("--v=1", 1, "outside a pod, give --kubeconfig"),
    ],
)
def test_bad_input_ends_it_with_a_message(flag, code, complaint):
    result = subprocess.run([BINARY, flag], env={}, capture_output=True, text=True, timeout=30, check=False)
    assert (result.returncode, complaint in result.stderr) == (code, True), result.stderr
