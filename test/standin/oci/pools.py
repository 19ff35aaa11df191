"""Instance pools and node pools. A write only starts work, which takes a few steps and shows in listings late."""

import contextlib
import copy
import itertools
from collections import deque
from dataclasses import dataclass, field
from datetime import UTC, datetime

from harness.api import Api, ApiError, Object, name_of, path_of
from harness.objects import make
from standin.boot import NOT_READY, node_for, set_ready
from standin.hardware import Hardware
from standin.kubelet import is_workload
from standin.machines import Removed
from standin.oci.instances import Identity, Instance, Subnet

COMPARTMENT = "ocid1.compartment.oc1..test"
CLUSTER = "ocid1.cluster.oc1.phx.test"
NO_CAPACITY = {"code": "InternalError", "message": "Out of host capacity."}
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
LISTING_LAG_STEPS = 2
_serial = itertools.count(1)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@dataclass
class Pool:
    name: str
    kind: str  # "instancepool" or "nodepool".
    shape: str
    shape_config: Object | None
    hardware: Hardware
    fields: Object = field(default_factory=dict)  # Added to the pool's JSON.
    identity: Identity = Identity.PROVIDER_ID
    size: int = 0
    # Tests change these as they go.
    has_capacity: bool = True
    hold_launches: bool = False  # New instances stay unlisted, and their work request open.
    hold_joins: bool = False
    hold_vnics: bool = False  # Second VNICs stay ATTACHING.
    unlisted: set[str] = field(default_factory=set)  # Names that listings leave out.
    omits_nodes: bool = False  # A node pool's `nodes` is optional.
    # What has happened.
    sizes: list[int] = field(default_factory=list)  # Each size that it has been given.
    instances: list[Instance] = field(default_factory=list)
    removed: list[Removed] = field(default_factory=list)
    terminated: list[Instance] = field(default_factory=list)
    work_requests: list[Object] = field(default_factory=list)
    unlaunched: int = 0
    _configurations: int = 1
    _listings: deque[list[Instance]] = field(default_factory=lambda: deque([[]], LISTING_LAG_STEPS + 1))

    @property
    def ocid(self) -> str:
        return f"ocid1.{self.kind}.oc1.phx.{self.name}"

    @property
    def configuration_id(self) -> str:
        return f"ocid1.instanceconfiguration.oc1.phx.{self.name}-{self._configurations}"

    @property
    def etag(self) -> str:
        return f"etag-{len(self.sizes)}-{self._configurations}"

    def __post_init__(self) -> None:
        if self.size:
            self._begin_work("LaunchInstancesInPool")

    def resize(self, size: int) -> None:
        self._begin_work("LaunchInstancesInPool" if size > self.size else "TerminateInstancesInPool")
        self.size = size
        self.sizes.append(size)

    def _begin_work(self, operation: str) -> None:
        self.work_requests.append(
            {
                "id": f"ocid1.workrequest.oc1.phx.{next(_serial)}",
                "compartmentId": COMPARTMENT,
                "operationType": operation if self.kind == "instancepool" else "NODEPOOL_UPDATE",
                "resources": [{"entityType": self.kind, "identifier": self.ocid}],
                "status": "ACCEPTED",
                "timeAccepted": _now(),
                "timeStarted": None,
            }
        )

    def reshape(self, shape_config: Object, hardware: Hardware) -> None:
        """The instances that it has stay as they are."""
        self.shape_config, self.hardware = shape_config, hardware
        self._configurations += 1

    def step(self, api: Api, subnet: Subnet) -> None:
        for instance in list(self.instances):
            self._advance(api, subnet, instance)
        staying = [instance for instance in self.instances if not instance.chosen and not instance.leaving]
        # Lowering the size names no instance, and takes the oldest.
        for instance in staying[: max(0, len(staying) - self.size)]:
            instance.leaving = True
        missing = max(0, self.size - len(staying))
        self.unlaunched = 0 if self.has_capacity else missing
        for serial in itertools.islice(_serial, missing - self.unlaunched):
            self.instances.append(Instance(f"{self.name}-{serial}", subnet.take(), _now(), self.identity))
        self._advance_work_requests()
        self._listings.append([copy.copy(each) for each in self.instances if each.stage or not self.hold_launches])

    def _advance_work_requests(self) -> None:
        for request in self.work_requests:
            if request["status"] == "ACCEPTED":
                request |= {"status": "IN_PROGRESS", "timeStarted": _now()}
            elif request["status"] == "IN_PROGRESS" and not any(each.is_changing for each in self.instances):
                request |= {"status": "FAILED" if self.unlaunched else "SUCCEEDED", "timeFinished": _now()}

    def _advance(self, api: Api, subnet: Subnet, instance: Instance) -> None:
        instance.attaching = instance.attaching and self.hold_vnics
        if instance.leaving or instance.dead:
            self._terminate(api, instance)
            subnet.give_back(instance.host)
        elif instance.chosen:
            instance.leaving = not instance.drain_first or self._drain(api, instance)
        elif instance.stage == 0 and not self.hold_launches:
            instance.stage = 1
        elif instance.stage == 1 and not self.hold_joins:
            api.create(self._node_for(instance))
            instance.stage = 2
        elif instance.stage == 2:
            set_ready(api, instance.name, ready=True)
            instance.stage = 3

    def _node_for(self, instance: Instance) -> Object:
        spec = {"failureDomain": "PHX-AD-1", "taints": [NOT_READY]}
        node = node_for(instance.name, self.hardware, spec, {INSTANCE_TYPE: self.shape})
        instance.identify(node)
        return node

    def _workload_on(self, api: Api, instance: Instance) -> list[Object]:
        pods = api.list("v1", "Pod", fieldSelector=f"spec.nodeName={instance.name}")
        return [pod for pod in pods if is_workload(pod)]

    def _drain(self, api: Api, instance: Instance) -> bool:
        """OKE's own drain. True once the node is empty."""
        pods = self._workload_on(api, instance)
        for pod in pods:
            with contextlib.suppress(ApiError):
                api.patch(make("v1", "Node", instance.name), {"spec": {"unschedulable": True}})
                eviction = make("policy/v1", "Eviction", name_of(pod), pod["metadata"]["namespace"])
                api.request("POST", path_of(pod) + "/eviction", eviction)
        return not pods

    def _terminate(self, api: Api, instance: Instance) -> None:
        if instance.dead:
            set_ready(api, instance.name, ready=False)
        else:
            names = tuple(name_of(pod) for pod in self._workload_on(api, instance))
            self.removed.append(Removed(instance.name, instance.chosen, names))
            api.delete(make("v1", "Node", instance.name))
        self.instances.remove(instance)
        self.terminated.append(instance)

    def listed(self) -> list[tuple[Instance, str]]:
        """Each with its state in the compute service, as of a moment ago. Those that have gone stay listed."""
        shown = {each.name: (each, each.state) for each in self._listings[0] if each.name not in self.unlisted}
        gone = [(each, "TERMINATED") for each in self.terminated if each.name not in shown]
        return [*gone, *shown.values()]

    def summary(self) -> Object:
        # The contract does not promise that a launch shows in the state, so only its work request is sure to tell.
        busy = not self.hold_launches and any(instance.is_changing for instance in self.instances)
        states = ("ACTIVE", "UPDATING") if self.kind == "nodepool" else ("RUNNING", "SCALING")
        return {"id": self.ocid, "compartmentId": COMPARTMENT, "lifecycleState": states[busy]} | self.fields

    def details(self) -> Object:
        placement = [{"availabilityDomain": "Abcd:PHX-AD-1"}]
        if self.kind == "instancepool":
            own = {"instanceConfigurationId": self.configuration_id, "placementConfigurations": placement}
            return own | {"size": self.size} | self.summary()
        shape = {"nodeShape": self.shape, "nodeShapeConfig": self.shape_config}
        config = {"size": self.size, "placementConfigs": placement}
        nodes = {} if self.omits_nodes else {"nodes": self._nodes()}
        return {"clusterId": CLUSTER, "nodeConfigDetails": config} | nodes | shape | self.summary()

    def _nodes(self) -> list[Object]:
        """OKE gives no creation time."""
        states = {"PROVISIONING": "CREATING", "RUNNING": "ACTIVE", "TERMINATING": "DELETING", "TERMINATED": "DELETED"}
        nodes: list[Object] = [{"id": each.ocid, "lifecycleState": states[state]} for each, state in self.listed()]
        return nodes + [{"id": None, "lifecycleState": "CREATING", "nodeError": NO_CAPACITY}] * self.unlaunched

    def members(self) -> list[Object]:
        return [{"id": each.ocid, "state": state.title(), "timeCreated": each.created} for each, state in self.listed()]

    def compute_instances(self) -> list[Object]:
        prefix = f"oke-{CLUSTER[-11:]}-{self.ocid[-11:]}" if self.kind == "nodepool" else "inst"
        return [
            {
                "id": each.ocid,
                "displayName": f"{prefix}-{each.name}",
                "lifecycleState": state,
                "timeCreated": each.created,
            }
            for each, state in self.listed()
        ]

    def configuration(self) -> Object:
        launch = {"shape": self.shape, "shapeConfig": self.shape_config}
        return {"compartmentId": COMPARTMENT, "instanceDetails": {"instanceType": "compute", "launchDetails": launch}}
