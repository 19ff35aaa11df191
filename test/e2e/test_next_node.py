"""What people, handlers and agents do to nodes is told apart from what a group's next node will be."""

import signal
import subprocess

import pytest

from harness import objects
from harness.api import name_of, wait_for
from harness.daemon import BINARY
from harness.world import CAPACITY, SHRINK_QUICKLY
from standin.hardware import GPU, Hardware

HOLD = {"key": "ops.test/hold", "effect": "NoSchedule"}


def kubectl(world, *words):
    subprocess.run(["kubectl", f"--kubeconfig={world.plane.admin_kubeconfig}", *words], check=True, capture_output=True)


def explain_group(world, name):
    command = [BINARY, "explain", "group", name, "--cloud-provider=clusterapi", f"--kubeconfig={world.kubeconfig}"]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_what_kubectl_did_to_every_node_is_not_the_groups(world):
    group = world.group("workers", replicas=2)
    kubectl(world, "taint", "nodes", "--all", "ops.test/hold:NoSchedule")
    kubectl(world, "label", "node", name_of(world.nodes()[0]), "debug=yes")
    told = explain_group(world, "workers")
    assert "one node may be bought to find out" in told
    assert "a person set it" in told
    seeker = world.pod("seeker", nodeSelector={"debug": "yes"})
    world.deploy("app", 3, cpu="3")
    world.wait_until_unschedulable(4)
    daemon = world.start()
    world.wait_until_running("app", 3)
    assert f"scale-up: {world.group_id(group)} 2->3" in daemon.log()
    assert world.replicas(group) == 5
    world.wait_for_event(seeker, "NotTriggerScaleUp", "debug")


@pytest.mark.slow
def test_a_handlers_taint_on_the_last_node_is_forgotten_with_it(world):
    group = world.group("spot", replicas=1)
    daemon = world.start("--leader-elect=false")
    world.let_it_plan()
    world.api.patch(world.nodes()[0], {"spec": {"taints": [HOLD]}})
    world.let_it_plan()
    world.management.patch(group, {"spec": {"replicas": 0}})
    world.wait_for_nodes("spot", 0)
    daemon.stop(signal.SIGTERM)
    world.start("--leader-elect=false")
    world.pod("app")
    assert world.wait_until_running("app")


@pytest.mark.parametrize("seconds", [0, pytest.param(45, marks=pytest.mark.slow)])
def test_a_node_is_waited_for_while_its_agents_start(world, seconds):
    for name in "abc":
        world.group(name, Hardware(taints=[HOLD]), annotations={CAPACITY + "labels": "mesh=on"})
    world.start()
    world.pod("app", nodeSelector={"mesh": "on"})
    (node,) = world.wait_for_nodes("", 1)
    for change in ({"spec": {"taints": None}}, {"metadata": {"labels": {"mesh": "on"}}}):
        world.let_it_plan()
        world.keep_planning(seconds, unless=lambda: len(world.machines()) > 1)
        assert len(world.machines()) == 1
        world.api.patch(objects.node(node, {}), change)
    assert world.wait_until_running("app") == [node]


def test_a_group_grows_for_slices_of_its_gpu_and_tells_of_the_difference(world):
    hardware = Hardware(gpus=2, gpu_resource=GPU + ".shared")
    group = world.group("gpu", hardware, template_status=Hardware(gpus=1).template_status())
    daemon = world.start()
    world.pod("first")
    (node,) = world.wait_until_running("first")
    joined = world.api.refresh(objects.node(node, {}))
    message = world.wait_for_event(joined, "TemplateMismatch", "nvidia.com/gpu is 0, not 1")
    assert "nvidia.com/gpu.shared is 2, not 0" in message
    assert "cpu is 3900m, not 4" in message
    assert daemon.metric("plimsoll_template_mismatches_total", 'kind="resource"') == 4
    world.deploy("model", 4, extra={hardware.gpu_resource: "1"})
    world.wait_until_running("model", 4)
    assert world.replicas(group) == 2


@pytest.mark.slow
@pytest.mark.played
def test_a_pool_is_grown_for_a_zone_until_two_machines_have_landed_elsewhere(world):
    hardware = Hardware(labels={objects.ZONE: "a"})
    pool = world.group("pool", hardware, kind="MachinePool", replicas=1)
    world.management.patch(pool, {"spec": {"failureDomains": ["a", "b", "c"]}})
    world.start()
    unlucky = world.pod("unlucky", cpu="3", nodeSelector={objects.ZONE: "b"})
    world.wait_for_event(unlucky, "NotTriggerScaleUp", "in 2 tries")
    assert world.replicas(pool) == 3
    hardware.labels[objects.ZONE] = "c"
    world.pod("lucky", cpu="3", nodeSelector={objects.ZONE: "c"})
    world.wait_until_running("lucky")
    assert world.replicas(pool) == 4


@pytest.mark.slow  # Each node is kept for a minute, in case the scheduler is late.
def test_a_pod_that_never_lands_costs_two_machines_across_restarts(world):
    group = world.group("workers")
    flags = ("--leader-elect=false", "--initial-node-group-backoff-duration=100ms", *SHRINK_QUICKLY)
    daemon = world.start(*flags)
    pod = world.unschedulable_pod("phantom")
    wait_for("the second machine", lambda: len(world.standin.created) == 2, timeout=120)
    daemon.stop(signal.SIGKILL)
    daemon = world.start(*flags)
    wait_for("the second machine to go", lambda: len(world.standin.removed) == 2, timeout=120)
    world.wait_for_event(pod, "NotTriggerScaleUp", "in 2 tries")
    world.wait_for_nodes("workers", 0)
    daemon.stop(signal.SIGTERM)
    world.start(*flags)
    world.let_it_plan()
    assert (world.replicas(group), len(world.standin.created)) == (0, 2)
