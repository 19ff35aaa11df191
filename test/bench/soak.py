"""Pods with names and labels of their own come and go, and nodes send heartbeats."""

from collections import deque
from collections.abc import Iterator

from bench import meter
from bench.arena import Contender, fresh_world
from bench.big_cluster import BigCluster
from bench.cloner import NODE, SERIAL
from bench.figure import Figure
from harness import objects
from harness.api import timestamp

NODES = 200
BATCH = 1000
BATCHES_ALIVE = 5


def measure(pods: int) -> Iterator[Figure]:
    """One pod in a hundred is pending, with a spread of its own, so that the planners run throughout."""
    with fresh_world() as world:
        cluster = BigCluster(world)
        cluster.grow_to(NODES, workloads=20)
        own = {"job": f"job-{SERIAL}"}
        running = cluster.model("brief", "10m", own, nodeName=NODE)
        spread = objects.spread(objects.ZONE, "", labelSelector={"matchLabels": own})
        pending = cluster.model("waiting", "10m", own, topologySpreadConstraints=spread)
        alive: deque[list[tuple[int, int, int]]] = deque()
        resident = []
        unanswered = 0
        with Contender().running(world) as daemon:
            daemon.wait_until_leading()
            for first in range(0, pods, BATCH):
                alive.append([(running if i % 100 else pending, i, i % NODES) for i in range(first, first + BATCH)])
                cluster.cloner.create(alive[-1])
                if len(alive) > BATCHES_ALIVE:
                    cluster.cloner.delete(alive.popleft())
                for node in cluster.nodes[first // BATCH % 20 :: 20]:
                    beat = node["status"]["conditions"][0] | {"lastHeartbeatTime": timestamp()}
                    world.api.set_status(node, {"conditions": [beat]})
                cluster.wait_for_cache()
                for path in ("/health-check", "/metrics"):
                    try:
                        daemon.fetch(path)
                    except OSError:
                        unanswered += 1
                resident.append(meter.resident_mib(daemon.pid))
            if not daemon.metric("plimsoll_pass_duration_seconds_count") > len(resident) / 20:
                raise RuntimeError("the planners hardly ran")
    warm = max(resident[: len(resident) // 4 + 1])
    yield Figure("Soak: most memory in the first quarter", "MiB", warm)
    yield Figure(f"Soak: most memory over {pods:,} pods", "MiB", max(resident), at_most=1.05 * warm)
    yield Figure(f"Soak: unanswered of {2 * len(resident):,} probes and scrapes", "", unanswered, at_most=0)
