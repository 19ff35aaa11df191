"""Ordinary shapes of cluster, each at a tenth of its size and whole, through `plimsoll plan -f`."""

import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bench.dump import Dump
from bench.figure import Figure
from harness import objects
from harness.api import Object
from harness.batch import ATOMIC, BUFFERS, REQUESTS, request_spec
from harness.daemon import BINARY
from harness.objects import HOSTNAME, REQUIRED, ZONE
from standin import crds
from standin.driver import GPU_DRIVER, RESOURCE_API, Devices

RUNS = 3
GROWS, SHRINKS, UNSERVED = r"\d+ -> \d+ ", "could go later", "Nothing serves"


@dataclass(frozen=True)
class Shape:
    title: str
    size: int
    build: Callable[[Dump, int], None]
    shows: str  # What the plan must match, so that a shape which is not planned cannot pass for a quick one.


SHAPES: dict[str, Shape] = {}


def shape(title: str, size: int, shows: str) -> Callable[[Callable[[Dump, int], None]], None]:
    return lambda build: SHAPES.update({build.__name__: Shape(title, size, build, shows)})


def fill(dump: Dump, nodes: list[str], cpu: str = "15") -> None:
    busy = dump.controller("busy")
    for node in nodes:
        dump.pod(busy, node, cpu=cpu)


