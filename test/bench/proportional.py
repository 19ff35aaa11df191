"""Memory and CPU of `plimsoll proportional` while it watches 5,000 nodes."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from bench import meter
from bench.arena import fresh_world
from bench.figure import Figure
from harness import objects
from harness.api import Object, timestamp
from harness.world import World

NODES = 5000
# A kubelet reports an unchanged status every five minutes. This is three times as often.
UPDATES_PER_SECOND = 50
SECONDS = 30


def _node(index: int) -> Object:
    """About as large as a real one, with its list of images."""
    labels = {f"example.com/label-{i}": f"value-{index % (i + 1)}" for i in range(15)}
    node = objects.node(f"node-{index}", {"cpu": "16", "memory": "64Gi", "pods": "110"}, labels)
    images = [{"names": [f"example.com/team/image-{i}@sha256:{i:064x}"], "sizeBytes": 10**8} for i in range(30)]
    node["status"]["images"] = images
    return node


def _measure(world: World) -> Iterator[Figure]:
    with ThreadPoolExecutor(4) as pool:
        nodes = list(pool.map(lambda index: world.api.create(_node(index)), range(NODES)))
    dns = world.deploy("dns")
    config = world.plane.kubeconfig("proportional", {"token": world.plane.token_for("plimsoll-proportional")})
    flags = ["--target=deployment/dns", "--configmap=dns", '--default-params={"linear":{"nodesPerReplica":100}}']
    daemon = world.launch("proportional", *flags, f"--namespace={world.namespace}", f"--kubeconfig={config}")
    world.wait_for_replicas(dns, NODES // 100)
    start_up = meter.cpu_seconds(daemon.pid)

    began = time.monotonic()
    for count, node in enumerate(nodes[: UPDATES_PER_SECOND * SECONDS]):
        time.sleep(max(0, began + count / UPDATES_PER_SECOND - time.monotonic()))
        beat = node["status"]["conditions"][0] | {"lastHeartbeatTime": timestamp()}
        world.api.set_status(node, {"conditions": [beat]})
    millicores = 1000 * (meter.cpu_seconds(daemon.pid) - start_up) / (time.monotonic() - began)
    yield Figure(f"Proportional mode, {NODES:,} nodes: peak memory", "MiB", meter.peak_mib(daemon.pid), at_most=20)
    yield Figure(f"Proportional mode, {UPDATES_PER_SECOND} updates a second", "millicores", millicores, at_most=50)


def measure() -> Iterator[Figure]:
    with fresh_world() as world:
        yield from _measure(world)
