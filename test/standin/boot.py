"""Boots a machine in stages: an instance, a NotReady Node with start-up taints, Ready, and devices last."""

import time

from harness.api import Api, Object, path_of
from harness.objects import ZONE, csi_node, node, ready_condition
from standin.hardware import DISK_DRIVER, DRIVER_ZONE, Fate, Hardware

NOT_READY = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}
UNINITIALIZED = {"key": "node.cluster.x-k8s.io/uninitialized", "effect": "NoSchedule"}
PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure")


def provider_id(name: str) -> str:
    return f"standin:///{name}"


def set_ready(api: Api, name: str, *, ready: bool, pressures: tuple[str, ...] = PRESSURES) -> None:
    """Does what the kubelet and the node lifecycle controller would."""
    current = api.request("GET", f"/api/v1/nodes/{name}")
    taints = [taint for taint in current["spec"].get("taints", []) if taint != NOT_READY]
    version = {"resourceVersion": current["metadata"]["resourceVersion"]}
    api.patch(current, {"metadata": version, "spec": {"taints": taints if ready else [*taints, NOT_READY]}})
    (condition,) = ready_condition("True" if ready else "Unknown")
    others = [condition | {"type": kind, "status": "False" if ready else "Unknown"} for kind in pressures]
    api.set_status(current, {"conditions": [condition, *others]})


def is_available(joined: Object) -> bool:
    """As Cluster API sees it."""
    states = {condition["type"]: condition["status"] for condition in joined["status"].get("conditions", [])}
    return states.get("Ready") == "True" and all(states.get(kind) == "False" for kind in PRESSURES)


def spec_taints(machine_spec: Object) -> list[Object]:
    return [{k: v for k, v in taint.items() if k != "propagation"} for taint in machine_spec.get("taints", [])]


def node_for(name: str, hardware: Hardware, machine_spec: Object, labels: dict[str, str]) -> Object:
    labels = labels | hardware.node_labels()
    if zone := machine_spec.get("failureDomain"):
        labels[ZONE] = zone
    taints = hardware.taints + [taint for taint in spec_taints(machine_spec) if taint not in hardware.taints]
    result = node(name, {}, labels, providerID=provider_id(name), taints=taints)
    result["status"] |= {
        "capacity": hardware.capacity(with_gpus=False),
        "allocatable": hardware.allocatable(with_gpus=False),
    }
    return result


class Boot:
    """One machine's progress. A stage that raises is tried again."""

    def __init__(self, api: Api, name: str, hardware: Hardware, machine_spec: Object, *, uninitialized: bool) -> None:
        self.hardware = hardware
        self.has_instance = False
        self.slices: list[Object] = []
        self._api = api
        self._name = name
        self._spec = machine_spec
        self._taints = [NOT_READY, UNINITIALIZED] if uninitialized else [NOT_READY]
        self._stages = [self._get_instance, self._join, self._become_ready, self._start_plugins]
        if hardware.devices:
            self._stages.append(self._publish_slice)
        self._last_step = time.monotonic()

    def advance(self) -> None:
        if self._stages and time.monotonic() - self._last_step >= self.hardware.seconds_per_stage and self._stages[0]():
            del self._stages[0]
            self._last_step = time.monotonic()

    def _get_instance(self) -> bool:
        self.has_instance = self.hardware.fate not in (Fate.NO_INSTANCE, Fate.COMPLAINS, Fate.FAILS)
        return self.has_instance

    def _join(self) -> bool:
        if self.hardware.fate is Fate.NEVER_JOINS:
            return False
        joining = node_for(self._name, self.hardware, self._spec, {})
        joining["spec"]["taints"] += self._taints
        joining["status"]["conditions"] = ready_condition("False")
        if not self._api.get(f"/api/v1/nodes/{self._name}"):
            self._api.create(joining)
        return True

    def _become_ready(self) -> bool:
        if self.hardware.fate is Fate.NEVER_READY:
            return False
        if self.hardware.has_disk_driver and not self._api.get(f"/apis/storage.k8s.io/v1/csinodes/{self._name}"):
            self._api.create(csi_node(self._name, DISK_DRIVER, self.hardware.attach_limit))
        stalls = self.hardware.fate is Fate.NEVER_AVAILABLE
        set_ready(self._api, self._name, ready=True, pressures=() if stalls else PRESSURES)
        if stalls:
            self._stages.append(self._report_pressure)
        return True

    def _start_plugins(self) -> bool:
        hardware = self.hardware
        if hardware.fate is Fate.NO_GPUS:
            return False
        joined = node(self._name, {})
        if hardware.has_disk_driver and (zone := self._spec.get("failureDomain")):
            self._api.patch(joined, {"metadata": {"labels": {DRIVER_ZONE: zone}}})
        resources = {"capacity": hardware.capacity(with_gpus=True), "allocatable": hardware.allocatable(with_gpus=True)}
        self._api.set_status(joined, resources)
        return True

    def _publish_slice(self) -> bool:
        most = self.hardware.most_slices
        if most is not None and len(self.slices) >= most:
            return False
        joined = self._api.refresh(node(self._name, {}))
        due = [each for devices in self.hardware.devices for each in devices.slices_for(joined)]
        following = due[len(self.slices)]
        self.slices.append(self._api.get(path_of(following)) or self._api.create(following))
        return len(self.slices) == len(due)

    def _report_pressure(self) -> bool:
        if self.hardware.fate is Fate.NEVER_AVAILABLE:
            return False
        set_ready(self._api, self._name, ready=True)
        return True
