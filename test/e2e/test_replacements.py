"""The pod that takes an evicted one's place, and pods that may not preempt."""

from harness import objects
from harness.api import name_of, wait_for
from harness.objects import HOSTNAME, REQUIRED
from harness.shrinking import says_and_removes_nothing
from harness.world import SHRINK_QUICKLY
from standin.hardware import DISK_DRIVER


def add_spare(world):
    world.api.create(objects.node("spare", {"cpu": "4", "memory": "8Gi", "pods": "110"}))


def priority_class(world, name, value, **fields):
    return name_of(world.create(objects.make("scheduling.k8s.io/v1", "PriorityClass", name, value=value, **fields)))


def test_a_crashing_pod_is_drained_past_its_budget_and_its_replacement_lacks_its_late_label(world):
    group = world.group("workers", replicas=1)
    world.deploy("app", cpu="100m")
    world.wait_until_running("app")
    (pod,) = world.pods("app")
    world.api.patch(pod, {"metadata": {"labels": {"role": "leader"}}})
    policy = {"minAvailable": 1, "unhealthyPodEvictionPolicy": "AlwaysAllow"}
    world.api.create(objects.budget("app", world.namespace, "app", **policy))
    add_spare(world)
    shuns_leaders = {"labelSelector": {"matchLabels": {"role": "leader"}}, "topologyKey": HOSTNAME}
    world.pod("choosy", cpu="100m", nodeName="spare", affinity={"podAntiAffinity": {REQUIRED: [shuns_leaders]}})
    says_and_removes_nothing(world, world.start(*SHRINK_QUICKLY), "allows no disruption")

    world.api.set_status(pod, {"conditions": objects.ready_condition("False")})
    world.wait_for_replicas(group, 0)
    assert world.wait_until_running("app") == ["spare"]


def test_an_ephemeral_volume_does_not_hold_its_pod_to_a_node(world):
    group = world.group("workers", replicas=1)
    (node,) = world.wait_for_nodes("workers", 1)
    world.api.create(objects.storage_class("scratch", DISK_DRIVER))
    terms = objects.claim("", world.namespace, "scratch")["spec"]
    world.deploy("app", cpu="100m", volumes=[{"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": terms}}}])

    # The controller that makes such claims does not run here.
    (pod,) = wait_for("the pod", lambda: world.pods("app"))
    on_that_node = {"required": objects.node_terms(HOSTNAME, node)}
    world.api.create(objects.volume("old", "scratch", DISK_DRIVER, nodeAffinity=on_that_node))
    claim = objects.claim(f"{name_of(pod)}-tmp", world.namespace, "scratch", volumeName="old")
    owner = {"apiVersion": "v1", "kind": "Pod", "name": name_of(pod), "uid": pod["metadata"]["uid"], "controller": True}
    claim["metadata"]["ownerReferences"] = [owner]
    world.api.create(claim)
    assert world.wait_until_running("app") == [node]

    add_spare(world)
    world.start(*SHRINK_QUICKLY)
    world.wait_for_replicas(group, 0)


def test_a_pod_that_may_not_preempt_gets_a_node_beside_an_expendable_one(world):
    world.group("workers")
    add_spare(world)
    world.deploy("filler", cpu="3500m", priorityClassName=priority_class(world, "filler", -50))
    world.wait_until_running("filler")
    world.start()
    world.deploy("polite", priorityClassName=priority_class(world, "polite", 10, preemptionPolicy="Never"))
    assert world.wait_until_running("polite") == world.wait_for_nodes("workers", 1)
    assert world.wait_until_running("filler") == ["spare"]
