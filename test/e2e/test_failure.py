"""Machines that fail, come late or differ from their template."""

import json
import signal

import pytest

from harness import objects
from harness.api import name_of, wait_for
from harness.shrinking import PROVISION_TIME, marked
from harness.world import SHRINK_QUICKLY
from standin.boot import set_ready
from standin.hardware import GPU, Fate, Hardware


def test_a_node_smaller_than_promised_is_bought_once_even_across_a_restart(world):
    small = world.group("small", Hardware(memory_mib=8192, reserved_mib=1024))
    large = world.group("large", Hardware(memory_mib=16384))
    daemon = world.start(*SHRINK_QUICKLY)
    first = world.pod("first", memory="7680Mi")
    assert world.wait_until_running("first")[0].startswith("large")
    world.api.delete(first)
    world.wait_for_nodes("", 0)
    assert daemon.terminate() == 0
    stored = world.api.get("/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status")
    assert json.loads(stored["data"]["plimsoll-record"])["version"] == 1

    world.start()
    world.pod("second", memory="7680Mi")
    world.wait_until_running("second")
    assert [world.replicas(small), world.replicas(large)] == [0, 1]
    assert sum(name.startswith("small") for name in world.standin.created) == 1


def test_a_machine_that_fails_for_good_is_cancelled_and_the_next_group_grows(world):
    failing = world.group("failing", Hardware(fate=Fate.FAILS))
    world.group("spare", Hardware(cpus=8))
    daemon = world.start()
    world.pod("app", cpu="3")
    assert world.wait_until_running("app")[0].startswith("spare")
    world.wait_for_replicas(failing, 0)
    assert [removed.marked for removed in wait_for("the deletion", lambda: world.standin.removed)] == [True]
    daemon.wait_for_log("failing backs off for 5m: .* CreateError: .*out of capacity")

    daemon.stop(signal.SIGKILL)
    world.start("--leader-elect=false")
    world.wait_for_event(world.pod("picky", nodeSelector={"zone": "none"}), "NotTriggerScaleUp")
    world.deploy("more", 2, cpu="3")
    world.wait_until_running("more", 2)
    assert sum(name.startswith("failing") for name in world.standin.created) == 1


@pytest.mark.slow
def test_a_failed_group_is_not_retried_while_an_untried_one_fits(world):
    stuck = [
        world.group(name, Hardware(fate=Fate.NO_INSTANCE), annotations={PROVISION_TIME: "3s"})
        for name in ("first", "second")
    ]
    world.group("third")
    world.set_priorities("30: [first]\n20: [second]\n10: [third]")
    # The first group's back-off ends before the second one times out.
    world.start("--expander=priority", "--initial-node-group-backoff-duration=1s")
    world.pod("app")
    assert world.wait_until_running("app")[0].startswith("third")
    assert [name.split("-")[0] for name in world.standin.created] == ["first", "second", "third"]
    assert [world.replicas(group) for group in stuck] == [0, 0]


@pytest.mark.slow
def test_a_machine_that_only_complains_is_kept(world):
    hardware = Hardware(fate=Fate.COMPLAINS)
    world.group("slow", hardware)
    spare = world.group("spare", Hardware(cpus=8))
    world.start()
    world.pod("app", cpu="3")
    wait_for("the message", lambda: "failureMessage" in json.dumps([m.get("status") for m in world.machines()]))
    world.let_it_plan()
    hardware.fate = Fate.BOOTS
    assert world.wait_until_running("app") == world.standin.created
    assert world.replicas(spare) == 0


def refuse_resizes(world, group):
    rule = {"apiGroups": ["cluster.x-k8s.io"], "operations": ["UPDATE"], "resources": ["*/scale"]}
    path = f"/apis/{group['apiVersion']}/namespaces/{world.namespace}/machinedeployments/{name_of(group)}/scale"
    world.deny(rule, f"request.name != '{name_of(group)}'", "PATCH", path, {"spec": {"replicas": 5}})


