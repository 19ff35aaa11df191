"""One odd object, number, client, node or clock stops nothing else."""

import contextlib
import json
import os
import socket
from datetime import UTC, datetime, timedelta

import pytest

from harness import objects
from harness.api import collection, name_of, path_of, wait_for
from harness.daemon import BINARY, clock_ahead
from harness.gateway import Gateway
from harness.relay import Relay
from harness.world import SHRINK_QUICKLY
from standin.crds import Dialect
from standin.hardware import Hardware
from standin.kubelet import SLOW_TO_STOP

STATUS = objects.make("v1", "ConfigMap", "cluster-autoscaler-status", "kube-system")
SCALE_DOWN_DISABLED = "cluster-autoscaler.kubernetes.io/scale-down-disabled"


def grows_and_shrinks(world):
    pod = world.pod("app")
    (node,) = world.wait_until_running("app")
    assert node.startswith("workers")
    world.api.delete(pod)
    world.wait_for_nodes("workers", 0)


def add_spare_node(world):
    world.api.create(objects.node("spare", {"cpu": "8", "memory": "8Gi", "pods": "110"}))


def launch_in_limited_memory(world, *flags):
    """So that a failure cannot take the machine with it. A sanitizer reserves far more than any such limit."""
    limit = "unlimited" if any(name.endswith("SAN_OPTIONS") for name in os.environ) else 1 << 30
    return world.launch(f"--data={limit}", BINARY, f"--kubeconfig={world.kubeconfig}", *flags, program="prlimit")


@pytest.mark.parametrize("kind", ["pod", pytest.param("claim", marks=pytest.mark.slow)])
def test_a_quantity_of_130_digits_sets_only_its_object_aside(world, kind):
    world.group("workers")
    daemon = world.start(*SHRINK_QUICKLY)
    if kind == "pod":
        world.pod("odd", memory="1" * 130)
    else:
        world.api.create(objects.claim("odd", world.namespace, "any", size="1" * 130))
    grows_and_shrinks(world)
    assert daemon.terminate() == 0
    world.start()
    world.pod("later")
    world.wait_until_running("later")
    for each in world.daemons:
        assert each.log().count("setting aside") == 1
        each.wait_for_log(f"setting aside .* {world.namespace}/odd")


def test_two_billion_replicas_set_only_their_group_aside(world):
    world.standin.frozen.add("mistyped")
    mistyped = world.group("mistyped")
    world.management.patch(mistyped, {"spec": {"replicas": 2_000_000_000}})
    world.group("workers")
    daemon = launch_in_limited_memory(world)
    world.pod("app")
    assert world.wait_until_running("app")[0].startswith("workers")
    daemon.wait_for_log("mistyped.* above the limit")
    assert world.replicas(mistyped) == 2_000_000_000


def test_a_chunk_header_that_never_ends_takes_no_memory(world):
    daemon = launch_in_limited_memory(world)
    daemon.wait_until_leading()
    before = daemon.peak_memory_mib()
    host, port = daemon.address().split(":")
    # The daemon may hang up at any point.
    with socket.create_connection((host, int(port)), timeout=10) as client, contextlib.suppress(OSError):
        client.sendall(b"POST /metrics HTTP/1.1\r\nHost: test\r\nTransfer-Encoding: chunked\r\n\r\n1;name=")
        for _ in range(128):
            client.sendall(b"a" * (1 << 20))
    assert daemon.fetch("/health-check") == "OK"
    assert daemon.peak_memory_mib() - before < 32


@pytest.mark.slow
def test_a_node_that_may_not_be_updated_holds_back_only_its_own_group(world):
    for name in ("stuck", "fine"):
        world.group(name, replicas=1)
        world.deploy(name, cpu="500m")
        world.wait_until_running(name)
        world.api.patch(world.nodes(name)[0], {"spec": {"unschedulable": True}})
    for node in world.nodes():
        world.api.patch(node, {"spec": {"unschedulable": None}})
    add_spare_node(world)
    (stuck,), (fine,), before = world.nodes("stuck"), world.nodes("fine"), world.pods("stuck")
    rule = {"apiGroups": [""], "operations": ["UPDATE"], "resources": ["nodes"]}
    world.deny(rule, f"request.name != '{name_of(stuck)}'", "PATCH", path_of(stuck), {"spec": {"unschedulable": True}})
    world.api.annotate(fine, {SCALE_DOWN_DISABLED: "true"})  # So that the stuck one is tried first.
    daemon = world.start(*SHRINK_QUICKLY, "--max-drain-parallelism=1", "--max-scale-down-parallelism=1")
    world.wait_for_event(stuck, "ScaleDownFailed", "frozen by policy")
    world.api.annotate(fine, {SCALE_DOWN_DISABLED: None})
    world.wait_for_nodes("fine", 0)
    daemon.wait_for_log(f"node {name_of(stuck)} stays: .* frozen by policy")
    assert world.pods("stuck") == before


@pytest.mark.slow
def test_throttling_of_the_status_alone_stops_no_scaling(world):
    world.group("workers")
    with contextlib.closing(Gateway(world.plane)) as gateway:
        gateway.throttled = path_of(STATUS)
        daemon = world.launch(f"--kubeconfig={gateway.kubeconfig()}", *SHRINK_QUICKLY)
        grows_and_shrinks(world)
        assert not world.api.get(path_of(STATUS))
        gateway.throttled = ""
        wait_for("the status", lambda: world.api.get(path_of(STATUS)))
        assert daemon.terminate() == 0


