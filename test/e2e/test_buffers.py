"""CapacityBuffers: room that is kept free for pods of a given shape."""

import pytest

from harness import batch, objects
from harness.api import wait_for
from harness.batch import BUFFERS, wait_for_condition
from harness.shrinking import wrongly_removed
from harness.world import SHRINK_QUICKLY
from standin import crds
from standin.hardware import Fate, Hardware

slow = pytest.mark.slow
WORKER = {"name": "worker"}


@pytest.fixture
def world(world):
    BUFFERS.enable(world)
    batch.pod_template(world, "worker")
    return world


def buffer(world, name="spare", **spec):
    return batch.create(world, crds.BUFFER, name, **spec)


def wait_for_count(world, item, count):
    def status():
        found = world.api.refresh(item).get("status", {})
        return found if found.get("replicas") == count else None

    return wait_for(f"the buffer to count {count} pods", status, timeout=120)


def test_room_is_bought_refilled_and_given_up(world):
    group = world.group("workers")
    daemon = BUFFERS.start(world, *SHRINK_QUICKLY)
    spare = buffer(world, podTemplateRef=WORKER, replicas=2)
    nodes = world.wait_for_nodes("workers", 2)
    wait_for_condition(world, spare, "ReadyForProvisioning", True, "AttributesSetSuccessfully")
    wait_for_condition(world, spare, "Provisioning", True, "FakePodsInjected")
    world.wait_for_event(spare, "TriggeredScaleUp")
    status = wait_for_count(world, spare, 2)
    assert status["provisioningStrategy"] == "buffer.x-k8s.io/active-capacity"
    stored = world.api.refresh(objects.make("v1", "PodTemplate", status["podTemplateRef"]["name"], world.namespace))
    assert stored["metadata"]["generation"] == status["podTemplateGeneration"]

    world.pod("app", cpu="3")
    assert world.wait_until_running("app")[0] in nodes
    world.wait_for_replicas(group, 3)
    world.api.patch(spare, {"spec": {"replicas": 0}})
    wait_for_condition(world, spare, "Provisioning", False, "BufferIsEmpty")
    world.wait_for_replicas(group, 1)
    assert (len(world.standin.created), wrongly_removed(world)) == (3, [])
    assert "forbidden" not in daemon.log()


@slow
def test_the_room_outlives_kills_and_goes_with_the_buffer(world):
    hardware = Hardware(fate=Fate.NEVER_JOINS)
    group = world.group("workers", hardware)
    daemon = BUFFERS.start(world, *SHRINK_QUICKLY)
    spare = buffer(world, podTemplateRef=WORKER, replicas=2)
    world.wait_for_replicas(group, 2)
    batch.kill(daemon)
    daemon = BUFFERS.start(world, *SHRINK_QUICKLY)
    world.let_it_plan()
    hardware.fate = Fate.BOOTS
    world.wait_for_nodes("workers", 2)
    batch.outlast_unneeded_time(world)
    batch.kill(daemon)
    BUFFERS.start(world, *SHRINK_QUICKLY)
    batch.outlast_unneeded_time(world)
    assert (len(world.standin.created), world.standin.removed) == (2, [])
    assert batch.is_left_alone(world, spare)
    world.api.delete(spare)
    world.wait_for_replicas(group, 0)


@slow
def test_a_percentage_follows_its_workload_within_the_limits(world):
    group = world.group("workers")
    BUFFERS.start(world)
    app = world.deploy("app", 3, cpu="3")
    target = {"apiGroup": "apps", "kind": "Deployment", "name": "app"}
    spare = buffer(world, scalableRef=target, percentage=50, replicas=1, limits={"cpu": "10"})
    wait_for_count(world, spare, 2)
    world.wait_for_nodes("workers", 5)
    world.scale(app, 7)
    wait_for_count(world, spare, 3)
    world.wait_for_replicas(group, 10)
    world.scale(app, 0)
    wait_for_count(world, spare, 1)


