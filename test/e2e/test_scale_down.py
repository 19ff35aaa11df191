"""Removing nodes. Every test also checks that no machine went unmarked or undrained."""

import json
import signal

import pytest

from harness import objects
from harness.api import name_of, wait_for
from harness.objects import HOSTNAME
from harness.shrinking import HARD_TAINT, SAFE_TO_EVICT, cordoned, tainted, wait_for_budget, wrongly_removed
from harness.world import SHRINK_QUICKLY
from standin.hardware import Fate, Hardware
from standin.kubelet import SLOW_TO_STOP

SOFT_TAINT = "DeletionCandidateOfClusterAutoscaler"
DELETE_MACHINE = "cluster.x-k8s.io/delete-machine"
DELAY_DELETION = "delay-deletion.cluster-autoscaler.kubernetes.io/backup"
SHORT_LEASE = (
    "--leader-elect-lease-duration=4s",
    "--leader-elect-renew-deadline=3s",
    "--leader-elect-retry-period=500ms",
)
LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cluster-autoscaler"


@pytest.fixture(autouse=True)
def only_drained_machines_go(world):
    yield
    assert wrongly_removed(world) == []


def one_light_pod_on_each(world, count, name="app", **spec):
    """Leaves pods that are free to share a node, by starting each while the other nodes are cordoned."""
    app = world.deploy(name, 0, cpu="500m", **spec)
    nodes = world.nodes()
    for replicas, chosen in enumerate(nodes[:count], start=1):
        for node in nodes:
            world.api.patch(node, {"spec": {"unschedulable": node is not chosen}})
        world.scale(app, replicas)
        assert len(set(world.wait_until_running(name, replicas))) == replicas
    for node in nodes:
        world.api.patch(node, {"spec": {"unschedulable": None}})
    return app


@pytest.mark.parametrize(
    "kind", ["MachineDeployment", pytest.param("MachineSet", marks=pytest.mark.slow), "MachinePool"]
)
def test_light_nodes_are_drained_and_empty_ones_go_down_to_zero(world, kind):
    group = world.group("workers", kind=kind, replicas=3)
    world.api.create(objects.workload("DaemonSet", "agent", world.namespace, objects.pod_spec(cpu="100m")))
    app = one_light_pod_on_each(world, 3)
    daemon = world.start(*SHRINK_QUICKLY)
    (survivor,) = world.wait_for_nodes("workers", 1)
    assert world.wait_until_running("app", 3) == [survivor] * 3
    world.scale(app, 0)
    world.wait_for_nodes("workers", 0)
    assert (world.replicas(group), len(world.standin.created)) == (0, 3)
    assert daemon.metric("cluster_autoscaler_scaled_down_nodes_total", "underutilized") == 2
    assert "forbidden" not in daemon.log()


@pytest.mark.parametrize(
    "then",
    [
        pytest.param("it settles", marks=pytest.mark.slow),
        "a pod lands",
        pytest.param("nothing", marks=pytest.mark.slow),
    ],
)
def test_a_removal_waits_for_its_group_to_settle_and_then_looks_at_the_node_again(world, then):
    pool = world.group("workers", kind="MachinePool", replicas=2)
    wait_for("the pool's instances", lambda: len(world.api.refresh(pool)["spec"].get("providerIDList", [])) == 2)
    world.standin.hold_provider_ids = True
    first, second = world.nodes()
    world.api.annotate(first, {DELAY_DELETION: "yes"})
    world.api.annotate(second, {DELAY_DELETION: "yes"})
    daemon = world.start(*SHRINK_QUICKLY)
    wait_for("both taints", lambda: len(tainted(world, HARD_TAINT)) == 2)
    world.api.annotate(first, {DELAY_DELETION: None})
    wait_for("the first Machine to go", lambda: len(world.api.list(world.dialect.api_version, "Machine")) == 1)
    world.api.annotate(second, {DELAY_DELETION: None})
    daemon.wait_for_log(f"waiting to remove machine .*/{name_of(second)}: .* do not match its replicas")
    if then == "a pod lands":
        world.pod("late", cpu="100m", nodeName=name_of(second))
    world.standin.hold_provider_ids = then == "nothing"
    if then == "it settles":
        world.wait_for_nodes("workers", 0)
    else:
        wait_for("the node to be given back", lambda: not tainted(world, HARD_TAINT), timeout=120)
    assert world.replicas(pool) == (then != "it settles")


