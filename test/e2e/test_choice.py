"""Topology, volumes, balancing and the priority expander, with the real scheduler placing the pods."""

import collections

import pytest

from harness import objects
from harness.api import name_of
from harness.objects import HOSTNAME, ZONE
from harness.world import CAPACITY, SHRINK_QUICKLY
from standin.hardware import DISK_DRIVER, DRIVER_ZONE, Hardware

ZONES = ("a", "b", "c")


def test_a_volume_under_a_drivers_own_zone_key_grows_that_zones_empty_group(world):
    groups = [
        world.group(zone, Hardware(has_disk_driver=True, seconds_per_stage=0.4), failureDomain=zone) for zone in ZONES
    ]
    world.api.create(
        objects.volume("data", "disks", DISK_DRIVER, nodeAffinity={"required": objects.node_terms(DRIVER_ZONE, "b")})
    )
    world.api.create(objects.claim("data", world.namespace, "disks", volumeName="data"))
    world.start()
    world.pod("db", volumes=objects.mounts("data"))
    world.wait_until_running("db")
    assert [world.replicas(group) for group in groups] == [0, 1, 0]


def test_attach_limits_decide_how_many_nodes(world):
    hardware = Hardware(cpus=16, has_disk_driver=True, attach_limit=25)
    group = world.group("workers", hardware, annotations={CAPACITY + "csi-driver": f"{DISK_DRIVER}=25"})
    world.api.create(objects.storage_class("disks", DISK_DRIVER))
    claims = [name_of(world.api.create(objects.claim(f"claim-{i}", world.namespace, "disks"))) for i in range(68)]
    world.start()
    greedy = world.pod("greedy", volumes=objects.mounts(*claims[40:]))
    world.wait_for_event(greedy, "NotTriggerScaleUp", f"needs more {DISK_DRIVER} volumes than the node can attach")
    assert world.replicas(group) == 0
    for claim in claims[:40]:
        spec = objects.pod_spec(cpu="10m", volumes=objects.mounts(claim))
        world.api.create(objects.pod(claim, world.namespace, spec, labels={"app": "modest"}))
    world.wait_until_running("modest", 40)
    assert world.replicas(group) == 2


def test_one_decision_grows_every_zone_by_the_full_amount(world):
    groups = [world.group(zone, failureDomain=zone) for zone in ZONES]
    world.deploy("app", 18, cpu="1500m", topologySpreadConstraints=objects.spread(ZONE, "app"))
    world.wait_until_unschedulable(18)
    daemon = world.start()
    nodes = world.wait_until_running("app", 18)
    assert collections.Counter(node[0] for node in nodes) == dict.fromkeys(ZONES, 6)
    assert [world.replicas(group) for group in groups] == [3, 3, 3]
    assert daemon.log().count("scale-up: ") == daemon.log().count(" 0->3 ") == 3


@pytest.mark.slow
def test_pods_that_need_a_host_each_get_them_in_one_step(world):
    group = world.group("workers", Hardware(seconds_per_stage=0.7), bounds=(0, 20))
    world.deploy("app", 10, cpu="100m", affinity=objects.one_per(HOSTNAME, "app"))
    world.wait_until_unschedulable(10)
    daemon = world.start()
    assert len(set(world.wait_until_running("app", 10))) == 10
    assert world.replicas(group) == 10
    assert daemon.log().count("scale-up: ") == 1


@pytest.mark.slow
def test_similar_groups_grow_and_shrink_evenly(world):
    def zonal(zone, memory):
        hardware = Hardware(memory_mib=memory, has_disk_driver=True)
        return world.group(zone, hardware, failureDomain=zone, replicas=1)

    groups = [zonal("a", 8192), zonal("b", 8150), zonal("c", 8110)]
    app = world.deploy("app", 9, cpu="3")
    world.wait_until_unschedulable(6)
    daemon = world.start("--balance-similar-node-groups", "--scale-down-enabled=false")
    world.wait_until_running("app", 9)
    assert [world.replicas(group) for group in groups] == [3, 3, 3]

    daemon.terminate()
    world.scale(app, 0)
    world.wait_until_gone("app")
    world.start("--balance-similar-node-groups", "--cores-total=12:100", *SHRINK_QUICKLY)
    world.wait_for_nodes("", 3)
    assert [world.replicas(group) for group in groups] == [1, 1, 1]


def test_the_priority_expander_follows_its_config_map(world):
    cheap, dear = world.group("cheap"), world.group("dear", Hardware(cpus=5))
    table = world.set_priorities("10: ['.*']\n50: [dear$]\n")
    world.start("--expander=priority,least-waste")
    app = world.deploy("app", 1, cpu="3")
    world.wait_until_running("app", 1)
    assert [world.replicas(cheap), world.replicas(dear)] == [0, 1]

    world.api.patch(table, {"data": {"priorities": "50: ['(dear']"}})
    world.wait_for_event(table, "PriorityConfigMapInvalid", '"(dear" is not an RE2 pattern')
    world.scale(app, 2)
    world.wait_until_running("app", 2)
    assert [world.replicas(cheap), world.replicas(dear)] == [1, 1]


def test_gated_and_expendable_pods_and_those_whose_claim_is_missing_buy_nothing(world):
    group = world.group("workers")
    world.create(objects.make("scheduling.k8s.io/v1", "PriorityClass", "filler", value=-11))
    world.start()
    world.pod("gated", schedulingGates=[{"name": "example.com/later"}])
    world.pod("expendable", priorityClassName="filler")
    claiming = world.pod("claiming", resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}])
    world.mark_unschedulable(claiming)
    world.wait_for_event(claiming, "NotTriggerScaleUp", "its resource claim gpu cannot be found")
    world.let_it_plan()
    assert world.replicas(group) == 0
