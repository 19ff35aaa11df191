"""Builds one seeded cluster on a real API server, and records which nodes the real scheduler finds feasible."""

import contextlib
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from differential.pods import GPU, RACK, TAINT_KEYS, ZONES, PodMaker
from differential.volumes import VolumeMaker
from harness import objects
from harness.api import Api, Object, collection, name_of, wait_for
from harness.control_plane import ControlPlane

NAMESPACES = {"red-1": {"team": "red"}, "red-2": {"team": "red"}, "blue": {"team": "blue"}}
_STORAGE = ("StorageClass", "CSIDriver", "CSIStorageCapacity", "CSINode", "VolumeAttachment")
KINDS = [("v1", kind) for kind in ("Pod", "Node", "PersistentVolume", "PersistentVolumeClaim")]
KINDS += [("storage.k8s.io/v1", kind) for kind in _STORAGE]


@dataclass
class Recording:
    objects: list[Object]
    feasible: dict[str, list[str]]  # By namespace/name.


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


def prepare(api: Api) -> None:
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


def _populate(api: Api, seed: int, probes: int) -> None:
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


def _all_tried(api: Api) -> bool:
    pending = api.list("v1", "Pod", fieldSelector="spec.nodeName=")
    return all(any(c.get("reason") == "Unschedulable" for c in pod["status"].get("conditions", [])) for pod in pending)


def record(plane: ControlPlane, seed: int, probes: int) -> Recording:
    """The cluster stays as it is until clear() is called."""
    api = plane.api
    _populate(api, seed, probes)
    seen: dict[str, list[str]] = {}
    with ThreadingHTTPServer(("127.0.0.1", 0), type("Extender", (_Extender,), {"seen": seen})) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        extender = {
            "urlPrefix": f"http://127.0.0.1:{server.server_port}",
            "filterVerb": "filter",
            "nodeCacheCapable": True,
        }
        no_preemption = {"plugins": {"postFilter": {"disabled": [{"name": "*"}]}}}
        # Started last, so that its caches are complete before it tries the first pod.
        plane.start_scheduler(percentageOfNodesToScore=100, extenders=[extender], profiles=[no_preemption])
        try:
            wait_for("the scheduler to try every pod", lambda: _all_tried(api), timeout=180)
        finally:
            plane.stop("kube-scheduler")
            server.shutdown()
    everything = [item for kind in (*KINDS, ("v1", "Namespace")) for item in api.list(*kind)]
    keys = [
        f"{item['metadata']['namespace']}/{name_of(item)}" for item in everything if name_of(item).startswith("probe-")
    ]
    return Recording(everything, {key: seen.get(key, []) for key in keys})


def clear(api: Api) -> None:
    for api_version, kind in KINDS:
        for namespace in {item["metadata"].get("namespace") for item in api.list(api_version, kind)}:
            api.request("DELETE", collection(api_version, kind, namespace), {"gracePeriodSeconds": 0})
