"""Drains that cannot end, or must not go on."""

import signal

import pytest

from harness import objects
from harness.api import name_of, wait_for
from harness.objects import HOSTNAME
from harness.shrinking import add_room, cordoned, says_and_removes_nothing, tainted, wrongly_removed
from harness.world import SHRINK_QUICKLY
from standin.kubelet import SLOW_TO_STOP
from standin.machines import is_deleting

IN_TWO_BANDS = "--drain-priority-config=1000:60,0:60"
RETRY_AT_ONCE = ("--unremovable-node-recheck-timeout=1s", "--scale-down-delay-after-failure=0s")


def evicted_later(world):
    return name_of(world.create(objects.make("scheduling.k8s.io/v1", "PriorityClass", "later", value=1000)))


def untouched(world, pod):
    return [name_of(each) for each in world.pods(pod["metadata"]["labels"]["app"]) if not is_deleting(each)] == [
        name_of(pod)
    ]


@pytest.mark.parametrize("restart", [pytest.param(False, marks=pytest.mark.slow), True], ids=["running", "restarted"])
def test_a_group_that_stops_being_managed_in_mid_drain_gets_its_node_back(world, restart):
    group = world.group("workers", replicas=1)
    world.deploy("first", annotations={SLOW_TO_STOP: ""}, cpu="100m")
    world.deploy("second", cpu="100m", priorityClassName=evicted_later(world))
    world.wait_until_running("first")
    world.wait_until_running("second")
    (second,) = world.pods("second")
    add_room(world)
    flags = (*SHRINK_QUICKLY, "--leader-elect=false", IN_TWO_BANDS)
    daemon = world.start(*flags)
    (stopping,) = wait_for("an eviction", lambda: [pod for pod in world.pods("first") if is_deleting(pod)])

    if restart:
        daemon.stop(signal.SIGKILL)
    world.api.annotate(group, dict.fromkeys(world.size_annotations((0, 10))))
    if restart:
        world.start(*flags)
    world.let_it_plan()
    world.api.delete(stopping)
    wait_for("the node to be given back", lambda: not tainted(world) and not cordoned(world))
    assert untouched(world, second)
    assert (world.replicas(group), world.standin.removed) == (1, [])


def test_a_drain_that_would_meet_a_pod_in_a_terminating_namespace_evicts_nothing(world):
    world.group("workers", replicas=1)
    world.deploy("app", cpu="100m")
    ending = world.api.create(objects.make("v1", "Namespace", f"{world.namespace}-ending"))
    spec = objects.pod_spec(cpu="100m", priorityClassName=evicted_later(world))
    world.api.create(objects.workload("Deployment", "stuck", name_of(ending), spec))
    running = {"fieldSelector": "status.phase=Running"}
    wait_for("both pods", lambda: len(world.api.list("v1", "Pod", **running)) == 2)
    (pod,) = world.pods("app")
    world.api.delete(ending)  # No namespace controller runs, so it stays as it is.
    add_room(world)
    says_and_removes_nothing(
        world, world.start(*SHRINK_QUICKLY, IN_TWO_BANDS, "--max-pod-eviction-time=1s"), "cannot evict"
    )
    wait_for("the node to be given back", lambda: not tainted(world) and not cordoned(world))
    assert untouched(world, pod)


@pytest.mark.slow
def test_a_pod_that_returns_to_the_node_being_drained_is_not_evicted_again_and_again(world):
    world.group("workers", replicas=1)
    (node,) = world.wait_for_nodes("workers", 1)
    add_room(world)
    preference = {"weight": 100, "preference": objects.node_terms(HOSTNAME, node)["nodeSelectorTerms"][0]}
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [preference]}}
    world.deploy("app", cpu="100m", tolerations=[{"operator": "Exists"}], affinity=affinity)
    assert world.wait_until_running("app") == [node]

    def evictions():
        pod_created = "involvedObject.kind=ReplicaSet,reason=SuccessfulCreate"
        return len(world.api.list("v1", "Event", world.namespace, fieldSelector=pod_created)) - 1

    flags = (*SHRINK_QUICKLY, *RETRY_AT_ONCE, "--leader-elect=false")
    daemon = world.start(*flags)
    wait_for("an eviction", lambda: evictions() > 0)
    world.keep_planning(20, unless=lambda: evictions() > 2)
    daemon.terminate()
    world.start(*flags)
    world.keep_planning(8, unless=lambda: evictions() > 2)
    assert evictions() <= 2
    assert (tainted(world), cordoned(world), wrongly_removed(world)) == ([], [], [])
    world.wait_until_running("app")