def test_unneeded_nodes_are_soft_tainted_and_keep_their_timers_across_a_restart(world):
    world.group("workers", replicas=2, bounds=(1, 5))
    daemon = world.start()
    (unneeded,) = wait_for("a soft taint", lambda: tainted(world, SOFT_TAINT))
    due = daemon.wait_for_log(f"node {unneeded} stays: it is unneeded, and may go at (.*)")[1]
    daemon.wait_for_log("stays: .* would fall below its minimum size of 1")
    world.let_it_plan()
    world.let_it_plan()
    assert daemon.terminate() == 0
    assert world.api.get(LEASE)["spec"]["holderIdentity"] == ""
    assert world.start().wait_for_log(f"node {unneeded} stays: it is unneeded, and may go at (.*)")[1] == due
    world.pod("busy", cpu="3", nodeName=unneeded)
    wait_for("the soft taint to go", lambda: unneeded not in tainted(world, SOFT_TAINT))


@pytest.mark.slow
def test_a_hostname_spread_that_honours_taints_shrinks(world):
    world.group("workers", replicas=3)
    world.deploy(
        "app", 3, cpu="500m", topologySpreadConstraints=objects.spread(HOSTNAME, "app", nodeTaintsPolicy="Honor")
    )
    world.wait_until_running("app", 3)
    world.start(*SHRINK_QUICKLY)
    world.wait_for_nodes("workers", 1)
    world.wait_until_running("app", 3)
    assert len(world.standin.created) == 3


def test_a_hostname_spread_that_ignores_taints_is_left_alone(world):
    world.group("workers", replicas=3)
    world.deploy("app", 3, cpu="500m", topologySpreadConstraints=objects.spread(HOSTNAME, "app"))
    world.wait_until_running("app", 3)
    daemon = world.start(*SHRINK_QUICKLY)
    for node in world.nodes():
        world.wait_for_event(node, "NoScaleDown", "fits on no other node")
    assert daemon.metric("cluster_autoscaler_unneeded_nodes_count") == 0


def test_pods_of_one_budget_drain_one_after_another(world):
    world.group("workers", replicas=4)
    app = one_light_pod_on_each(world, 4)
    budget = world.api.create(objects.budget("careful", world.namespace, "app", minAvailable=3))
    wait_for_budget(world, budget, 1)
    world.standin.hold_starts = True
    daemon = world.start(*SHRINK_QUICKLY, "--max-drain-parallelism=4")
    world.wait_for_nodes("workers", 3)
    daemon.wait_for_log("stays: pod .* is under PodDisruptionBudget careful, which allows no disruption now")
    assert tainted(world, HARD_TAINT) == []
    world.standin.hold_starts = False
    world.wait_for_nodes("workers", 1)
    world.wait_until_running(name_of(app), 4)
    assert "called off" not in daemon.log()


def test_a_pod_that_binds_just_before_the_taint_cancels_the_removal(world):
    group = world.group("workers", replicas=1)
    world.start(*SHRINK_QUICKLY, "--node-delete-delay-after-taint=3s")
    (name,) = wait_for("the taint", lambda: tainted(world, HARD_TAINT))
    world.pod("precious", annotations={SAFE_TO_EVICT: "false"}, nodeName=name)
    world.wait_for_event(world.nodes()[0], "ScaleDownFailed", 'precious is annotated safe-to-evict: "false"')
    wait_for("the node to be given back", lambda: not tainted(world, HARD_TAINT))
    assert (world.replicas(group), cordoned(world)) == (1, [])


def test_nothing_goes_during_a_rollout(world):
    group = world.group("workers", replicas=2)
    newer = Hardware(fate=Fate.NEVER_AVAILABLE)
    world.template("newer", newer)
    world.management.patch(group, {"spec": {"template": {"spec": {"infrastructureRef": {"name": "newer"}}}}})
    world.wait_for_nodes("workers", 3)
    daemon = world.start(*SHRINK_QUICKLY, "--scale-down-unneeded-time=0s", "--leader-elect=false")
    wait_for("three reasons", lambda: daemon.log().count("stays: its group is rolling out") == 3)
    assert (world.replicas(group), tainted(world, HARD_TAINT)) == (2, [])

    daemon.send(signal.SIGSTOP)
    newer.fate = Fate.BOOTS
    wait_for("the rollout", lambda: len(world.standin.removed) == 2 and len(world.machines()) == 2)
    world.standin.removed.clear()  # Those were the rollout's.
    daemon.send(signal.SIGCONT)
    world.wait_for_nodes("workers", 0)


