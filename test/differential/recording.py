"""Builds a seeded cluster on a real API server, and records which nodes the real scheduler finds feasible."""

import contextlib
import json
import random
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from differential import claims
from differential.devices import RESOURCE_API
from differential.pods import GPU, RACK, TAINT_KEYS, ZONES, PodMaker
from differential.volumes import VolumeMaker
from harness import objects
from harness.api import Api, Object, collection, name_of, wait_for
from harness.control_plane import ControlPlane
from harness.processes import Process

NAMESPACES = {"red-1": {"team": "red"}, "red-2": {"team": "red"}, "blue": {"team": "blue"}}
_STORAGE = ("StorageClass", "CSIDriver", "CSIStorageCapacity", "CSINode", "VolumeAttachment")
KINDS = [("v1", kind) for kind in ("Pod", "Node", "PersistentVolume", "PersistentVolumeClaim")]
KINDS += [("storage.k8s.io/v1", kind) for kind in _STORAGE]
KINDS += [(RESOURCE_API, kind) for kind in ("DeviceClass", "ResourceSlice", "ResourceClaim", "ResourceClaimTemplate")]

# What Kubernetes 1.36 has on by default, and DeviceTaintRules.
_GATES = "DeviceTaints PartitionableDevices ConsumableCapacity ExtendedResource DeviceBindingConditions"
GATES_FLAG = "--feature-gates=" + ",".join(f"DRA{gate}=true" for gate in _GATES.split())
ALPHA_API = f"{RESOURCE_API}alpha3"


@dataclass
class Recording:
    objects: list[Object]
    feasible: dict[str, list[str] | None]  # By namespace/name. None if the attempt ended in an error.


class _Extender(BaseHTTPRequestHandler):
    """Is shown the nodes that passed every filter, and turns them all down so that the cluster never changes."""

    seen: dict[str, list[str]]

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        metadata = request["Pod"]["metadata"]
        self.seen[f"{metadata['namespace']}/{metadata['name']}"] = sorted(request["NodeNames"])
        with contextlib.suppress(ConnectionError):  # The scheduler is stopped in the middle of its retries.
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"NodeNames": []}')

    def log_message(self, format: str, *args: object) -> None:
        pass


def _prepare(api: Api) -> None:
    admin = {"labels": {"resource.kubernetes.io/admin-access": "true"}}
    api.create(objects.make("v1", "Namespace", claims.NAMESPACE, metadata=admin))
    for name, labels in NAMESPACES.items():
        api.create(objects.make("v1", "Namespace", name, metadata={"labels": labels}))
    overhead = {"podFixed": {"cpu": "600m", "memory": "512Mi"}}
    api.create(objects.make("node.k8s.io/v1", "RuntimeClass", "heavy", handler="heavy", overhead=overhead))


def _node(rng: random.Random, name: str) -> Object:
    labels = {objects.ZONE: rng.choice(ZONES), RACK: rng.choice("1234"), "disk": rng.choice(("ssd", "ssd", "hdd", ""))}
    labels["generation"] = rng.choice(("1", "2", "3", "4", "new"))
    labels = {key: value for key, value in labels.items() if rng.random() < 0.9}
    resources = {"cpu": rng.choice(("3900m", "6", "8")), "memory": rng.choice(("6Gi", "8G", "16Gi"))}
    resources |= {"pods": rng.choice(("5", "110", "110", "110")), "ephemeral-storage": rng.choice(("5Gi", "20G"))}
    resources |= {GPU: "3"} if rng.random() < 0.5 else {}
    effects = ("NoSchedule", "NoExecute", "PreferNoSchedule")
    taints = [
        {"key": key, "value": rng.choice("xy"), "effect": rng.choice(effects)}
        for key in TAINT_KEYS
        if rng.random() < 0.17
    ]
    return objects.node(name, resources, labels, taints=taints, unschedulable=rng.random() < 0.08)


def _resident_status(rng: random.Random) -> Object:
    """Some pods have finished, and some are being resized."""
    if (roll := rng.random()) < 0.06:
        return {"phase": "Succeeded"}
    if roll > 0.25:
        return {"phase": "Running"}
    granted = [{"cpu": rng.choice(("10m", "1500m")), "memory": rng.choice(("1Mi", "2Gi"))} for _ in range(2)]
    status = {"name": "main", "image": "app", "imageID": "", "ready": True, "restartCount": 0}
    resized = status | {"resources": {"requests": granted[0]}, "allocatedResources": granted[1]}
    pending = {"type": "PodResizePending", "status": "True", "reason": rng.choice(("Infeasible", "Deferred"))}
    return {"phase": "Running", "containerStatuses": [resized], "conditions": [pending]}


