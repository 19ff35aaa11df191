"""Boots a Machine in stages: provider id, a NotReady Node with start-up taints, Ready, and GPUs last."""

import time

from harness.api import Api, Object, name_of
from harness.objects import ZONE, csi_node, node, ready_condition
from standin.crds import MACHINE_API, Dialect
from standin.hardware import DISK_DRIVER, DRIVER_ZONE, Fate, Hardware

NOT_READY = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}
UNINITIALIZED = {"key": "node.cluster.x-k8s.io/uninitialized", "effect": "NoSchedule"}


def provider_id(name: str) -> str:
    return f"standin:///{name}"


def set_ready(api: Api, name: str, *, ready: bool) -> None:
    """Does what the kubelet and the node lifecycle controller would."""
    current = api.request("GET", f"/api/v1/nodes/{name}")
    taints = [taint for taint in current["spec"].get("taints", []) if taint not in (NOT_READY, UNINITIALIZED)]
    version = {"resourceVersion": current["metadata"]["resourceVersion"]}
    api.patch(current, {"metadata": version, "spec": {"taints": taints if ready else [*taints, NOT_READY]}})
    api.set_status(current, {"conditions": ready_condition("True" if ready else "Unknown")})


def node_for(name: str, hardware: Hardware, machine_spec: Object, labels: dict[str, str]) -> Object:
    labels = labels | hardware.node_labels()
    if zone := machine_spec.get("failureDomain"):
        labels[ZONE] = zone
    spec_taints = [{k: v for k, v in taint.items() if k != "propagation"} for taint in machine_spec.get("taints", [])]
    taints = hardware.taints + [taint for taint in spec_taints if taint not in hardware.taints]
    result = node(name, {}, labels, providerID=provider_id(name), taints=taints)
    result["status"] |= {
        "capacity": hardware.capacity(with_gpus=False),
        "allocatable": hardware.allocatable(with_gpus=False),
    }
    return result


class Boot:
    """One Machine's progress. A stage that raises is tried again."""

    def __init__(self, management: Api, workload: Api, dialect: Dialect, machine: Object, hardware: Hardware) -> None:
        self._management = management
        self._workload = workload
        self._dialect = dialect
        self._machine = machine
        self._hardware = hardware
        self._name = name_of(machine)
        self._stages = [self._get_instance, self._join, self._link, self._become_ready, self._start_plugins]
        self._last_step = time.monotonic()

    def advance(self) -> None:
        if (
            self._stages
            and time.monotonic() - self._last_step >= self._hardware.seconds_per_stage
            and self._stages[0]()
        ):
            del self._stages[0]
            self._last_step = time.monotonic()

    def _report_failure(self, failure: Object) -> None:
        old_style = self._dialect.version == "v1beta1"
        self._management.set_status(self._machine, failure if old_style else {"deprecated": {"v1beta1": failure}})

    def _get_instance(self) -> bool:
        fate = self._hardware.fate
        if fate is Fate.FAILS and self._dialect == MACHINE_API:
            self._management.set_status(self._machine, {"phase": "Failed", "errorMessage": "out of capacity"})
        elif fate is Fate.FAILS:
            self._report_failure({"failureReason": "CreateError", "failureMessage": "out of capacity"})
        elif fate is Fate.COMPLAINS:
            self._report_failure({"failureMessage": "the cloud is slow; retrying"})
        elif fate is not Fate.NO_INSTANCE:
            self._management.patch(self._machine, {"spec": {"providerID": provider_id(self._name)}})
            return True
        return False

    def _join(self) -> bool:
        if self._hardware.fate is Fate.NEVER_JOINS:
            return False
        labels = self._machine["metadata"]["labels"]
        synced = {key: value for key, value in labels.items() if key.startswith(("node-role.", "node.cluster."))}
        joining = node_for(self._name, self._hardware, self._machine["spec"], synced)
        joining["spec"]["taints"] += [NOT_READY, UNINITIALIZED]
        joining["status"]["conditions"] = ready_condition("False")
        if not self._workload.get(f"/api/v1/nodes/{self._name}"):
            self._workload.create(joining)
        return True

    def _link(self) -> bool:
        self._management.set_status(self._machine, {"nodeRef": {"name": self._name}, "phase": "Running"})
        return True

    def _become_ready(self) -> bool:
        if self._hardware.fate is Fate.NEVER_READY:
            return False
        if self._hardware.has_disk_driver and not self._workload.get(f"/apis/storage.k8s.io/v1/csinodes/{self._name}"):
            self._workload.create(csi_node(self._name, DISK_DRIVER, self._hardware.attach_limit))
        set_ready(self._workload, self._name, ready=True)
        return True

    def _start_plugins(self) -> bool:
        hardware = self._hardware
        if hardware.fate is Fate.NO_GPUS:
            return False
        joined = node(self._name, {})
        if hardware.has_disk_driver and (zone := self._machine["spec"].get("failureDomain")):
            self._workload.patch(joined, {"metadata": {"labels": {DRIVER_ZONE: zone}}})
        resources = {"capacity": hardware.capacity(with_gpus=True), "allocatable": hardware.allocatable(with_gpus=True)}
        self._workload.set_status(joined, resources)
        return True
