"""Short builders for the sets. Nothing here states a namespace; the trial adds its own."""

from dataclasses import dataclass, field
from typing import Any

from harness import objects
from harness.api import Object
from standin.hardware import DISK_DRIVER, Hardware
from standin.kubelet import SLOW_TO_STOP

# Requests by how many such pods fill a node of 4 CPUs. A template promises 4 and a real node offers 3.9, and these
# give the same count on both.
WHOLE, HALF, THIRD, QUARTER = "3", "1500m", "1200m", "900m"


@dataclass(frozen=True)
class Group:
    """A MachineDeployment. Among a set's files it is a manifest, which without replicas leaves them as they are."""

    name: str = "workers"
    replicas: int | None = 0
    maximum: int = 10
    hardware: Hardware = field(default_factory=Hardware)
    zone: str | None = None
    annotations: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class WhatIf:
    name: str
    files: list[Object | Group]
    # What the real cluster must come to: each group's target, the pods left pending, and those refused by admission.
    nodes: dict[str, int]
    pending: int = 0
    refused: int = 0
    # What is there before the files. It must buy nothing by itself, unless the daemon starts late.
    groups: list[Group] = field(default_factory=lambda: [Group()])
    live: list[Object] = field(default_factory=list)
    flags: tuple[str, ...] = ()
    daemon_starts_late: bool = False  # After the files have been applied.
    quick: bool = False  # Runs by default.
    # What the plan does not predict. It must then fall short by just this much, and say these words.
    uncounted_nodes: int = 0
    uncounted_pending: int = 0
    caveat: str = ""


def spec(cpu: str | None, extra: Object | None = None, image: str = "app", **fields: Any) -> Object:
    """With no grace period, a deleted pod frees its room at once."""
    requests = ({"cpu": cpu, "memory": "64Mi"} if cpu else {}) | (extra or {})
    return {"containers": [objects.container(requests, image=image)], "terminationGracePeriodSeconds": 0, **fields}


def limited(cpu: str, limit: str) -> Object:
    pod_spec = spec(cpu)
    pod_spec["containers"][0]["resources"]["limits"]["cpu"] = limit
    return pod_spec


def _template(name: str, pod_spec: Object) -> Object:
    slow = {"annotations": {SLOW_TO_STOP: ""}} if pod_spec["terminationGracePeriodSeconds"] else {}
    return {"metadata": {"labels": {"app": name}} | slow, "spec": pod_spec}


def _workload(kind: str, name: str, pod_spec: Object, **fields: Any) -> Object:
    stated = {key: value for key, value in fields.items() if value is not None}
    terms = {"selector": objects.app(name), "template": _template(name, pod_spec), **stated}
    return objects.make("apps/v1", kind, name, spec=terms)


def deployment(name: str, replicas: int | None, pod_spec: Object, strategy: Object | None = None) -> Object:
    return _workload("Deployment", name, pod_spec, replicas=replicas, strategy=strategy)


def rolling(surge: int | str, unavailable: int | str) -> Object:
    return {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}


def stateful_set(name: str, replicas: int, pod_spec: Object, *, parallel: bool = False, **fields: Any) -> Object:
    policy = "Parallel" if parallel else None
    return _workload("StatefulSet", name, pod_spec, replicas=replicas, podManagementPolicy=policy, **fields)


def daemon_set(name: str, cpu: str, **fields: Any) -> Object:
    """It tolerates start-up taints, as agents do, and so is on a new node before any other pod."""
    return _workload("DaemonSet", name, spec(cpu, tolerations=[{"operator": "Exists"}], **fields))


def replication_controller(name: str, replicas: int, pod_spec: Object) -> Object:
    terms = {"replicas": replicas, "template": _template(name, pod_spec)}
    return objects.make("v1", "ReplicationController", name, spec=terms)


def job(name: str, pod_spec: Object, **fields: Any) -> Object:
    template = _template(name, pod_spec | {"restartPolicy": "Never"})
    return objects.make("batch/v1", "Job", name, spec={"template": template, **fields})


def cron_job(name: str, each_minute: Object, **fields: Any) -> Object:
    terms = {"schedule": "* * * * *", "concurrencyPolicy": "Forbid", "jobTemplate": {"spec": each_minute["spec"]}}
    return objects.make("batch/v1", "CronJob", name, spec=terms | fields)


def pod(name: str, pod_spec: Object) -> Object:
    return objects.make("v1", "Pod", name, **_template(name, pod_spec))


def autoscaler(target: str, least: int, most: int) -> Object:
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": target}
    terms = {"scaleTargetRef": reference, "minReplicas": least, "maxReplicas": most}
    return objects.make("autoscaling/v2", "HorizontalPodAutoscaler", target, spec=terms)


def limit_range(kind: str = "Container", **limits: Object) -> Object:
    return objects.make("v1", "LimitRange", "limits", spec={"limits": [{"type": kind, **limits}]})


def quota(hard: Object, **fields: Any) -> Object:
    return objects.make("v1", "ResourceQuota", "quota", spec={"hard": hard, **fields})


def runtime_class(name: str, **fields: Any) -> Object:
    return objects.make("node.k8s.io/v1", "RuntimeClass", name, handler=name, **fields)


def priority_class(name: str, value: int, **fields: Any) -> Object:
    return objects.make("scheduling.k8s.io/v1", "PriorityClass", name, value=value, **fields)


def disks(name: str, *, default: bool = False) -> Object:
    annotations = {"storageclass.kubernetes.io/is-default-class": "true"} if default else {}
    return objects.storage_class(name, DISK_DRIVER, metadata={"annotations": annotations})


def claim(name: str, class_name: str | None) -> Object:
    terms: Object = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    named = {"storageClassName": class_name} if class_name else {}
    return objects.make("v1", "PersistentVolumeClaim", name, spec=terms | named)