def populate(api: Api, seed: int, probes: int) -> None:
    rng = random.Random(seed)
    names = [f"node-{i}" for i in range(rng.randint(12, 18))]
    nodes = [_node(rng, name) for name in names]
    pod_maker, volume_maker = PodMaker(rng, list(NAMESPACES), names), VolumeMaker(rng, names)

    def pod(name: str, spec: Object, node: str | None = None) -> Object:
        namespace = rng.choices(list(NAMESPACES), (4, 1, 2))[0]
        spec |= {"nodeName": node, "volumes": volume_maker.volumes(namespace, resident=node is not None)}
        return objects.pod(name, namespace, spec, labels=pod_maker.labels())

    residents = [pod(f"resident-{i}", pod_maker.resident(), rng.choice(names)) for i in range(4 * len(names))]
    residents = [resident | {"status": _resident_status(rng)} for resident in residents]
    pending = [pod(f"probe-{i}", pod_maker.probe()) for i in range(probes)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(api.create, nodes + volume_maker.made + residents + pending))
    for resident in rng.sample(residents, len(residents) // 6):
        api.delete(resident, grace=3600)


def _verdict(pod: Object) -> str | None:
    reasons = (condition.get("reason") for condition in pod["status"].get("conditions", []))
    return next((reason for reason in reasons if reason in ("Unschedulable", "SchedulerError")), None)


class Recorder:
    def __init__(self, plane: ControlPlane, gated: bool) -> None:
        self.plane = plane
        self._flags = [GATES_FLAG] if gated else []
        self._kinds = KINDS + ([(ALPHA_API, "DeviceTaintRule")] if gated else [])

    def record(self) -> Recording:
        """The cluster stays as it is until clear() is called."""
        seen = self._run_scheduler()
        everything = [item for kind in (*self._kinds, ("v1", "Namespace")) for item in self.plane.api.list(*kind)]
        probes = {
            f"{item['metadata']['namespace']}/{name_of(item)}": item
            for item in everything
            if item["kind"] == "Pod" and name_of(item).startswith("probe-")
        }
        feasible = {key: seen.get(key, []) if _verdict(pod) == "Unschedulable" else None for key, pod in probes.items()}
        return Recording(everything, feasible)

    def _wait_until_all_tried(self, scheduler: Process) -> None:
        """Polls one pod at a time, since a list of all costs more than the scheduler's own work."""
        api = self.plane.api

        def is_tried(pod: Object) -> bool:
            scheduler.require_running()
            return _verdict(api.refresh(pod)) is not None

        while untried := [pod for pod in api.list("v1", "Pod", fieldSelector="spec.nodeName=") if not _verdict(pod)]:
            wait_for(f"the scheduler to try {name_of(untried[-1])}", partial(is_tried, untried[-1]), timeout=180)

    def _run_scheduler(self) -> dict[str, list[str]]:
        seen: dict[str, list[str]] = {}
        with ThreadingHTTPServer(("127.0.0.1", 0), type("Extender", (_Extender,), {"seen": seen})) as server:
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            address = f"http://127.0.0.1:{server.server_port}"
            # Started last, so that its caches are complete before it tries the first pod.
            scheduler = self.plane.start_scheduler(
                flags=self._flags,
                percentageOfNodesToScore=100,
                extenders=[{"urlPrefix": address, "filterVerb": "filter", "nodeCacheCapable": True}],
                profiles=[{"plugins": {"postFilter": {"disabled": [{"name": "*"}]}}}],  # No preemption.
                # A pod that met an error would otherwise be tried again each second.
                podInitialBackoffSeconds=600,
                podMaxBackoffSeconds=600,
            )
            try:
                self._wait_until_all_tried(scheduler)
            finally:
                self.plane.stop("kube-scheduler")
                server.shutdown()
        return seen

    def clear(self) -> None:
        api = self.plane.api
        for api_version, kind in self._kinds:
            for namespace in {item["metadata"].get("namespace") for item in api.list(api_version, kind)}:
                api.request("DELETE", collection(api_version, kind, namespace), {"gracePeriodSeconds": 0})


@contextlib.contextmanager
def recorder(gated: bool) -> Iterator[Recorder]:
    """On a control plane of its own."""
    flags = (GATES_FLAG, f"--runtime-config={ALPHA_API}=true") if gated else ()
    with contextlib.closing(ControlPlane(scheduling=False, api_flags=flags)) as plane:
        _prepare(plane.api)
        yield Recorder(plane, gated)
