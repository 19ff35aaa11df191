"""CPU on 5,000 nodes that send heartbeats, while pods come and go."""

import time
from collections.abc import Iterator

from bench import meter
from bench.arena import PEER_FOR_SCALE, Contender, fresh_world, peer_with
from bench.big_cluster import BigCluster
from bench.cloner import NODE
from bench.figure import Figure
from harness.api import timestamp, wait_for

NODES = 5000
SECONDS = 60
STEPS_PER_SECOND = 10
PODS_PER_STEP = 5  # So many are made, and so many deleted.
# A kubelet reports an unchanged status every five minutes, which is 17 a second. Its Lease is not watched.
HEARTBEATS_PER_STEP = 2


def millicores(cluster: BigCluster, contender: Contender, model: int) -> float:
    def pods_of(step: int) -> list[tuple[int, int, int]]:
        return [(model, serial, serial % NODES) for serial in range(step * PODS_PER_STEP, (step + 1) * PODS_PER_STEP)]

    steps = SECONDS * STEPS_PER_SECOND
    with contender.running(cluster.world) as daemon:
        # An order shows that it has read the whole cluster.
        with cluster.pending([cluster.model(f"first-{daemon.pid}", "2")], 1):
            wait_for("the first order", cluster.ordered, timeout=600)
        time.sleep(15)
        cpu, began = meter.cpu_seconds(daemon.pid), time.monotonic()
        for step in range(steps):
            time.sleep(max(0, began + step / STEPS_PER_SECOND - time.monotonic()))
            cluster.cloner.create(pods_of(step + STEPS_PER_SECOND))
            cluster.cloner.delete(pods_of(step))
            for node in cluster.nodes[step * HEARTBEATS_PER_STEP :][:HEARTBEATS_PER_STEP]:
                beat = node["status"]["conditions"][0] | {"lastHeartbeatTime": timestamp()}
                cluster.world.api.set_status(node, {"conditions": [beat]})
        daemon.require_running()
        used = 1000 * (meter.cpu_seconds(daemon.pid) - cpu) / (time.monotonic() - began)
    cluster.cloner.delete(pod for step in range(steps, steps + STEPS_PER_SECOND) for pod in pods_of(step))
    return used


def measure(peer_program: str | None) -> Iterator[Figure]:
    peer = peer_with(peer_program, PEER_FOR_SCALE)
    with fresh_world() as world:
        cluster = BigCluster(world)
        cluster.grow_to(NODES)
        model = cluster.model("brief", "10m", nodeName=NODE)
        ours = millicores(cluster, Contender(), model)
        theirs = millicores(cluster, peer, model) if peer else None
    title = "CPU with heartbeats and 100 pod changes a second, 5,000 nodes"
    yield Figure(title, "millicores", ours, theirs, times_less=30)