@pytest.mark.slow
def test_a_group_whose_machine_never_joins_and_whose_resizes_fail_stops_no_other(world):
    broken = world.group("broken", Hardware(fate=Fate.NEVER_JOINS), annotations={PROVISION_TIME: "1s"})
    world.management.patch(broken, {"spec": {"replicas": 1}})
    world.group("fine", Hardware(arch="arm64"))
    refuse_resizes(world, broken)
    daemon = world.start()
    daemon.wait_for_log("cannot cancel machine .* frozen by policy")
    world.pod("app", nodeSelector={objects.ARCH: "arm64"})
    assert world.wait_until_running("app")
    assert world.replicas(broken) == 1
    wait_for("no mark to be left", lambda: not marked(world))


def test_a_refused_resize_moves_the_pods_to_the_next_group(world):
    refuse_resizes(world, world.group("refusing"))
    world.group("spare", Hardware(cpus=8))
    daemon = world.start()
    world.pod("app", cpu="3")
    assert world.wait_until_running("app")[0].startswith("spare")
    assert daemon.metric("cluster_autoscaler_failed_scale_ups_total") == 1


@pytest.mark.slow
def test_a_refused_resize_starts_no_cool_down(world):
    refuse_resizes(world, world.group("refusing", Hardware(cpus=8)))
    idle = world.group("idle", Hardware(cpus=4), replicas=1)
    world.pod("app", cpu="6")
    world.wait_until_unschedulable(1)
    daemon = world.start(*SHRINK_QUICKLY, "--scale-down-delay-after-add=1h")
    daemon.wait_for_log("cannot grow .*/refusing")
    world.wait_for_replicas(idle, 0)


@pytest.mark.played("the real controllers always make the Machines")
def test_a_target_that_is_never_filled_is_withdrawn(world):
    idle = world.group("idle", annotations={PROVISION_TIME: "1s"})
    world.standin.frozen.add("idle")
    world.group("spare", Hardware(cpus=8))
    world.start()
    world.pod("app", cpu="3")
    assert world.wait_until_running("app")[0].startswith("spare")
    world.wait_for_replicas(idle, 0)


@pytest.mark.parametrize("fate", [pytest.param(Fate.NEVER_READY, marks=pytest.mark.slow), Fate.NO_GPUS])
def test_a_node_that_never_becomes_usable_runs_to_its_deadline(world, fate):
    world.group("broken", Hardware(gpus=1, fate=fate), annotations={PROVISION_TIME: "3s"})
    world.group("spare", Hardware(gpus=4))
    daemon = world.start()
    world.pod("app", extra={GPU: "1"})
    assert world.wait_until_running("app")[0].startswith("spare")
    assert len(world.standin.created) == 2
    assert "broken backs off" in daemon.log()


@pytest.mark.slow
def test_buying_stops_for_a_pod_that_never_lands(world):
    group = world.group("workers")
    world.start()
    pod = world.unschedulable_pod("haunted", cpu="3")
    for count in (1, 2):
        world.wait_for_nodes("workers", count)
        world.let_it_plan()
        for node in world.nodes():
            world.api.patch(node, {"spec": {"unschedulable": True}})
    world.wait_for_event(pod, "NotTriggerScaleUp", "did not land on the nodes bought for it in 2 tries")
    assert world.replicas(group) == 2


def test_mass_unreadiness_stops_removals_but_not_growth_and_unmanaged_nodes_do_not_count(world):
    for i in range(6):
        world.api.create(objects.node(f"foreign-{i}", {"cpu": "1", "memory": "1Gi", "pods": "0"}))
        set_ready(world.api, f"foreign-{i}", ready=False)
    cut_off = world.group("cut", replicas=4)
    world.group("fine")
    daemon = world.start(
        *SHRINK_QUICKLY, "--scale-down-unneeded-time=1h", "--scale-down-unready-time=0s", "--max-node-startup-time=0s"
    )
    world.let_it_plan()
    assert daemon.metric("cluster_autoscaler_cluster_safe_to_autoscale") == 1
    daemon.send(signal.SIGSTOP)
    for node in world.nodes("cut"):
        set_ready(world.api, name_of(node), ready=False)
    daemon.send(signal.SIGCONT)
    daemon.wait_for_log("suspecting the network")
    world.pod("app")
    assert world.wait_until_running("app")[0].startswith("fine")
    assert world.replicas(cut_off) == 4
