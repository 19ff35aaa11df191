"""What one pass decides for all the pods together, as the real scheduler then places them."""

import signal

import pytest

from harness import objects
from harness.objects import REQUIRED
from harness.world import PRICE
from standin.hardware import Fate, Hardware


def beside(app):
    term = {"labelSelector": objects.app(app), "topologyKey": "kubernetes.io/hostname"}
    return {"podAffinity": {REQUIRED: [term]}}


@pytest.mark.parametrize("expander", ["least-waste", pytest.param("price", marks=pytest.mark.slow)])
def test_a_chain_of_pods_that_need_each_other_gets_one_node_that_holds_them(world, expander):
    groups = [world.group("small", Hardware(cpus=4)), world.group("large", Hardware(cpus=16))]
    world.deploy("tail", 2, cpu="1500m", affinity=beside("guest"))
    world.deploy("guest", 4, cpu="2", affinity=beside("bridge"))
    world.deploy("bridge", cpu="1")
    world.wait_until_unschedulable(7)
    world.start(f"--expander={expander}")
    world.wait_until_running("guest", 4)
    world.wait_until_running("tail", 2)
    assert [world.replicas(group) for group in groups] == [0, 1]


@pytest.mark.parametrize("expander", [pytest.param("least-waste", marks=pytest.mark.slow), "price"])
def test_the_last_nodes_under_a_limit_go_to_the_higher_priority(world, expander):
    world.create(objects.make("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=1000))
    pool = "node-role.kubernetes.io/pool"
    small = world.group("small", Hardware(cpus=2), labels={pool: "small"})
    large = world.group("large", Hardware(cpus=16))
    world.deploy("batch", 5, cpu="1800m", nodeSelector={pool: "small"})
    world.deploy("critical", cpu="8", priorityClassName="urgent")
    world.wait_until_unschedulable(6)
    world.start(f"--expander={expander}", "--max-nodes-total=3")
    world.wait_until_running("critical")
    world.let_it_plan()
    assert [world.replicas(group) for group in (small, large)] == [2, 1]


@pytest.mark.slow
def test_a_tight_priced_order_is_not_added_to_after_a_restart(world):
    offers = {"wide": (16, 128, "0.692"), "narrow": (4, 32, "0.228"), "dense": (32, 64, "1.129")}
    groups = [
        world.group(
            name,
            Hardware(cpus=cpus, memory_mib=gib * 1024, fate=Fate.NEVER_JOINS),
            annotations={PRICE: price},
        )
        for name, (cpus, gib, price) in offers.items()
    ]
    sizes = [(4, 1250, 3), (5, 3250, 5), (22, 3500, 5), (4, 1750, 1), (11, 3000, 7), (11, 1000, 6), (5, 1250, 2)]
    sizes.append((17, 1250, 6))
    for index, (count, millicores, gib) in enumerate(sizes):
        world.deploy(f"app-{index}", count, cpu=f"{millicores}m", memory=f"{gib}Gi")
    world.wait_until_unschedulable(79)
    flags = ("--leader-elect=false", "--write-status-configmap=false")
    daemon = world.start(*flags)
    world.let_it_plan()
    order = [world.replicas(group) for group in groups]
    assert order == [1, 1, 5]
    daemon.stop(signal.SIGKILL)
    world.start(*flags)
    world.let_it_plan()
    assert [world.replicas(group) for group in groups] == order
