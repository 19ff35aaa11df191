"""Pods do not wait for ever, whatever the controllers do with an increase."""

import signal

import pytest

from harness import objects
from harness.api import name_of, wait_for
from harness.shrinking import PROVISION_TIME, SCALE_DOWN_DISABLED, cordoned, marked, wait_for_budget, wrongly_removed
from harness.world import SHRINK_QUICKLY
from standin.hardware import Fate, Hardware

slow = pytest.mark.slow
POOL = "node-role.kubernetes.io/pool"


@slow
@pytest.mark.parametrize(("kind", "deleted_by"), [("MachineDeployment", "plimsoll"), ("MachineSet", "someone else")])
def test_a_group_grows_past_a_machine_that_is_stuck_in_deletion(world, kind, deleted_by):
    group = world.group("workers", kind=kind, replicas=1)
    world.standin.hold_finalizers = True
    if deleted_by != "plimsoll":
        world.api.delete(world.machines()[0])
    world.start(*SHRINK_QUICKLY)
    (stuck,) = wait_for("the deletion", lambda: list(world.standin.removed))
    wait_for("the cordon", lambda: cordoned(world))
    world.pod("app", cpu="3")
    (node,) = world.wait_until_running("app")
    assert (world.replicas(group), world.standin.created) == (2, [stuck.name, node])

    # The set now replaces the Machine that was stuck, and that one is not needed.
    world.standin.hold_finalizers = False
    world.wait_for_replicas(group, 1)
    assert world.wait_for_nodes("workers", 1) == [node]


@slow
def test_a_stuck_deletion_at_the_maximum_sends_the_pods_to_another_group(world):
    full = world.group("full", replicas=1, bounds=(0, 1))
    world.group("spare", Hardware(cpus=8))
    world.standin.hold_finalizers = True
    world.api.delete(world.machines()[0])
    wait_for("the cordon", lambda: cordoned(world))
    world.start()
    world.pod("app", cpu="3")
    assert world.wait_until_running("app")[0].startswith("spare")
    assert world.replicas(full) == 1


def test_a_group_grows_past_a_deletion_whose_drain_waits_for_a_new_node(world):
    world.group("workers", replicas=1)
    world.deploy("app", 2)
    (old, _) = world.wait_until_running("app", 2)
    wait_for_budget(world, world.api.create(objects.budget("careful", world.namespace, "app", minAvailable=1)), 1)
    world.standin.pace = 0.1
    world.start()
    world.api.delete(world.machine(old))
    wait_for("a new machine", lambda: world.standin.created[1:], timeout=30)
    wait_for("the old one to go", lambda: old not in map(name_of, world.machines()), timeout=120)
    assert old not in world.wait_until_running("app", 2)


@slow
@pytest.mark.parametrize("restart", [False, True], ids=["running", "restarted"])
def test_a_health_check_that_replaces_machines_does_not_put_off_the_fallback(world, restart):
    broken = world.group("broken", Hardware(fate=Fate.NEVER_JOINS))
    world.group("spare", Hardware(cpus=8))
    seconds = world.health_check(broken)
    # The real health check looks only every 15 s.
    world.api.annotate(broken, {PROVISION_TIME: f"{seconds * 2}s"})
    daemon = world.start("--leader-elect=false")
    world.pod("app", cpu="3")
    wait_for("a replacement", lambda: world.standin.created[1:] and world.standin.removed)
    assert not world.standin.removed[0].marked
    if restart:
        daemon.stop(signal.SIGKILL)
        world.start("--leader-elect=false")
    assert world.wait_until_running("app")[0].startswith("spare")
    world.wait_for_replicas(broken, 0)


