"""CapacityQuotas: limits on the nodes that match a selector."""

import pytest

from harness import batch, objects
from harness.api import wait_for
from harness.batch import QUOTAS, REQUESTS, wait_for_condition
from harness.shrinking import occupy
from harness.world import SHRINK_QUICKLY
from standin import crds
from standin.hardware import GPU, Fate, Hardware

slow = pytest.mark.slow
VALID = "cluster-autoscaler.kubernetes.io/valid"
TEAM = {"node-role.kubernetes.io/team": "a"}


@pytest.fixture
def world(world):
    QUOTAS.enable(world)
    return world


def quota(world, resources, name="ceiling", **spec):
    return batch.create(world, crds.QUOTA, name, limits={"resources": resources}, **spec)


def wait_for_use(world, item, used):
    def reported():
        found = world.api.refresh(item)
        status = found.get("status", {})
        amounts = {name: str(amount) for name, amount in status.get("used", {}).get("resources", {}).items()}
        return amounts == used and status.get("observedGeneration") == found["metadata"]["generation"]

    wait_for(f"the quota to report {used}", reported, timeout=120)


def test_growth_stops_at_the_quota_and_the_status_follows_the_nodes(world):
    group = world.group("workers")
    ceiling = quota(world, {"cpu": 11, "nodes": "5", "memory": "1Ti"})
    daemon = QUOTAS.start(world, *SHRINK_QUICKLY)
    app = world.deploy("app", 3, cpu="3")
    wait_for_use(world, ceiling, {"cpu": "8", "nodes": "2", "memory": "16Gi"})
    assert batch.true_conditions(world, ceiling) == {VALID, "Reconciled"}
    wait_for(
        "an event that names the quota",
        lambda: [
            each for pod in world.pods("app") for each in world.events(pod, "NotTriggerScaleUp") if "ceiling" in each
        ],
    )
    assert world.replicas(group) == 2

    world.api.patch(ceiling, {"spec": {"limits": {"resources": {"cpu": 12, "memory": None}}}})
    world.wait_until_running("app", 3)
    world.scale(app, 0)
    wait_for_use(world, ceiling, {"cpu": "0", "nodes": "0"})
    assert "forbidden" not in daemon.log()


@slow
def test_machines_on_their_way_count_across_a_kill(world):
    hardware = Hardware(fate=Fate.NEVER_JOINS)
    group = world.group("workers", hardware)
    ceiling = quota(world, {"nodes": 2})
    daemon = QUOTAS.start(world)
    world.deploy("app", 4, cpu="3")
    world.wait_for_replicas(group, 2)
    batch.kill(daemon)
    world.forget_autoscaler()
    QUOTAS.start(world)
    world.let_it_plan()
    hardware.fate = Fate.BOOTS
    wait_for_use(world, ceiling, {"nodes": "2"})
    assert batch.is_left_alone(world, ceiling)
    assert len(world.standin.created) == 2
    world.api.delete(ceiling)
    world.wait_until_running("app", 4)


@slow
def test_a_selector_binds_matching_groups_and_counts_unmanaged_nodes(world):
    team, other = world.group("team", labels=TEAM), world.group("other", Hardware(cpus=5))
    resources = {"cpu": "4", "memory": "8Gi", "pods": "110"}
    world.api.create(objects.node("by-hand", resources, TEAM, unschedulable=True))
    ceiling = quota(world, {"cpu": 8}, selector={"matchLabels": TEAM})
    world.deploy("app", 3, cpu="3")
    world.wait_until_unschedulable(3)
    QUOTAS.start(world, "--expander=least-waste")
    world.wait_until_running("app", 3)
    assert world.replicas(team) <= 1
    world.deploy("own", 2, cpu="3", nodeSelector=TEAM)
    wait_for_use(world, ceiling, {"cpu": "8"})
    world.let_it_plan()
    assert world.replicas(team) == 1
    assert world.replicas(other) >= 2


@slow
def test_a_limit_on_gpus_is_enforced(world):
    group = world.group("gpu", Hardware(gpus=4))
    ceiling = quota(world, {GPU: 9})
    QUOTAS.start(world)
    world.deploy("app", 3, extra={GPU: 4})
    wait_for_use(world, ceiling, {GPU: "8"})
    world.let_it_plan()
    assert world.replicas(group) == 2


@slow
def test_a_quota_cuts_a_minimum_size_and_removes_no_node(world):
    group = world.group("workers", replicas=2, bounds=(4, 10))
    ceiling = quota(world, {"nodes": 3})
    QUOTAS.start(world, *SHRINK_QUICKLY, "--enforce-node-group-min-size")
    occupy(world, world.wait_for_nodes("workers", 3))
    world.management.annotate(group, world.size_annotations((0, 10)))
    world.api.patch(ceiling, {"spec": {"limits": {"resources": {"nodes": 1}}}})
    wait_for_use(world, ceiling, {"nodes": "3"})
    batch.outlast_unneeded_time(world)
    assert (len(world.standin.created), world.standin.removed) == (3, [])


@slow
def test_a_request_that_the_quota_would_cut_buys_nothing(world):
    REQUESTS.enable(world)
    group = world.group("workers")
    quota(world, {"nodes": 2})
    batch.pod_template(world, "worker")
    QUOTAS.start(world, *REQUESTS.flags)
    request = batch.create(world, crds.REQUEST, "run", **batch.request_spec({"worker": 3}, batch.ATOMIC, {}))
    wait_for_condition(world, request, "Provisioned", False, "CapacityIsNotFound", containing="ceiling")
    assert world.replicas(group) == 0


@slow
def test_a_bad_selector_is_reported_and_binds_nothing(world):
    world.group("workers")
    bad = quota(world, {"nodes": 0}, selector={"matchExpressions": [{"key": "a", "operator": "Near"}]})
    QUOTAS.start(world)
    wait_for_condition(world, bad, VALID, False, "ValidationFailed")
    world.pod("app")
    world.wait_until_running("app")


@slow
def test_a_quota_whose_status_cannot_be_written_still_binds(make_world):
    world = make_world()
    QUOTAS.install(world)
    rule = {"apiGroups": ["autoscaling.x-k8s.io"], "resources": ["capacityquotas"], "verbs": ["list", "watch"]}
    world.grant("plimsoll", [rule])
    group = world.group("workers")
    quota(world, {"nodes": 1})
    daemon = QUOTAS.start(world)
    world.deploy("app", 2, cpu="3")
    world.wait_for_nodes("workers", 1)
    world.keep_planning(3, unless=lambda: world.replicas(group) > 1)
    assert world.replicas(group) == 1
    assert (
        len([line for line in daemon.log().splitlines() if "capacityquota" in line.lower() and "forbidden" in line])
        == 1
    )


@slow
@pytest.mark.parametrize("missing", ["CRD", "permission"])
def test_quotas_bind_once_what_was_missing_appears(make_world, missing):
    world = make_world()
    group = world.group("workers")
    QUOTAS.start_without(world, missing)
    wait_for_use(world, quota(world, {"nodes": 2}), {"nodes": "1"})
    world.deploy("app", 3, cpu="3")
    world.wait_for_nodes("workers", 1)
    world.let_it_plan()
    assert world.replicas(group) == 1
