"""--steer-pods: new nodes are held until their pods have been nominated to them."""

import signal
from collections import Counter

import pytest
import yaml

from harness.api import name_of, path_of, wait_for
from harness.control_plane import ROOT
from harness.world import PRICE
from standin.hardware import Fate, Hardware

STEERING = ("--steer-pods", "--leader-elect=false")
HELD = "plimsoll.io/held"
HINT = "plimsoll.io/steered-to"


def annotation(item, key):
    return item["metadata"].get("annotations", {}).get(key)


def held(world):
    """Either half of the mark counts."""
    return [node for node in world.nodes() if annotation(node, HELD) or node["spec"].get("unschedulable")]


def begin_burst(world, *, may_steer=True):
    """Eight small pods and two large ones, which fill four nodes exactly. Those join, and do not become ready."""
    for item in yaml.safe_load_all((ROOT / "deploy/steer/rbac.yaml").read_text()) if may_steer else ():
        world.create(item)
    hardware = Hardware(reserved_millicores=0, fate=Fate.NEVER_READY)
    world.group("workers", hardware, annotations={PRICE: "1"})
    world.deploy("small", 8, cpu="1")
    world.deploy("large", 2, cpu="4")
    world.wait_until_unschedulable(10)
    return hardware


def wait_until_all_run(world):
    world.wait_until_running("small", 8)
    world.wait_until_running("large", 2)
    wait_for("the nodes to be let go", lambda: not held(world))


def test_the_next_leader_nominates_the_pods_and_lets_the_held_nodes_go(world):
    hardware = begin_burst(world)
    daemon = world.start(*STEERING)
    wait_for("four held nodes", lambda: len(held(world)) == 4)
    daemon.stop(signal.SIGKILL)
    hardware.fate = Fate.BOOTS
    world.wait_for_nodes("workers", 4)
    world.start(*STEERING)
    wait_until_all_run(world)
    packed = Counter()
    for app, cpus in (("small", 1), ("large", 4)):
        for pod in world.pods(app):
            packed[annotation(pod, HINT)] += cpus
    # A pod that is still pending when its node has opened loses its hint.
    del packed[None]
    assert packed and max(packed.values()) <= 4


@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGKILL])
def test_no_node_stays_held_once_steering_is_off(world, end):
    begin_burst(world)
    daemon = world.start(*STEERING)
    wait_for("four held nodes", lambda: len(held(world)) == 4)
    daemon.stop(end)
    if end == signal.SIGKILL:
        world.start("--leader-elect=false")
        wait_for("the nodes to be let go", lambda: not held(world))
    assert not held(world)


def test_a_stale_hint_is_taken_back_and_hides_no_pod_but_another_nomination_stays(world):
    begin_burst(world)
    # No scheduler would clear these.
    pods = [world.pod(name, schedulerName="nobody") for name in ("ours", "theirs", "theirs-alike")]
    nominations = (("plimsoll", "gone"), ("kube-scheduler", "preempted"), ("kube-scheduler", "gone"))
    unschedulable = [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]
    for pod, (writer, node) in zip(pods, nominations, strict=True):
        status = {"nominatedNodeName": node, "conditions": unschedulable}
        change = {"metadata": {"annotations": {HINT: "gone"}}, "status": status}
        world.api.request("PATCH", f"{path_of(pod)}/status?fieldManager={writer}", change)
    world.start(*STEERING, "--bypassed-scheduler-names=nobody")
    for pod in pods:
        wait_for(f"the hint of {name_of(pod)} to go", lambda pod=pod: not annotation(world.api.refresh(pod), HINT))
    assert [world.api.refresh(pod)["status"].get("nominatedNodeName") for pod in pods] == [None, "preempted", "gone"]
    world.wait_for_event(pods[0], "TriggeredScaleUp")


def test_without_the_permission_it_says_so_and_holds_nothing(world):
    hardware = begin_burst(world, may_steer=False)
    daemon = world.start(*STEERING)
    daemon.wait_for_log("pods are not steered for now: .*pods/status")
    wait_for("nodes", world.nodes)
    world.let_it_plan()
    assert not held(world)
    hardware.fate = Fate.BOOTS
    wait_until_all_run(world)