@pytest.mark.slow
def test_each_machine_lowers_the_target_once_while_finalizers_hold_them(world):
    group = world.group("workers", replicas=4)
    world.pod("anchor", cpu="3")
    world.wait_until_running("anchor")
    world.standin.hold_finalizers = True
    daemon = world.start(*SHRINK_QUICKLY, "--leader-elect=false")
    wait_for("three deletions", lambda: len(world.standin.removed) == 3)
    daemon.stop(signal.SIGKILL)
    world.start(*SHRINK_QUICKLY, "--leader-elect=false", "--scale-down-unneeded-time=0s")
    world.let_it_plan()
    assert (world.replicas(group), len(tainted(world, HARD_TAINT))) == (1, 3)
    world.standin.hold_finalizers = False
    assert world.wait_for_nodes("workers", 1) == world.wait_until_running("anchor")


@pytest.mark.slow
def test_a_machine_that_someone_else_has_marked_goes_first_or_nothing_does(world):
    group = world.group("workers", replicas=2)
    busy = world.pod("busy", cpu="3")
    (node,) = world.wait_until_running("busy")
    world.management.annotate(next(m for m in world.machines() if name_of(m) == node), {DELETE_MACHINE: "yes"})
    daemon = world.start(*SHRINK_QUICKLY, "--scale-down-unneeded-time=0s")
    daemon.wait_for_log(f"stays: Machine .*/{node} has the delete-machine annotation")
    assert world.replicas(group) == 2
    world.api.delete(busy)
    world.wait_for_nodes("workers", 0)
    assert world.standin.removed[0].name == node


@pytest.mark.parametrize("how", ["annotation", "cluster"])
def test_a_paused_group_is_left_alone(world, how):
    group = world.group("workers", replicas=1)
    if how == "cluster":
        world.pause_cluster()
    else:
        world.management.annotate(group, {"cluster.x-k8s.io/paused": ""})
    daemon = world.start(*SHRINK_QUICKLY, "--scale-down-unneeded-time=0s")
    daemon.wait_for_log("stays: .* is set aside: .* paused")
    world.wait_for_event(world.pod("app", cpu="3950m"), "NotTriggerScaleUp", "paused")
    assert (world.replicas(group), world.nodes()[0]["spec"].get("taints")) == (1, None)


@pytest.mark.slow
def test_a_deployment_whose_rollouts_are_paused_grows_and_does_not_shrink(world):
    group = world.group("workers", replicas=1)
    world.management.patch(group, {"spec": {"paused": True}})
    daemon = world.start(*SHRINK_QUICKLY, "--scale-down-unneeded-time=0s")
    daemon.wait_for_log("stays: .*paused")
    assert (world.replicas(group), tainted(world)) == (1, [])
    app = world.deploy("app", 2, cpu="3")
    world.wait_until_running("app", 2)
    world.scale(app, 0)
    world.wait_until_gone("app")
    world.let_it_plan()
    assert (world.replicas(group), tainted(world)) == (2, [])
    world.management.patch(group, {"spec": {"paused": None}})
    world.wait_for_nodes("workers", 0)


