"""How long from a pod being marked unschedulable until a group's replicas rise."""

import random
import statistics
import time
from collections.abc import Iterator

from bench.arena import PEER_FOR_REACTION, Contender, fresh_world, peer_with
from bench.big_cluster import BigCluster
from bench.figure import Figure
from harness.api import collection, wait_for

PODS = 12
TARGET = 0.3


def median_reaction(cluster: BigCluster, contender: Contender) -> float:
    """Each pod needs a new node, and comes 0.5 to 5 s after the last one was served. The first shows that it is up."""
    world = cluster.world
    pauses = random.Random(1)
    pods = [world.unschedulable_pod("first", cpu="9")]
    times = []
    with contender.running(world):
        wait_for("the first order", cluster.ordered, timeout=600)
        for served in range(1, PODS + 1):
            pods.append(world.pod(f"pending-{served}", cpu="9"))
            changes = world.api.watch(collection(world.dialect.api_version, "MachineSet", world.namespace))
            time.sleep(pauses.uniform(0.5, 5))
            began = time.monotonic()
            world.mark_unschedulable(pods[-1])
            next(changes)
            times.append(time.monotonic() - began)
            if cluster.ordered() != served + 1:
                raise RuntimeError(f"{served + 1} pods led to {cluster.ordered()} nodes")
    for pod in pods:
        world.api.delete(pod)
    cluster.reset()
    return statistics.median(times)


def measure(peer_program: str | None) -> Iterator[Figure]:
    peer = peer_with(peer_program, PEER_FOR_REACTION)
    with fresh_world() as world:
        cluster = BigCluster(world, groups=1)
        cluster.grow_to(2, workloads=2)
        theirs = median_reaction(cluster, peer) if peer else None
        yield Figure(
            "Unschedulable to scale write, 2 nodes", "s", median_reaction(cluster, Contender()), theirs, TARGET
        )