@pytest.mark.slow
def test_a_standard_error_that_nobody_reads_stops_neither_scaling_nor_the_exit(world, tmp_path):
    world.group("workers")
    os.mkfifo(fifo := tmp_path / "stderr")
    with open(os.open(fifo, os.O_RDWR | os.O_NONBLOCK), "r+b", buffering=0) as pipe:
        redirect = ("-c", 'exec "$@" 2>"$0"', str(fifo))
        daemon = world.launch(*redirect, BINARY, f"--kubeconfig={world.kubeconfig}", program="sh")
        log = bytearray()
        wait_for("it to lead", lambda: log.extend(pipe.read() or b"") or b"caches have synced" in log)
        while pipe.write(b"."):
            pass
        world.pod("app")
        world.wait_until_running("app")
        world.let_it_plan()
        assert daemon.terminate() == 0


class WithoutPools(Dialect):
    scalable_kinds = ("MachineDeployment", "MachineSet")


@pytest.mark.slow
def test_deleting_an_unused_crd_does_not_stop_scale_down(make_world):
    world = make_world(dialect=WithoutPools())
    world.group("workers")
    daemon = world.start(*SHRINK_QUICKLY)
    name = f"machinepools.{world.dialect.group}"
    crd = objects.make("apiextensions.k8s.io/v1", "CustomResourceDefinition", name)
    crd["spec"] = world.api.refresh(crd)["spec"]
    world.api.delete(crd)
    try:
        daemon.wait_for_log("cannot list and watch machinepools")
        grows_and_shrinks(world)
    finally:
        wait_for("the CRD to go", lambda: not world.api.get(path_of(crd)))
        world.api.create(crd)
        wait_for("the CRD to be served", lambda: world.api.get(collection(world.dialect.api_version, "MachinePool")))


def begin_a_long_drain(world, *flags):
    """Returns the daemon, and the evicted pod, which does not stop until it is deleted."""
    world.group("workers", replicas=1)
    world.deploy("app", annotations={SLOW_TO_STOP: ""}, cpu="100m", terminationGracePeriodSeconds=600)
    world.wait_until_running("app")
    add_spare_node(world)
    daemon = world.start(*SHRINK_QUICKLY, *flags)
    (pod,) = wait_for("the eviction", lambda: [p for p in world.pods("app") if "deletionTimestamp" in p["metadata"]])
    return daemon, pod


@pytest.mark.slow
def test_quiet_watches_neither_fill_the_log_nor_call_off_a_drain(world):
    daemon, pod = begin_a_long_drain(world)

    def complaints():
        return [line for line in daemon.log().splitlines() if "watch" in line or "called off" in line]

    # Longer than a connection may be silent.
    daemon.never("it complained", complaints, seconds=110)
    world.api.delete(pod)
    world.wait_for_nodes("workers", 0)
    assert complaints() == []


@pytest.mark.slow
def test_a_drain_waits_out_a_blip(world, plane):
    with contextlib.closing(Relay(plane.port)) as relay:
        config = plane.kubeconfig("relayed", {"token": plane.token_for()}, server=f"https://127.0.0.1:{relay.port}")
        daemon, pod = begin_a_long_drain(world, f"--kubeconfig={config}", "--leader-elect=false")
        with relay.outage():
            daemon.wait_for_log("cannot list and watch pods")
            world.api.delete(pod)
            daemon.never("the machine went while the cache was stale", lambda: world.standin.removed, seconds=3)
        wait_for("the drain to end", lambda: world.standin.removed or "called off" in daemon.log())
        assert "called off" not in daemon.log()
        assert daemon.terminate() == 0


@pytest.mark.slow
def test_a_host_clock_twenty_minutes_ahead_cancels_no_machine(world):
    world.group("workers", Hardware(seconds_per_stage=0.5))
    daemon = world.start(*SHRINK_QUICKLY, environment=clock_ahead(20))
    pod = world.pod("app")
    wait_for("its node", lambda: world.standin.removed or world.pods("app")[0]["status"]["phase"] == "Running")
    assert (world.standin.removed, "backs off" in daemon.log()) == ([], False)
    world.api.delete(pod)
    world.wait_for_nodes("workers", 0)


@pytest.mark.slow
def test_times_a_year_ahead_in_the_record_freeze_nothing(world):
    group = world.group("workers", replicas=1)
    (node,) = world.nodes()
    future = (datetime.now(UTC) + timedelta(days=365)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    times = dict.fromkeys(("lastGrown", "lastShrunk", "lastFailedRemoval"), future)
    record = {
        "version": 1,
        "groups": {world.group_id(group): times | {"backOff": {"failed": future, "length": "5m"}}},
        "nodes": {node["metadata"]["uid"]: {"unneededSince": future, "retryAfter": future}},
    }
    world.api.create(STATUS | {"data": {"plimsoll-record": json.dumps(record)}})
    daemon = world.start(*SHRINK_QUICKLY, "--scale-down-delay-after-failure=1s")
    world.wait_for_nodes("workers", 0)
    world.pod("app")
    world.wait_until_running("app")
    assert "starting a new record" not in daemon.log()