@shape("applications with a budget each, on a fifth as many light nodes", 5000, SHRINKS)
def budgets(dump: Dump, size: int) -> None:
    nodes = dump.nodes(size // 5)
    for index in range(size):
        app = dump.controller(f"app-{index}")
        dump.add(objects.budget(f"app-{index}", "default", f"app-{index}") | {"status": {"disruptionsAllowed": 1}})
        for replica in range(2):
            dump.pod(app, nodes[(2 * index + replica) % len(nodes)], cpu="300m")


def repels_other_jobs(job: str) -> Object:
    others = [{"key": "job", "operator": "Exists"}, {"key": "job", "operator": "NotIn", "values": [job]}]
    return {"podAntiAffinity": {REQUIRED: [{"labelSelector": {"matchExpressions": others}, "topologyKey": HOSTNAME}]}}


def _jobs(dump: Dump, nodes: list[str]) -> None:
    for index, node in enumerate(nodes):
        job = dump.controller(f"job-{index}")
        for _ in range(2):
            dump.pod(job, node, {"job": f"job-{index}"}, affinity=repels_other_jobs(f"job-{index}"))


@shape("pending jobs that repel every other job", 2000, GROWS)
def jobs_up(dump: Dump, size: int) -> None:
    dump.nodes(0)
    _jobs(dump, [""] * size)


@shape("running jobs that repel every other job, on light nodes", 2000, "Hourly cost")
def jobs_down(dump: Dump, size: int) -> None:
    _jobs(dump, dump.nodes(size))


def _stateful_set(dump: Dump, size: int, **rules: Any) -> None:
    dump.nodes(0)
    dump.add(objects.storage_class("disks", "disk.example.com"))
    owner = dump.controller("db", kind="StatefulSet")
    dump.items.remove(owner)  # Or `plan` would take it for a change, and act as its controller.
    for index in range(size):
        dump.add(objects.claim(f"data-db-{index}", "default", "disks") | {"status": {"phase": "Pending"}})
        labels = {"statefulset.kubernetes.io/pod-name": f"db-{index}", "apps.kubernetes.io/pod-index": str(index)}
        dump.pod(owner, "", labels, volumes=objects.mounts(f"data-db-{index}"), **rules)


@shape("pods of a StatefulSet with claims and a zone spread", 5000, GROWS)
def set_spread(dump: Dump, size: int) -> None:
    _stateful_set(dump, size, topologySpreadConstraints=objects.spread(ZONE, "db"))


@shape("pods of a StatefulSet with claims and anti-affinity", 1000, GROWS)
def set_apart(dump: Dump, size: int) -> None:
    _stateful_set(dump, size, affinity=objects.one_per(HOSTNAME, "db"))


@shape("groups that each serve their own pods", 1000, GROWS)
def own_groups(dump: Dump, size: int) -> None:
    for index in range(size):
        dump.group(f"team-{index}", labels={"team": f"team-{index}"})
        app = dump.controller(f"app-{index}")
        for _ in range(5):
            dump.pod(app, nodeSelector={"team": f"team-{index}"})


@shape("unlike groups that all reach a small maximum", 300, UNSERVED)
def small_groups(dump: Dump, size: int) -> None:
    for index in range(size):
        dump.group(f"size-{index}", cpus=8 + index % 300, most=3)
    for index in range(10):
        app = dump.controller(f"app-{index}")
        for _ in range(size):
            dump.pod(app, cpu=f"{6000 + 100 * index}m", affinity=objects.one_per(HOSTNAME, f"app-{index}"))
            dump.items[-1]["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80 + index % 2}]


def _chart(dump: Dump, size: int, nodes: list[str]) -> None:
    for index in range(size):
        web = dump.controller("web", f"tenant-{index}")
        for replica in range(2):
            node = nodes[(2 * index + replica) % len(nodes)]
            dump.pod(web, node, cpu="300m", affinity=objects.one_per(HOSTNAME, "web"))


@shape("namespaces with one chart with anti-affinity, pending", 5000, GROWS)
def chart_up(dump: Dump, size: int) -> None:
    dump.nodes(0)
    _chart(dump, size, [""])


@shape("namespaces with one chart with anti-affinity, on light nodes", 5000, SHRINKS)
def chart_down(dump: Dump, size: int) -> None:
    _chart(dump, size, dump.nodes(size // 5))


@shape("light nodes whose pods cannot move, because of anti-affinity", 5000, "Hourly cost")
def stuck_nodes(dump: Dump, size: int) -> None:
    app = dump.controller("edge")
    for node in dump.nodes(size):
        dump.pod(app, node, affinity=objects.one_per(HOSTNAME, "edge"))


@shape("free local volumes, and a fifth as many pending pods with claims", 5000, "have room for")
def local_volumes(dump: Dump, size: int) -> None:
    nodes = dump.nodes(size // 5)
    fill(dump, nodes, "9")
    dump.add(objects.storage_class("local", "kubernetes.io/no-provisioner"))
    for index in range(size):
        reach = {"required": objects.node_terms(HOSTNAME, nodes[index % len(nodes)])}
        volume = objects.volume(f"disk-{index}", "local", "local.example.com", nodeAffinity=reach)
        dump.add(volume | {"status": {"phase": "Available"}})
    app = dump.controller("db")
    for index in range(size // 5):
        dump.add(objects.claim(f"data-{index}", "default", "local") | {"status": {"phase": "Pending"}})
        dump.pod(app, volumes=objects.mounts(f"data-{index}"))


@shape("similar groups shrinking, with balancing on", 1000, SHRINKS)
def balanced(dump: Dump, size: int) -> None:
    dump.flags.append("--balance-similar-node-groups")
    app = dump.controller("app")
    for index in range(size):
        group = dump.group(f"alike-{index}")
        for _ in range(1 + index % 3):
            dump.pod(app, dump.node(group))


@shape("distinct pending pods that none of 300 groups can serve", 15_000, UNSERVED)
def unservable(dump: Dump, size: int) -> None:
    for index in range(300):
        dump.group(f"size-{index}", cpus=4 + 4 * (index % 8))
    for index in range(size):
        needs: Object = {"cpu": f"{64_000 + index}m"} if index % 2 else {"nodeSelector": {"disk": f"model-{index}"}}
        dump.pod(dump.controller(f"task-{index}"), **needs)


@shape("pending pods with resource claims, beside half as many nodes of 8 devices", 2000, GROWS)
def claims(dump: Dump, size: int) -> None:
    selectors = [{"cel": {"expression": f"device.driver == '{GPU_DRIVER}'"}}]
    dump.add(objects.make(RESOURCE_API, "DeviceClass", "gpu", spec={"selectors": selectors}))
    nodes = dump.nodes(size // 2)
    fill(dump, nodes, "9")
    for node in [item for item in dump.items if item["kind"] == "Node"]:
        dump.add(Devices(8).slices_for(node)[0])
    for count in (4, 8):
        request = {"name": "gpus", "exactly": {"deviceClassName": "gpu", "count": count}}
        spec = {"spec": {"devices": {"requests": [request]}}}
        dump.add(objects.make(RESOURCE_API, "ResourceClaimTemplate", f"gpus-{count}", "default", spec=spec))
    for index in range(size // 10):
        job = dump.controller(f"train-{index}")
        for _ in range(10):
            dump.pod(job, resourceClaims=[{"name": "gpus", "resourceClaimTemplateName": f"gpus-{4 << index % 2}"}])


def _holders(dump: Dump, size: int, kind: crds.BatchKind, spec: Object) -> None:
    fill(dump, dump.nodes(5 * size))
    dump.add(objects.make("v1", "PodTemplate", "worker", "default", template={"spec": objects.pod_spec("4")}))
    for index in range(size):
        holder = dump.add(objects.make(kind.api_version, kind.kind, f"batch-{index}", "default", spec=spec))
        holder["metadata"]["creationTimestamp"] = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@shape("ProvisioningRequests of 8 pods, beside five times as many full nodes", 400, GROWS)
def requests(dump: Dump, size: int) -> None:
    dump.flags += REQUESTS.flags
    _holders(dump, size, crds.REQUEST, request_spec({"worker": 8}, ATOMIC, {}))


@shape("CapacityBuffers of 8 pods, beside five times as many full nodes", 400, GROWS)
def buffers(dump: Dump, size: int) -> None:
    dump.flags += BUFFERS.flags
    _holders(dump, size, crds.BUFFER, {"podTemplateRef": {"name": "worker"}, "replicas": 8})


@shape("gangs of 8 pods, beside five times as many full nodes", 400, GROWS)
def gangs(dump: Dump, size: int) -> None:
    fill(dump, dump.nodes(5 * size))
    kind = crds.VOLCANO_GROUP
    for index in range(size):
        dump.add(objects.make(kind.api_version, kind.kind, f"gang-{index}", "default", spec={"minMember": 8}))
        job = dump.controller(f"gang-{index}")
        for _ in range(8):
            dump.pod(job, notes={"scheduling.k8s.io/group-name": f"gang-{index}"}, cpu="4")


@shape("groups with a window and a scheduled minimum each", 1000, GROWS)
def schedules(dump: Dump, size: int) -> None:
    for index in range(size):
        notes = {
            "plimsoll.io/no-scale-down": f"Mon-Fri 08:{index % 60:02}-18:00 Europe/Berlin",
            "plimsoll.io/min-size-schedule": "Mon-Sun 00:00-24:00 America/New_York=2",
        }
        dump.node(dump.group(f"shift-{index}", notes=notes))


def run(program: str, each: Shape, size: int, directory: Path) -> tuple[float, float]:
    """The median CPU time in seconds, and the peak memory in MiB."""
    dump = Dump()
    each.build(dump, size)
    dump.write(file := directory / "dump.json")
    # A child of this process would count this one's memory as its own peak.
    command = ["/usr/bin/time", "-f", "%M", "bash", "-c", 'TIMEFORMAT="%3U %3S"; time "$@"', "-", program, "plan"]
    runs = []
    for _ in range(RUNS):
        done = subprocess.run([*command, "-f", file, *dump.flags], capture_output=True, text=True, check=False)
        if done.returncode != 0 or not re.search(each.shows, done.stdout):
            raise RuntimeError(
                f"{each.title}: the plan does not show {each.shows!r}\n{done.stdout[-2000:]}{done.stderr}"
            )
        user, system, kib = map(float, done.stderr.split()[-3:])
        runs.append((user + system, kib / 1024))
    return sorted(runs)[RUNS // 2]


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as directory:
        for each in SHAPES.values():
            small, _ = run(BINARY, each, each.size // 10, Path(directory))
            large, peak = run(BINARY, each, each.size, Path(directory))
            title = f"{each.size:,} {each.title}"
            yield Figure(f"{title}: {large:.2f} s of CPU, over that of a tenth", "times", large / small, at_most=15)
            yield Figure(f"{title}: peak memory", "MiB", peak, at_most=300)
