"""Only the chosen, drained machine goes, whatever the controllers, the providers and other writers do."""

import contextlib
import re
import signal
import subprocess

import pytest

from harness.api import wait_for
from harness.shrinking import (
    PROVISION_TIME,
    cordoned,
    marked,
    occupy,
    says_and_removes_nothing,
    tainted,
    wrongly_removed,
)
from harness.webhook import Webhook
from harness.world import SHRINK_QUICKLY
from standin import crds
from standin.boot import node_for, provider_id, set_ready
from standin.hardware import Hardware
from standin.machines import NO_MACHINES, Removed

slow = pytest.mark.slow


def busy_and_idle(world, **options):
    """The busy one comes first by name, so it is the one that a MachineSet takes when none is marked."""
    group = world.group("workers", replicas=2, **options)
    busy, idle = world.wait_for_nodes("workers", 2)
    occupy(world, [busy])
    return group, busy, idle


@pytest.mark.slow
def test_the_mark_stays_while_the_machine_set_holds_a_number_that_was_put_back(world):
    group, busy, idle = busy_and_idle(world)
    (machine_set,) = world.api.list(group["apiVersion"], "MachineSet")
    let_it_delete = world.stall(world.machine(idle), None)
    let_it_rise = world.stall(machine_set, {"spec": {"replicas": 9}}, "object.spec.replicas <= oldObject.spec.replicas")
    world.start(*SHRINK_QUICKLY, "--scale-down-delay-after-delete=1h")
    world.wait_for_replicas(machine_set, 1)
    world.api.patch(group, {"spec": {"replicas": 2}})
    world.keep_planning(4, unless=lambda: not marked(world))

    let_it_delete()
    assert wait_for("a deletion", lambda: world.standin.removed) == [Removed(idle, True, ())]
    let_it_rise()
    wait_for("its replacement", lambda: len(world.standin.created) == 3)
    assert busy in world.wait_for_nodes("workers", 2)


@slow
def test_the_mark_is_lifted_once_the_number_that_was_put_back_has_reached_the_machine_set(world):
    group, _, idle = busy_and_idle(world)
    (machine_set,) = world.api.list(group["apiVersion"], "MachineSet")
    let_it_delete = world.stall(world.machine(idle), None)
    world.start(*SHRINK_QUICKLY, "--scale-down-delay-after-delete=1h")
    world.wait_for_replicas(machine_set, 1)
    world.api.patch(group, {"spec": {"replicas": 2}})
    wait_for("the node to be given back", lambda: not (marked(world) or tainted(world) or cordoned(world)))
    let_it_delete()
    world.let_it_plan()
    assert (world.replicas(machine_set), world.standin.removed) == (2, [])


@pytest.mark.parametrize(
    "flags", [(), pytest.param(("--write-status-configmap=false",), marks=slow)], ids=["record", "no-record"]
)
def test_a_pool_that_ignores_the_mark_is_not_shrunk_again_until_someone_says_so(world, flags):
    flags = (*SHRINK_QUICKLY, *flags, "--leader-elect=false", "--unremovable-node-recheck-timeout=1s")
    flags += ("--scale-down-delay-after-failure=0s", "--scale-down-delay-after-delete=0s")
    pool = world.group("workers", kind="MachinePool", replicas=4)
    *busy, idle = world.wait_for_nodes("workers", 4)
    occupy(world, busy)
    world.standin.pools_ignore_marks = True

    def advice(daemon):
        command = r"kubectl (annotate .*?plimsoll\.io/resume-scale-down=[\w:+-]+( --overwrite)?)"
        wait_for("the pool to be stopped", lambda: re.search(command, daemon.log()) or world.standin.removed[1:])
        world.keep_planning(2, unless=lambda: world.standin.removed[1:])
        assert (len(world.standin.removed), world.replicas(pool)) == (1, 3)
        return daemon.wait_for_log(command)[1].split()

    daemon = world.start(*flags)
    advice(daemon)
    wait_for("the drained node to be given back", lambda: idle not in tainted(world) + cordoned(world), timeout=120)
    daemon.stop(signal.SIGKILL)
    arguments = advice(world.start(*flags))

    world.standin.pools_ignore_marks = False
    own = [f"--kubeconfig={world.plane.admin_kubeconfig}", f"--cache-dir={world.plane.directory}/cache"]
    subprocess.run(["kubectl", *arguments, *own], check=True)
    wait_for("the idle machine to go", lambda: world.standin.removed[1:], timeout=120)
    assert world.standin.removed[1:] == [Removed(idle, True, ())]


@pytest.mark.parametrize("occupied", ["the new name", pytest.param("the old name", marks=slow)])
def test_a_machine_with_two_nodes_does_not_go_for_the_empty_ones_sake(world, occupied):
    group = world.group("workers", replicas=1)
    (old,) = world.wait_for_nodes("workers", 1)
    twin = node_for("renamed", Hardware(), {}, {})
    twin["spec"]["providerID"] = provider_id(old)
    world.api.create(twin)
    occupy(world, ["renamed" if occupied == "the new name" else old])
    says_and_removes_nothing(world, world.start(*SHRINK_QUICKLY), "same machine")
    assert (world.replicas(group), tainted(world)) == (1, [])


def strip_the_mark(request):
    if "cluster.x-k8s.io/delete-machine" not in request["object"]["metadata"].get("annotations", {}):
        return []
    return [{"op": "remove", "path": "/metadata/annotations/cluster.x-k8s.io~1delete-machine"}]


def hold_the_replicas(request):
    return [{"op": "add", "path": "/spec", "value": request["oldObject"]["spec"]}]


def strip_the_taints(request):
    return [{"op": "remove", "path": "/spec/taints"}] if request["object"]["spec"].get("taints") else []


