"""Nodes of 16 CPUs and 64 GiB in 30 MachineSets over three zones, each with 30 pods from 500 workloads."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from bench.cloner import NODE, SERIAL, Cloner, node_name
from harness import objects
from harness.api import Object, name_of, wait_for
from harness.world import CAPACITY, World
from standin.boot import node_for, provider_id
from standin.hardware import Hardware

GROUPS = 30
WORKLOADS = 500
PODS_PER_NODE = 30
HARDWARE = Hardware(cpus=16, memory_mib=65536, reserved_millicores=0, reserved_mib=0)


def _owner(item: Object) -> list[Object]:
    reference = {"apiVersion": item["apiVersion"], "kind": item["kind"], "name": name_of(item)}
    return [reference | {"uid": item["metadata"]["uid"], "controller": True}]


def _spec(cpu: str, **fields: Any) -> Object:
    """With variables, probes and a volume, a pod is about 4 KB of JSON."""
    probe = {"httpGet": {"path": "/healthz", "port": 8080}}
    container = objects.container(
        {"cpu": cpu, "memory": "1Gi"},
        env=[{"name": f"SETTING_{i}", "value": f"value-of-setting-{i}"} for i in range(12)],
        livenessProbe=probe,
        readinessProbe=probe,
        volumeMounts=[{"name": "config", "mountPath": "/etc/app"}],
    )
    return {"containers": [container], "volumes": [{"name": "config", "configMap": {"name": "config"}}], **fields}


class BigCluster:
    def __init__(self, world: World, groups: int = GROUPS) -> None:
        self.world = world
        self.cloner = Cloner(world.plane)
        self.nodes: list[Object] = []
        self._groups = [self._add_group(index) for index in range(groups)]
        self._workloads: list[int] = []

    def _add_group(self, index: int) -> Object:
        zone = f"zone-{index % 3}"
        hints = {CAPACITY + "labels": f"{objects.ZONE}={zone}"}
        name = f"group-{index}"
        return self.world.group(
            name, HARDWARE, kind="MachineSet", bounds=(0, 1000), annotations=hints, failureDomain=zone
        )

    def model(self, app: str, cpu: str, labels: Object | None = None, **fields: Any) -> int:
        """A pod of a ReplicaSet, for the cloner. Without a node it is unschedulable."""
        namespace = self.world.namespace
        spec = _spec(cpu, **fields)
        owner = self.world.api.create(objects.workload("ReplicaSet", app, namespace, _spec(cpu), replicas=300))
        labels = {"app": app} | (labels or {})
        pod = objects.pod(f"{app}-{SERIAL}", namespace, spec, labels=labels, ownerReferences=_owner(owner))
        refused = {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}
        return self.cloner.add_model(pod | {"status": {"phase": "Running"} if "nodeName" in fields else refused})

    def _add_machine(self, index: int) -> Object:
        group, name = self._groups[index % len(self._groups)], node_name(index)
        template = group["spec"]["template"]
        metadata = {"labels": template["metadata"]["labels"], "ownerReferences": _owner(group)}
        spec = template["spec"] | {"providerID": provider_id(name)}
        status = {"nodeRef": {"name": name}, "phase": "Running"}
        api, namespace = self.world.api, self.world.namespace
        api.create(
            objects.make(group["apiVersion"], "Machine", name, namespace, metadata=metadata, spec=spec, status=status)
        )
        return api.create(node_for(name, HARDWARE, spec, {}))

    def grow_to(self, nodes: int, workloads: int = WORKLOADS) -> None:
        while len(self._workloads) < workloads:
            self._workloads.append(self.model(f"app-{len(self._workloads)}", "500m", nodeName=NODE))
        first = len(self.nodes)
        with ThreadPoolExecutor(4) as pool:
            self.nodes += pool.map(self._add_machine, range(first, nodes))
        serials = range(first * PODS_PER_NODE, nodes * PODS_PER_NODE)
        self.cloner.create((self._workloads[i % workloads], i, i // PODS_PER_NODE) for i in serials)
        self.reset()

    def reset(self) -> None:
        """Takes back what has been ordered."""
        for index, group in enumerate(self._groups):
            count = len(self.nodes[index :: len(self._groups)])
            self.world.api.patch(group, {"spec": {"replicas": count}})
            self.world.api.set_status(group, {"replicas": count})

    def ordered(self) -> int:
        groups = self.world.api.list(self._groups[0]["apiVersion"], "MachineSet")
        return int(sum(group["spec"]["replicas"] for group in groups)) - len(self.nodes)

    def wait_for_cache(self) -> None:
        """Returns once the API server's cache of pods has caught up with etcd."""
        marker = self.world.pod("marker")
        path = f"/api/v1/namespaces/{self.world.namespace}/pods/marker?resourceVersion=0"
        wait_for("the API server's cache", lambda: self.world.api.get(path), timeout=600)
        self.world.api.delete(marker)
        wait_for("the API server's cache", lambda: not self.world.api.get(path))

    @contextlib.contextmanager
    def pending(self, models: list[int], each: int) -> Iterator[None]:
        copies = [(model, serial, 0) for serial in range(each) for model in models]
        self.cloner.create(copies)
        self.wait_for_cache()
        try:
            yield
        finally:
            self.cloner.delete(copies)
            self.reset()
