"""Gangs of Volcano and coscheduling.

Neither scheduler runs here. A member is given the condition that its scheduler would write, and waits for a second
kube-scheduler of that name, which a test starts when the gang may run.
"""

import pytest

from harness import batch, objects
from harness.api import wait_for
from harness.batch import GANGS
from harness.shrinking import SAFE_TO_EVICT, occupy, wrongly_removed
from harness.world import SHRINK_QUICKLY
from standin import crds
from standin.hardware import Fate, Hardware
from standin.machines import reference_to

slow = pytest.mark.slow
KINDS = {"volcano": crds.VOLCANO_GROUP, "coscheduling": crds.COSCHEDULING_GROUP}
each_system = pytest.mark.parametrize("system", KINDS)


@pytest.fixture
def start_scheduler(plane):
    started = []

    def start(system):
        plane.start_scheduler(system, profiles=[{"schedulerName": system}])
        started.append(system)

    yield start
    for system in started:
        plane.stop(system)


def marks(system, gang):
    if system == "volcano":
        return {"labels": {"app": gang}, "annotations": {"scheduling.k8s.io/group-name": gang}}
    return {"labels": {"app": gang, "scheduling.x-k8s.io/pod-group": gang}, "annotations": {}}


def members(world, system, reasons, gang="train", **spec):
    """One pod for each reason. With None it has no condition."""
    first = len(world.pods(gang))
    pod_spec = objects.pod_spec("3", schedulerName=system, **spec)
    pods = [
        world.api.create(objects.pod(f"{gang}-{first + i}", world.namespace, pod_spec, **marks(system, gang)))
        for i in range(len(reasons))
    ]
    for pod, reason in zip(pods, reasons, strict=True):
        if reason:
            world.api.set_status(pod, {"conditions": [{"type": "PodScheduled", "status": "False", "reason": reason}]})
    return pods


def pod_group(world, system, least, gang="train"):
    return batch.create(world, KINDS[system], gang, minMember=least)


@pytest.mark.parametrize(
    ("system", "readable"),
    [
        ("coscheduling", False),
        pytest.param("coscheduling", True, marks=slow),
        pytest.param("volcano", False, marks=slow),
        pytest.param("volcano", True, marks=slow),
    ],
)
def test_a_gang_is_bought_for_together_or_not_at_all(world, start_scheduler, system, readable):
    if readable:
        GANGS.enable(world)
        pod_group(world, system, 3)
    group = world.group("workers", bounds=(0, 2))
    pods = members(world, system, ["Unschedulable"] * 3)
    GANGS.start(world, *SHRINK_QUICKLY)
    for pod in pods:
        world.wait_for_event(pod, "NotTriggerScaleUp", containing="gang")
    assert world.replicas(group) == 0

    world.management.annotate(group, world.size_annotations((0, 3)))
    start_scheduler(system)
    world.wait_until_running("train", 3)
    for pod in pods:
        world.api.delete(pod)
    world.wait_for_replicas(group, 0)
    assert (len(world.standin.created), wrongly_removed(world)) == (3, [])


@slow
@pytest.mark.parametrize(("system", "waiting"), [("volcano", "Schedulable"), ("coscheduling", None)])
def test_members_that_would_fit_keep_their_room_across_a_kill(world, start_scheduler, system, waiting):
    hardware = Hardware()
    group = world.group("workers", hardware, replicas=2)
    hardware.fate = Fate.NEVER_JOINS
    members(world, system, [waiting, waiting, "Unschedulable", "Unschedulable"])
    daemon = GANGS.start(world, *SHRINK_QUICKLY)
    world.wait_for_replicas(group, 4)
    batch.kill(daemon)
    GANGS.start(world, *SHRINK_QUICKLY)
    batch.outlast_unneeded_time(world)
    hardware.fate = Fate.BOOTS
    world.wait_for_nodes("workers", 4)
    start_scheduler(system)
    world.wait_until_running("train", 4)
    assert (len(world.standin.created), world.standin.removed) == (4, [])


@slow
@each_system
def test_only_the_least_size_is_all_or_nothing(world, system):
    GANGS.enable(world)
    group = world.group("workers", bounds=(0, 3))
    pod_group(world, system, 2)
    members(world, system, ["Unschedulable"] * 5)
    GANGS.start(world)
    world.wait_for_replicas(group, 3)


@slow
@each_system
def test_nothing_is_bought_until_enough_members_exist(world, system):
    GANGS.enable(world)
    group = world.group("workers")
    pod_group(world, system, 3)
    pods = members(world, system, ["Unschedulable"] * 2)
    members(world, system, [None], schedulingGates=[{"name": "example.com/wait"}])
    GANGS.start(world)
    world.wait_for_event(pods[0], "NotTriggerScaleUp", containing="gang")
    assert world.replicas(group) == 0
    members(world, system, ["Unschedulable"])
    world.wait_for_replicas(group, 3)


@slow
def test_running_members_count_towards_the_least_size(world):
    GANGS.enable(world)
    group = world.group("workers", replicas=2)
    pod_group(world, "volcano", 3)
    for node in world.wait_for_nodes("workers", 2):
        members(world, "volcano", [None], nodeName=node)
    members(world, "volcano", ["Unschedulable"])
    GANGS.start(world)
    world.wait_for_replicas(group, 3)


@slow
@pytest.mark.parametrize("readable", [True, False])
def test_volcanos_ordinary_pods_are_no_gang(world, readable):
    group = world.group("workers", bounds=(0, 2))
    if readable:
        GANGS.enable(world)
        pod_group(world, "volcano", 1)
        members(world, "volcano", ["Unschedulable"] * 3)
    else:
        world.deploy("train", 3, marks("volcano", "train")["annotations"], cpu="3")
        world.wait_until_unschedulable(3)
    GANGS.start(world)
    world.wait_for_replicas(group, 2)


@slow
@each_system
def test_a_running_member_keeps_its_node_unless_it_is_safe_to_evict(world, system):
    group = world.group("workers", replicas=2)
    light, busy = world.wait_for_nodes("workers", 2)
    occupy(world, [busy])
    # Its Job makes it a pod that could be evicted, but for the mark. No controller acts on that Job.
    template = {"spec": objects.pod_spec("100m", restartPolicy="Never")}
    spec = {"managedBy": "example.com/nobody", "template": template}
    job = world.create(objects.make("batch/v1", "Job", "train", world.namespace, spec=spec))
    metadata = marks(system, "train") | {"ownerReferences": [reference_to(job)]}
    member = world.api.create(
        objects.pod("train-0", world.namespace, objects.pod_spec("100m", nodeName=light), **metadata)
    )
    world.wait_until_running("train")
    GANGS.start(world, *SHRINK_QUICKLY)
    batch.outlast_unneeded_time(world)
    assert (world.replicas(group), world.wait_until_running("train")) == (2, [light])
    world.api.annotate(member, {SAFE_TO_EVICT: "true"})
    assert world.wait_for_nodes("workers", 1) == [busy]


@slow
@pytest.mark.parametrize("missing", ["CRD", "permission"])
def test_the_least_size_is_read_once_what_was_missing_appears(world, missing):
    members(world, "volcano", ["Unschedulable"] * 3)
    group = world.group("workers", bounds=(0, 1))
    GANGS.start_without(world, missing)
    assert world.replicas(group) == 0
    pod_group(world, "volcano", 1)
    wait_for("a node", lambda: world.replicas(group) == 1, timeout=120)
