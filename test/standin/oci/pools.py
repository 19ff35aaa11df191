"""Instance pools and node pools. A write only starts work, which then takes a few steps."""

import itertools
from dataclasses import dataclass, field
from datetime import UTC, datetime

from harness.api import Api, Object
from standin.boot import NOT_READY, node_for, set_ready
from standin.hardware import Hardware
from standin.kubelet import is_workload
from standin.machines import Removed

COMPARTMENT = "ocid1.compartment.oc1..test"
CLUSTER = "ocid1.cluster.oc1.phx.test"
NO_CAPACITY = {"code": "InternalError", "message": "Out of host capacity."}
_serial = itertools.count(1)


@dataclass
class Instance:
    name: str
    address: str
    stage: int = 0  # 0 provisioning, 1 running, 2 joined, 3 ready.
    chosen: bool = False
    leaving: bool = False

    @property
    def ocid(self) -> str:
        return f"ocid1.instance.oc1.phx.{self.name}"


@dataclass
class Pool:
    name: str
    kind: str  # "instancepool" or "nodepool".
    shape: str
    shape_config: Object | None
    hardware: Hardware
    fields: Object = field(default_factory=dict)  # Added to the pool's JSON.
    has_capacity: bool = True
    sets_provider_id: bool = True
    size: int = 0
    sizes: list[int] = field(default_factory=list)  # Each size that it has been given.
    instances: list[Instance] = field(default_factory=list)
    removed: list[Removed] = field(default_factory=list)
    work_requests: list[Object] = field(default_factory=list)
    unlaunched: int = 0

    @property
    def ocid(self) -> str:
        return f"ocid1.{self.kind}.oc1.phx.{self.name}"

    @property
    def etag(self) -> str:
        return f"etag-{len(self.sizes)}"

    def resize(self, size: int) -> None:
        operation = "LaunchInstancesInPool" if size > self.size else "TerminateInstancesInPool"
        request = {
            "id": f"ocid1.workrequest.oc1.phx.{next(_serial)}",
            "operationType": operation,
            "status": "IN_PROGRESS",
        }
        self.work_requests.append(request | {"timeAccepted": datetime.now(UTC).isoformat(), "timeStarted": None})
        self.size = size
        self.sizes.append(size)

    def step(self, api: Api) -> None:
        for instance in list(self.instances):
            self._advance(api, instance)
        staying = [instance for instance in self.instances if not instance.chosen and not instance.leaving]
        # Lowering the size names no instance, and takes the oldest.
        for instance in staying[: max(0, len(staying) - self.size)]:
            instance.leaving = True
        missing = max(0, self.size - len(staying))
        self.unlaunched = 0 if self.has_capacity else missing
        for serial in itertools.islice(_serial, missing - self.unlaunched):
            self.instances.append(Instance(f"{self.name}-{serial}", f"10.0.0.{serial}"))
        for request in self.work_requests:
            if request["status"] == "IN_PROGRESS":
                request["status"] = "FAILED" if self.unlaunched else "SUCCEEDED"

    def _advance(self, api: Api, instance: Instance) -> None:
        if instance.leaving:
            pods = api.list("v1", "Pod", fieldSelector=f"spec.nodeName={instance.name}")
            names = tuple(pod["metadata"]["name"] for pod in pods if is_workload(pod))
            self.removed.append(Removed(instance.name, instance.chosen, names))
            api.delete(node_for(instance.name, self.hardware, {}, {}))
            self.instances.remove(instance)
        elif instance.chosen:
            instance.leaving = True
        elif instance.stage == 1:
            node = node_for(instance.name, self.hardware, {"failureDomain": "PHX-AD-1", "taints": [NOT_READY]}, {})
            node["spec"]["providerID"] = f"oci://{instance.ocid}" if self.sets_provider_id else ""
            node["status"]["addresses"] = [{"type": "InternalIP", "address": instance.address}]
            api.create(node)
        elif instance.stage == 2:
            set_ready(api, instance.name, ready=True)
        instance.stage = min(instance.stage + 1, 3)

    def summary(self) -> Object:
        busy = any(instance.stage == 0 or instance.chosen or instance.leaving for instance in self.instances)
        states = ("ACTIVE", "UPDATING") if self.kind == "nodepool" else ("RUNNING", "SCALING")
        return {"id": self.ocid, "compartmentId": COMPARTMENT, "lifecycleState": states[busy]} | self.fields

    def details(self) -> Object:
        placement = [{"availabilityDomain": "Abcd:PHX-AD-1"}]
        if self.kind == "instancepool":
            own = {"size": self.size, "instanceConfigurationId": self.name, "placementConfigurations": placement}
            return own | self.summary()
        nodes: list[Object] = [
            {"id": each.ocid, "lifecycleState": "DELETING" if each.leaving else "ACTIVE" if each.stage else "CREATING"}
            for each in self.instances
        ]
        nodes += [{"id": None, "lifecycleState": "CREATING", "nodeError": NO_CAPACITY}] * self.unlaunched
        shape = {"nodeShape": self.shape, "nodeShapeConfig": self.shape_config}
        config = {"size": self.size, "placementConfigs": placement}
        return {"clusterId": CLUSTER, "nodeConfigDetails": config, "nodes": nodes} | shape | self.summary()

    def members(self) -> list[Object]:
        return [
            {"id": each.ocid, "state": "Terminating" if each.leaving else "Running" if each.stage else "Provisioning"}
            for each in self.instances
        ]

    def configuration(self) -> Object:
        launch = {"shape": self.shape, "shapeConfig": self.shape_config}
        return {"compartmentId": COMPARTMENT, "instanceDetails": {"instanceType": "compute", "launchDetails": launch}}
