"""A cloud's groups. A size that falls with no machine named costs the oldest, whatever it runs."""

import itertools
import random
from dataclasses import dataclass, field

from harness.api import Api, Object, name_of
from harness.objects import make
from standin.boot import NOT_READY, node_for, provider_id, set_ready
from standin.hardware import Hardware
from standin.kubelet import is_workload
from standin.machines import Removed

GROUP_LABEL = "cloud.example.com/group"
RUNNING, CREATING, DELETING = 1, 2, 3
_serial = itertools.count(1)


@dataclass
class Machine:
    name: str
    stage: int = 0  # 0 creating, 1 running, 2 joined, 3 ready.
    failed: bool = False
    named: bool = False
    leaving: bool = False


@dataclass
class Group:
    id: str
    hardware: Hardware = field(default_factory=Hardware)
    size: int = 0
    bounds: tuple[int, int] = (0, 10)
    price: float | None = None  # An hour.
    options: Object | None = None  # Laid over the defaults that a request brings, with durations in seconds.
    has_template: bool = True
    known_by_label: bool = False  # Its Nodes have no provider id, and its instances ids of their own.
    reuses_names: bool = False  # As bare metal does, which is powered off and on.
    # Tests change these as they go.
    has_stock: bool = True
    launches: bool = True
    trims: bool = True  # It takes a machine as soon as it has one too many.
    sees_boots: bool = True  # A server's cache may go on showing a machine as being created.
    withheld: set[str] = field(default_factory=set)  # Nodes that the server says it does not manage.
    # What has happened.
    sizes: list[int] = field(default_factory=list)
    machines: list[Machine] = field(default_factory=list)
    removed: list[Removed] = field(default_factory=list)

    def resize(self, delta: int) -> None:
        self.size += delta
        self.sizes.append(self.size)

    def staying(self) -> list[Machine]:
        return [machine for machine in self.machines if not machine.leaving]

    def instance_id(self, machine: Machine) -> str:
        return f"id-{machine.name}" if self.known_by_label else provider_id(machine.name)

    def find(self, node: Object) -> Machine | None:
        is_labelled = {"key": GROUP_LABEL, "value": self.id} in node.get("labels", [])
        for machine in self.machines:
            if self.instance_id(machine) == node.get("providerID"):
                return machine
            if self.known_by_label and is_labelled and machine.name == node["name"]:
                return machine
        return None

    def instances(self) -> list[Object]:
        listed = []
        for machine in self.machines:
            state = DELETING if machine.leaving else RUNNING if machine.stage and self.sees_boots else CREATING
            error = {"errorCode": "NoStock", "errorMessage": "sold out", "instanceErrorClass": 1}
            status = {"instanceState": state, "errorInfo": error if machine.failed else {}}
            listed.append({"id": self.instance_id(machine), "status": status})
        return random.sample(listed, len(listed))

    def template(self) -> Object:
        name = f"{self.id}-template-{random.getrandbits(63)}"
        labels = self.hardware.node_labels() | {"kubernetes.io/hostname": name, GROUP_LABEL: self.id}
        sizes = {"capacity": self.hardware.capacity, "allocatable": self.hardware.allocatable}
        return {
            "metadata": {"name": name, "labels": [{"key": key, "value": value} for key, value in labels.items()]},
            "spec": {"taints": self.hardware.taints},
            "status": {
                part: [{"key": key, "value": {"string": amount}} for key, amount in size(with_gpus=True).items()]
                for part, size in sizes.items()
            },
        }

    def step(self, api: Api) -> None:
        for machine in list(self.machines):
            self._advance(api, machine)
        staying = self.staying()
        for machine in staying[: max(0, len(staying) - self.size) if self.trims else 0]:
            machine.leaving = True
        taken = {machine.name for machine in self.machines}
        free = (serial for serial in itertools.count() if f"{self.id}-{serial}" not in taken)
        for serial in itertools.islice(
            free if self.reuses_names else _serial, max(0, self.size - len(staying)) if self.launches else 0
        ):
            self.machines.append(Machine(f"{self.id}-{serial}", failed=not self.has_stock))

    def _advance(self, api: Api, machine: Machine) -> None:
        if machine.leaving:
            pods = api.list("v1", "Pod", fieldSelector=f"spec.nodeName={machine.name}")
            api.delete(make("v1", "Node", machine.name))
            self.removed.append(Removed(machine.name, machine.named, tuple(map(name_of, filter(is_workload, pods)))))
            self.machines.remove(machine)
            return
        if machine.failed or machine.stage == 3:
            return
        if machine.stage == 1:
            node = node_for(machine.name, self.hardware, {"taints": [NOT_READY]}, {GROUP_LABEL: self.id})
            if self.known_by_label:
                del node["spec"]["providerID"]
            api.create(node)
        elif machine.stage == 2:
            set_ready(api, machine.name, ready=True)
        machine.stage += 1
