"""Memory and CPU of `plimsoll proportional` while it watches 5,000 nodes."""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from harness import objects
from harness.api import Object, timestamp
from harness.world import World

NODES = 5000
# A kubelet reports an unchanged status every five minutes. This is three times as often.
UPDATES_PER_SECOND = 50
SECONDS = 30


class Usage(NamedTuple):
    peak_mib: float
    start_up_cpu_seconds: float
    millicores: float


def _node(index: int) -> Object:
    """About as large as a real one, with its list of images."""
    labels = {f"example.com/label-{i}": f"value-{index % (i + 1)}" for i in range(15)}
    node = objects.node(f"node-{index}", {"cpu": "16", "memory": "64Gi", "pods": "110"}, labels)
    images = [{"names": [f"example.com/team/image-{i}@sha256:{i:064x}"], "sizeBytes": 10**8} for i in range(30)]
    node["status"]["images"] = images
    return node


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(world: World) -> Usage:
    world.standin.close()
    with ThreadPoolExecutor(4) as pool:
        nodes = list(pool.map(lambda index: world.api.create(_node(index)), range(NODES)))
    dns = world.deploy("dns")
    config = world.plane.kubeconfig("proportional", {"token": world.plane.token_for("plimsoll-proportional")})
    flags = ["--target=deployment/dns", "--configmap=dns", '--default-params={"linear":{"nodesPerReplica":100}}']
    daemon = world.launch("proportional", *flags, f"--namespace={world.namespace}", f"--kubeconfig={config}")
    world.wait_for_replicas(dns, NODES // 100)
    start_up = _cpu_seconds(daemon.pid)

    began = time.monotonic()
    for count, node in enumerate(nodes[: UPDATES_PER_SECOND * SECONDS]):
        time.sleep(max(0, began + count / UPDATES_PER_SECOND - time.monotonic()))
        beat = node["status"]["conditions"][0] | {"lastHeartbeatTime": timestamp()}
        world.api.set_status(node, {"conditions": [beat]})
    millicores = 1000 * (_cpu_seconds(daemon.pid) - start_up) / (time.monotonic() - began)
    peak_kib = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())[0]
    daemon.terminate()
    return Usage(int(peak_kib) / 1024, start_up, millicores)
