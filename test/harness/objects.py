"""Builders for the Kubernetes objects that tests create."""

from typing import Any

from harness.api import Object, timestamp

ZONE = "topology.kubernetes.io/zone"
HOSTNAME = "kubernetes.io/hostname"
ARCH = "kubernetes.io/arch"
OS = "kubernetes.io/os"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def make(api_version: str, kind: str, name: str, namespace: str | None = None, **fields: Any) -> Object:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {}) | fields.pop("metadata", {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def container(requests: Object | None = None, name: str = "main", **fields: Any) -> Object:
    # The server insists on a limit for an extended resource.
    limits = {resource: amount for resource, amount in (requests or {}).items() if "/" in resource}
    return {"name": name, "image": "app", "resources": {"requests": requests or {}, "limits": limits}, **fields}


def pod_spec(cpu: str = "1", memory: str = "64Mi", extra: Object | None = None, **fields: Any) -> Object:
    return {"containers": [container({"cpu": cpu, "memory": memory} | (extra or {}))], **fields}


def pod(name: str, namespace: str, spec: Object, **metadata: Any) -> Object:
    return make("v1", "Pod", name, namespace, metadata=metadata, spec=spec)


def workload(
    kind: str, name: str, namespace: str, spec: Object, annotations: Object | None = None, **fields: Any
) -> Object:
    template = {"metadata": {"labels": {"app": name}, "annotations": annotations or {}}, "spec": spec}
    return make("apps/v1", kind, name, namespace, spec={"selector": app(name), "template": template, **fields})


def app(name: str) -> Object:
    return {"matchLabels": {"app": name}}


def node_terms(key: str, *values: str) -> Object:
    return {"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": list(values)}]}]}


def one_per(key: str, name: str) -> Object:
    return {"podAntiAffinity": {REQUIRED: [{"labelSelector": app(name), "topologyKey": key}]}}


def spread(key: str, name: str, **fields: Any) -> list[Object]:
    return [
        {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": app(name), **fields}
    ]


def budget(name: str, namespace: str, selects: str, **spec: Any) -> Object:
    return make("policy/v1", "PodDisruptionBudget", name, namespace, spec={"selector": app(selects), **spec})


def ready_condition(status: str) -> list[Object]:
    return [{"type": "Ready", "status": status, "lastTransitionTime": timestamp()}]


def node(name: str, resources: Object, labels: Object | None = None, **spec: Any) -> Object:
    status = {"capacity": resources, "allocatable": resources, "conditions": ready_condition("True")}
    return make("v1", "Node", name, metadata={"labels": {HOSTNAME: name} | (labels or {})}, spec=spec, status=status)


def csi_node(name: str, driver: str, limit: int | None) -> Object:
    entry = {"name": driver, "nodeID": name, "allocatable": None if limit is None else {"count": limit}}
    return make("storage.k8s.io/v1", "CSINode", name, spec={"drivers": [entry]})


def storage_class(name: str, provisioner: str, mode: str = "WaitForFirstConsumer", **fields: Any) -> Object:
    return make("storage.k8s.io/v1", "StorageClass", name, provisioner=provisioner, volumeBindingMode=mode, **fields)


def claim(name: str, namespace: str, class_name: str, size: str = "1Gi", **spec: Any) -> Object:
    terms = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": class_name,
        "resources": {"requests": {"storage": size}},
    }
    bound = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}} if "volumeName" in spec else {}
    return make("v1", "PersistentVolumeClaim", name, namespace, metadata=bound, spec=terms | spec)


def volume(name: str, class_name: str, driver: str, size: str = "1Gi", **spec: Any) -> Object:
    terms = {"accessModes": ["ReadWriteOnce"], "storageClassName": class_name, "capacity": {"storage": size}}
    return make("v1", "PersistentVolume", name, spec=terms | {"csi": {"driver": driver, "volumeHandle": name}} | spec)


def mounts(*claims: str) -> list[Object]:
    return [{"name": f"v{i}", "persistentVolumeClaim": {"claimName": name}} for i, name in enumerate(claims)]
