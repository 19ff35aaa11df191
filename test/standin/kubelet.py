"""Runs bound pods, finishes their deletion, and provisions their volumes."""

from harness.api import Api, Object, name_of, timestamp
from harness.objects import node_terms, volume
from standin.hardware import DISK_DRIVER, DRIVER_ZONE

# A pod with this annotation does not stop until the annotation is removed.
SLOW_TO_STOP = "standin.example.com/slow-to-stop"

# No pod starts on a node that has this one.
SLOW_TO_START = "standin.example.com/slow-to-start"


def is_ready(node: Object) -> bool:
    return any(c["type"] == "Ready" and c["status"] == "True" for c in node["status"].get("conditions", []))


def is_workload(pod: Object) -> bool:
    return all(owner["kind"] != "DaemonSet" for owner in pod["metadata"].get("ownerReferences", []))


def run_pods(api: Api, pods: list[Object], nodes: dict[str, Object], *, may_start: bool) -> None:
    for pod in pods:
        name = pod["spec"].get("nodeName")
        annotations = pod["metadata"].get("annotations", {})
        if name not in nodes or not is_ready(nodes[name]):
            continue
        if "deletionTimestamp" in pod["metadata"]:
            if SLOW_TO_STOP not in annotations:
                api.delete(pod)
        elif (
            pod["status"]["phase"] == "Pending"
            and may_start
            and SLOW_TO_START not in nodes[name]["metadata"].get("annotations", {})
        ):
            now = timestamp()
            conditions = [
                {"type": kind, "status": "True", "lastTransitionTime": now} for kind in ("PodScheduled", "Ready")
            ]
            api.set_status(pod, {"phase": "Running", "conditions": conditions})


def provision_volumes(api: Api, nodes: dict[str, Object]) -> None:
    for claim in api.list("v1", "PersistentVolumeClaim"):
        node = nodes.get(claim["metadata"].get("annotations", {}).get("volume.kubernetes.io/selected-node"))
        if not node or claim["spec"].get("volumeName"):
            continue
        name = f"volume-{claim['metadata']['uid']}"
        zone = node["metadata"]["labels"].get(DRIVER_ZONE)
        reference = {
            "namespace": claim["metadata"]["namespace"],
            "name": name_of(claim),
            "uid": claim["metadata"]["uid"],
        }
        affinity = {"required": node_terms(DRIVER_ZONE, zone)} if zone else None
        if not api.get(f"/api/v1/persistentvolumes/{name}"):
            api.create(
                volume(name, claim["spec"]["storageClassName"], DISK_DRIVER, claimRef=reference, nodeAffinity=affinity)
            )
        bound = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
        api.patch(claim, {"metadata": bound, "spec": {"volumeName": name}})