@slow
@pytest.mark.parametrize("seen", [True, False], ids=["seen", "before-the-start"])
def test_machines_whose_nodes_are_gone_stop_nothing_and_are_removed_in_time(world, seen):
    spot = world.group("spot", replicas=4, labels={POOL: "spot"})
    idle = world.group("idle", replicas=1)
    reclaimed = world.nodes("spot")
    for node in world.nodes():
        world.api.annotate(node, {SCALE_DOWN_DISABLED: "true"})
    if seen:
        world.start(*SHRINK_QUICKLY)
        world.let_it_plan()
    for node in reclaimed:
        world.api.delete(node)
    if not seen:
        world.start(*SHRINK_QUICKLY)

    world.pod("app", cpu="3", nodeSelector={POOL: "spot"})
    (node,) = world.wait_until_running("app")
    world.api.annotate(world.nodes("idle")[0], {SCALE_DOWN_DISABLED: None})
    world.wait_for_nodes("idle", 0)
    assert (world.replicas(spot), world.replicas(idle), marked(world)) == (5, 0, [])

    world.api.annotate(spot, {PROVISION_TIME: "1s"})
    wait_for("their Machines to go", lambda: [name_of(machine) for machine in world.machines()] == [node])
    assert (world.replicas(spot), wrongly_removed(world)) == (1, [])


def test_a_group_whose_replicas_a_topology_states_is_not_fought_over(world):
    stated = world.topology_group("stated", 0)
    world.group("spare", Hardware(cpus=8))
    before = world.api.refresh(stated)["metadata"]["generation"]

    def resizes():
        return (world.api.refresh(stated)["metadata"]["generation"] - before + 1) // 2

    daemon = world.start()
    world.pod("app", cpu="3")
    wait_for("the other group to grow", lambda: world.nodes("spare") or resizes() > 2)
    assert resizes() <= 2
    assert "topology" in daemon.log()
    world.wait_until_running("app")


def test_a_group_whose_increases_someone_puts_back_backs_off(world):
    guarded = world.group("guarded", Hardware(fate=Fate.NO_INSTANCE))
    spare = world.group("spare", Hardware(cpus=8))
    daemon = world.start()
    world.pod("app", cpu="3")
    undone = 0
    while undone <= 2:
        wait_for("an increase", lambda: world.replicas(guarded) or world.replicas(spare))
        if world.replicas(spare):
            break
        world.api.patch(guarded, {"spec": {"replicas": 0}})
        undone += 1
    assert undone == 2
    daemon.wait_for_log("guarded.*put back")
    assert world.wait_until_running("app")[0].startswith("spare")


@slow
@pytest.mark.played("the real controllers cannot be made to wait with the labels")
def test_a_node_that_is_ready_before_it_has_its_labels_is_not_bought_twice(world):
    group = world.group("workers", Hardware(joins_uninitialized=False), labels={POOL: "web"})
    world.standin.hold_labels = True
    world.start()
    world.pod("app", nodeSelector={POOL: "web"})
    world.wait_for_nodes("workers", 1)
    world.keep_planning(3, unless=lambda: world.replicas(group) > 1)
    assert POOL not in world.nodes()[0]["metadata"]["labels"]
    world.standin.hold_labels = False
    assert world.wait_until_running("app") == world.standin.created


@slow
def test_a_group_grows_during_a_rollout_that_never_ends(world):
    group = world.group("workers", replicas=1)
    world.template("newer", Hardware(cpus=8))
    change = {"template": {"spec": {"infrastructureRef": {"name": "newer"}}}}
    world.api.patch(group, {"spec": change | {"rollout": {"strategy": {"type": "OnDelete", "rollingUpdate": None}}}})
    wait_for("the old node's taint", lambda: "outdated-revision" in str(world.nodes()[0]["spec"].get("taints")))
    world.start()
    world.pod("app", cpu="6")
    world.wait_until_running("app")
    assert (world.replicas(group), len(world.standin.created), world.standin.removed) == (2, 2, [])


@slow
def test_replicas_that_a_manifest_leaves_out_are_filled_in_again(world):
    group = world.group("workers", replicas=1)
    world.api.patch(group, {"spec": {"replicas": None}})
    world.wait_for_replicas(group, 1)
    world.start()
    world.deploy("app", 2, cpu="3")
    world.wait_until_running("app", 2)
    assert (world.replicas(group), world.standin.removed) == (2, [])
