"""Builds a dump of a cluster for `plimsoll plan -f`, with its objects as a server would have stored them."""

import json
from pathlib import Path
from typing import Any

from harness import objects
from harness.api import Object
from harness.world import CAPACITY

API = "cluster.x-k8s.io/v1beta2"
LONG_AGO = "2026-01-01T00:00:00Z"


class Dump:
    def __init__(self) -> None:
        self.items: list[Object] = []
        self.flags: list[str] = []
        self._groups: dict[str, tuple[Object, Object, Object]] = {}  # With its nodes' labels and resources.

    def add(self, item: Object) -> Object:
        item["metadata"] |= {"uid": f"uid-{len(self.items)}", "creationTimestamp": LONG_AGO}
        self.items.append(item)
        return item

    def group(
        self, name: str, cpus: int = 16, most: int = 10_000, labels: Object | None = None, notes: Object | None = None
    ) -> str:
        """Groups take turns over three zones."""
        labels = {objects.ZONE: f"zone-{len(self._groups) % 3}"} | (labels or {})
        annotations = {
            "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size": "0",
            "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size": str(most),
            CAPACITY + "cpu": str(cpus),
            CAPACITY + "memory": f"{4 * cpus}Gi",
            CAPACITY + "labels": ",".join(f"{key}={value}" for key, value in labels.items()),
        }
        spec = {"replicas": 0, "selector": {"matchLabels": {"group": name}}}
        metadata = {"annotations": annotations | (notes or {})}
        group = self.add(objects.make(API, "MachineSet", name, "default", metadata=metadata, spec=spec))
        self._groups[name] = group, labels, {"cpu": str(cpus), "memory": f"{4 * cpus}Gi", "pods": "110"}
        return name

    def node(self, group_name: str) -> str:
        group, labels, resources = self._groups[group_name]
        group["spec"]["replicas"] += 1
        name = f"{group_name}-{group['spec']['replicas']}"
        metadata = {"labels": {"group": group_name}, "ownerReferences": owner(group)}
        spec, status = {"providerID": f"test:///{name}"}, {"nodeRef": {"name": name}, "phase": "Running"}
        self.add(objects.make(API, "Machine", name, "default", metadata=metadata, spec=spec, status=status))
        self.add(objects.node(name, resources, labels, **spec))
        return name

    def nodes(self, count: int) -> list[str]:
        """In three groups, which are made for them."""
        groups = [self.group(f"pool-{index}") for index in range(3)]
        return [self.node(groups[index % 3]) for index in range(count)]

    def controller(self, name: str, namespace: str = "default", kind: str = "ReplicaSet") -> Object:
        """One that is itself controlled, so that only the pods in the dump count."""
        parent = [{"apiVersion": "apps/v1", "kind": "Deployment", "name": name, "uid": "gone", "controller": True}]
        metadata = {"ownerReferences": parent}
        return self.add(objects.make("apps/v1", kind, name, namespace, metadata=metadata, spec={"replicas": 2}))

    def pod(
        self, of: Object, node: str = "", labels: Object | None = None, notes: Object | None = None, **spec: Any
    ) -> Object:
        """Without a node it is unschedulable."""
        app, namespace = of["metadata"]["name"], of["metadata"]["namespace"]
        pod = objects.pod(
            f"{app}-{len(self.items)}",
            namespace,
            objects.pod_spec(**spec) | ({"nodeName": node} if node else {}),
            labels={"app": app} | (labels or {}),
            annotations=notes or {},
            ownerReferences=owner(of),
        )
        refused = {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}
        running = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        return self.add(pod | {"status": running if node else refused})

    def write(self, path: Path) -> None:
        path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": self.items}))


def owner(item: Object) -> list[Object]:
    reference = {"apiVersion": item["apiVersion"], "kind": item["kind"], "name": item["metadata"]["name"]}
    return [reference | {"uid": item["metadata"]["uid"], "controller": True}]