def test_a_standby_takes_over_from_a_leader_killed_in_mid_drain(world):
    group = world.group("workers", replicas=3)
    one_light_pod_on_each(world, 2, annotations={SLOW_TO_STOP: ""})
    administered = world.nodes()[2]
    world.api.patch(administered, {"spec": {"unschedulable": True}})
    world.api.annotate(administered, {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"})
    leader = world.start(*SHRINK_QUICKLY, *SHORT_LEASE)
    standby = world.launch(f"--kubeconfig={world.kubeconfig}", *SHRINK_QUICKLY, *SHORT_LEASE)
    standby.wait_for_log("standing by")
    (stopping,) = wait_for(
        "an eviction", lambda: [p for p in world.pods("app") if "deletionTimestamp" in p["metadata"]]
    )
    assert "cluster_autoscaler_" not in standby.fetch("/metrics")

    leader.stop(signal.SIGKILL)
    standby.wait_for_log("undid an unfinished removal")
    world.api.annotate(stopping, {SLOW_TO_STOP: None})
    world.wait_for_nodes("workers", 2)
    world.wait_until_running("app", 2)
    assert (world.replicas(group), cordoned(world), tainted(world, HARD_TAINT)) == (2, [name_of(administered)], [])


def test_upstreams_leftover_taints_are_cleared_and_an_administrators_cordon_stays(world):
    world.group("workers", replicas=2, bounds=(2, 2))
    taints = [
        {"key": HARD_TAINT, "value": "1", "effect": "NoSchedule"},
        {"key": SOFT_TAINT, "effect": "PreferNoSchedule"},
    ]
    by_upstream, by_hand = world.nodes()
    world.api.patch(by_hand, {"spec": {"unschedulable": True}})
    for node in (by_upstream, by_hand):
        change = {"spec": {"taints": taints, "unschedulable": True}}
        world.api.request("PATCH", f"/api/v1/nodes/{name_of(node)}?fieldManager=cluster-autoscaler", change)
    world.start()
    wait_for("the taints to go", lambda: not tainted(world, HARD_TAINT) and not tainted(world, SOFT_TAINT))
    assert cordoned(world) == [name_of(by_hand)]


@pytest.mark.parametrize("enabled", [pytest.param(True, marks=pytest.mark.slow), False])
def test_a_marked_leftover_is_finished_only_while_scale_down_is_enabled(world, enabled):
    group = world.group("workers", kind="MachineSet", replicas=2, bounds=(1, 2))
    machine = world.api.list(world.dialect.api_version, "Machine")[0]
    mark = {"version": 1, "replicas": 2, "generation": world.api.refresh(group)["metadata"]["generation"]}
    world.api.annotate(machine, {DELETE_MACHINE: "yes", "plimsoll.io/removal": json.dumps(mark)})
    (node,) = [node for node in world.nodes() if name_of(node) == name_of(machine)]
    world.api.patch(node, {"spec": {"taints": [{"key": HARD_TAINT, "value": "1", "effect": "NoSchedule"}]}})
    daemon = world.start("--node-delete-delay-after-taint=0s", f"--scale-down-enabled={enabled}")
    if enabled:
        world.wait_for_nodes("workers", 1)
    else:
        daemon.wait_for_log("cannot call off the removal of machine .* yet")
    assert world.replicas(group) == 2 - enabled


def test_a_leader_that_loses_the_lease_exits(world):
    daemon = world.start(*SHORT_LEASE)
    world.api.request("PATCH", LEASE, {"spec": {"holderIdentity": "upstream", "leaseDurationSeconds": 600}})
    assert daemon.wait() == 1
    assert "lost the Lease" in daemon.log()


def test_with_local_delays_one_groups_growth_does_not_hold_anothers_idle_nodes(world):
    idle = world.group("idle", replicas=1)
    world.group("busy", Hardware(arch="arm64"))
    world.pod("app", cpu="3", nodeSelector={objects.ARCH: "arm64"})
    world.wait_until_unschedulable(1)
    daemon = world.start(*SHRINK_QUICKLY, "--scale-down-delay-after-add=1h")
    daemon.wait_for_log("node idle-.* stays: cooling down until .*/busy grew")
    daemon.terminate()
    world.start(*SHRINK_QUICKLY, "--scale-down-delay-after-add=1h", "--scale-down-delay-type-local")
    world.wait_for_replicas(idle, 0)


@pytest.mark.slow
def test_a_pod_under_two_budgets_keeps_its_node_untainted(world):
    world.group("workers", replicas=2)
    one_light_pod_on_each(world, 2)
    for name in ("one", "two"):
        wait_for_budget(world, world.api.create(objects.budget(name, world.namespace, "app", minAvailable=1)), 1)
    world.start(*SHRINK_QUICKLY)
    for node in world.nodes():
        world.wait_for_event(node, "NoScaleDown", "more than one PodDisruptionBudget (one and two)")
    assert tainted(world, HARD_TAINT) == tainted(world, SOFT_TAINT) == []


@pytest.mark.slow
def test_a_drain_that_does_not_end_holds_up_no_scale_up_and_deletion_waits_for_its_annotation(world):
    world.group("workers", replicas=2)
    world.group("arm", Hardware(arch="arm64"))
    one_light_pod_on_each(world, 2, annotations={SLOW_TO_STOP: ""})
    for node in world.nodes():
        world.api.annotate(node, {DELAY_DELETION: "yes"})
    world.start(*SHRINK_QUICKLY)
    (stopping,) = wait_for(
        "an eviction", lambda: [p for p in world.pods("app") if "deletionTimestamp" in p["metadata"]]
    )
    world.pod("urgent", cpu="3", nodeSelector={objects.ARCH: "arm64"})
    world.wait_until_running("urgent")

    world.api.annotate(stopping, {SLOW_TO_STOP: None})
    world.wait_until_running("app", 2)
    for _ in range(6):
        world.let_it_plan()
    assert world.standin.removed == []
    for node in world.nodes():
        world.api.annotate(node, {DELAY_DELETION: None})
    world.wait_for_nodes("workers", 1)