@slow
def test_a_template_with_only_limits_and_a_change_to_it_are_followed(world):
    group = world.group("workers")

    def shaped(cpu):
        return {"spec": {"containers": [{"name": "main", "image": "app", "resources": {"limits": {"cpu": cpu}}}]}}

    template = world.create(objects.make("v1", "PodTemplate", "lean", world.namespace, template=shaped("1")))
    BUFFERS.start(world)
    spare = buffer(world, podTemplateRef={"name": "lean"}, limits={"cpu": "6"})
    wait_for_count(world, spare, 6)
    world.wait_for_nodes("workers", 2)
    world.api.patch(template, {"template": shaped("2")})
    wait_for_count(world, spare, 3)
    world.wait_for_replicas(group, 3)


@slow
def test_a_resource_quota_bounds_the_buffer(world):
    group = world.group("workers")
    hard = {"hard": {"requests.cpu": "7"}}
    quota = world.create(objects.make("v1", "ResourceQuota", "team", world.namespace, spec=hard))
    wait_for("the quota's status", lambda: world.api.refresh(quota)["status"].get("used"))
    spare = buffer(world, podTemplateRef=WORKER, replicas=5)
    BUFFERS.start(world)
    wait_for_condition(world, spare, "LimitedByQuotas", True, "ResourceQuotasAllocated")
    wait_for_count(world, spare, 2)
    world.wait_for_nodes("workers", 2)
    assert world.replicas(group) == 2


@slow
def test_real_pods_get_the_room_under_a_limit_first(world):
    world.group("workers")
    world.group("large", Hardware(cpus=8))
    spare = buffer(world, podTemplateRef=WORKER, replicas=4)
    world.pod("app", cpu="7")
    world.wait_until_unschedulable(1)
    BUFFERS.start(world, "--max-nodes-total=1")
    world.wait_until_running("app")
    world.wait_for_event(spare, "NotTriggerScaleUp")
    assert len(world.standin.created) == 1


@slow
def test_bad_buffers_say_why_and_stop_nothing(world):
    group = world.group("workers", bounds=(0, 2))
    foreign = buffer(world, "foreign", podTemplateRef=WORKER, replicas=1, provisioningStrategy="example.com/standby")
    causes = {
        "absent": buffer(world, "lost", podTemplateRef={"name": "absent"}, replicas=1),
        "nobody": buffer(
            world, "orphan", scalableRef={"apiGroup": "apps", "kind": "Deployment", "name": "nobody"}, replicas=1
        ),
        "limits": buffer(world, "unrelated", podTemplateRef=WORKER, limits={"example.com/widget": 1}),
    }
    buffer(world, "blank")
    BUFFERS.start(world)
    for cause, item in causes.items():
        wait_for_condition(world, item, "ReadyForProvisioning", False, "error", containing=cause)
    world.let_it_plan()
    assert (world.replicas(group), world.api.refresh(foreign)) == (0, foreign)

    huge = buffer(world, "huge", podTemplateRef=WORKER, replicas=10**9)
    world.wait_for_event(huge, "NotTriggerScaleUp")
    world.pod("app", cpu="3")
    world.wait_until_running("app")
    assert world.replicas(group) == 2


@slow
def test_the_two_flags_work_in_different_processes(world):
    group = world.group("workers")
    spare = buffer(world, podTemplateRef=WORKER, replicas=2)
    controller = world.start("--leader-elect=false", BUFFERS.flags[0])
    wait_for_count(world, spare, 2)
    world.let_it_plan()
    assert world.replicas(group) == 0
    batch.kill(controller)
    world.start("--leader-elect=false", BUFFERS.flags[1])
    world.wait_for_replicas(group, 2)
    wait_for_condition(world, spare, "Provisioning", True, "FakePodsInjected")


@slow
@pytest.mark.parametrize("missing", ["CRD", "permission"])
def test_buffers_are_held_once_what_was_missing_appears(make_world, missing):
    world = make_world()
    group = world.group("workers")
    BUFFERS.start_without(world, missing)
    batch.pod_template(world, "worker")
    wait_for_count(world, buffer(world, podTemplateRef=WORKER, replicas=2), 2)
    world.wait_for_replicas(group, 2)