STRIPS_THE_MARK = ("cluster.x-k8s.io", "machines", strip_the_mark)
HOLDS_THE_REPLICAS = ("cluster.x-k8s.io", "machinedeployments/scale", hold_the_replicas)


@pytest.mark.parametrize(
    ("meddling", "dry_runs_too"),
    [
        pytest.param(STRIPS_THE_MARK, False, id="mark"),
        pytest.param(HOLDS_THE_REPLICAS, False, id="replicas", marks=slow),
        pytest.param(STRIPS_THE_MARK, True, id="mark-and-dry-runs", marks=slow),
        pytest.param(HOLDS_THE_REPLICAS, True, id="replicas-and-dry-runs", marks=slow),
        pytest.param(("", "nodes", strip_the_taints), True, id="taint", marks=slow),
    ],
)
def test_a_removal_that_a_webhook_alters_is_called_off(world, meddling, dry_runs_too):
    group, _, _ = busy_and_idle(world)
    *resource, alter = meddling
    hook = Webhook(world, *resource, lambda request: alter(request) if dry_runs_too or not request["dryRun"] else [])
    with contextlib.closing(hook):
        says_and_removes_nothing(world, world.start(*SHRINK_QUICKLY), "webhook")
        wait_for("the node to be given back", lambda: not (marked(world) or tainted(world) or cordoned(world)))
        assert hook.altered
        assert world.replicas(group) == 2


def test_an_increase_that_a_webhook_holds_moves_the_pods_to_the_next_group(world):
    held = world.group("held")
    world.group("spare", Hardware(cpus=8), kind="MachineSet")
    with contextlib.closing(Webhook(world, *HOLDS_THE_REPLICAS)) as hook:
        daemon = world.start()
        world.pod("app", cpu="3")
        assert world.wait_until_running("app")[0].startswith("spare")
        daemon.wait_for_log("held.*webhook")
        assert (world.replicas(held), len(hook.altered)) == (0, 1)


@slow
@pytest.mark.parametrize("kind", ["MachineDeployment", "MachineSet", "MachinePool"])
def test_overlapping_removals_in_one_group_take_only_their_own_machines(world, kind):
    group = world.group("workers", kind=kind, replicas=5)
    names = world.wait_for_nodes("workers", 5)
    occupy(world, names[:2])
    world.standin.pace = 1
    daemon = world.start(*SHRINK_QUICKLY)
    seen = set()
    wait_for("three deletions", lambda: seen.add(len(marked(world))) or len(world.standin.removed) >= 3)
    assert world.wait_for_nodes("workers", 2) == names[:2]
    assert (world.replicas(group), len(world.standin.created), wrongly_removed(world)) == (2, 5, [])
    assert max(seen) <= 1, "with two marks, the controller and not Plimsoll picks the victim of a decrement"
    assert "called off" not in daemon.log()


@slow
@pytest.mark.parametrize("annotations", [{}, {NO_MACHINES: ""}], ids=["with-machines", "without"])
def test_a_pool_whose_list_is_frozen_keeps_the_machines_that_it_does_not_list(world, annotations):
    pool = world.group("workers", kind="MachinePool", replicas=1, annotations=annotations)
    occupy(world, world.wait_for_nodes("workers", 1))
    world.standin.pools_unready = True
    wait_for(
        "the pool to be unready",
        lambda: not world.api.refresh(pool)["status"]["initialization"]["infrastructureProvisioned"],
    )
    world.start()
    world.deploy("app", 2, cpu="3")
    world.wait_until_running("app", 2)
    world.api.annotate(pool, {PROVISION_TIME: "1s"})
    world.keep_planning(12, unless=lambda: world.standin.removed)
    assert len(world.api.refresh(pool)["spec"]["providerIDList"]) == 1
    assert (world.replicas(pool), world.standin.removed) == (3, [])


@slow
@pytest.mark.played("only older releases rank so")
def test_an_unhealthy_machine_that_ranks_level_with_a_marked_one_is_not_lost(make_world, plane):
    older = crds.Dialect("older.example.com", "v1beta1")
    crds.install(plane.api, older)
    world = make_world(dialect=older)
    world.grant(
        "plimsoll", [{"apiGroups": [older.group, f"infrastructure.{older.group}"], "resources": ["*"], "verbs": ["*"]}]
    )
    _, busy, idle = busy_and_idle(world)
    set_ready(world.api, busy, ready=False)
    wait_for("its Machine to be unhealthy", lambda: world.machine(busy)["status"]["conditions"][0]["status"] == "False")
    world.start(*SHRINK_QUICKLY, environment={"CAPI_GROUP": older.group})
    world.keep_planning(5, unless=lambda: world.standin.removed)
    assert wrongly_removed(world) == []
    set_ready(world.api, busy, ready=True)
    assert wait_for("a deletion", lambda: world.standin.removed) == [Removed(idle, True, ())]


@slow
def test_another_clusters_machines_are_not_taken_for_ones_whose_nodes_are_gone(make_world, plane, second_plane):
    world = make_world(second_plane, management=plane)
    group = world.group("workers", replicas=1)
    (name,) = world.wait_for_nodes("workers", 1)
    wait_for("the Machine to be linked", lambda: "nodeRef" in world.machine(name)["status"])
    wrong_cluster = plane.kubeconfig("wrong-cluster", {"token": plane.token_for()})
    flags = ("--leader-elect=false", "--write-status-configmap=false", "--max-node-provision-time=1s")
    daemon = world.launch(f"--kubeconfig={wrong_cluster}", "--cloud-provider=clusterapi", *SHRINK_QUICKLY, *flags)
    wait_for("a warning", lambda: "another cluster" in daemon.log() or world.standin.removed)
    assert (world.replicas(group), marked(world), world.standin.removed) == (1, [], [])
