"""Generates device classes, the slices that drivers publish, and allocations of some of their devices.

Pools are always complete and never overdrawn, since Kubernetes' releases differ on those that are not.

With DRAConsumableCapacity on, kube-scheduler 1.34.3 looks up a device in its slice by its position in the request. It
then judges the capacity of another device, or crashes if the slice is too short. So with the gates a device whose
capacity is asked for has a slice to itself, and the devices of one request all come from one slice.
"""

import random
import uuid
from typing import Any, NamedTuple

from differential.pods import ZONES
from harness.api import Object
from harness.objects import ZONE, make, node_terms

RESOURCE_API = "resource.k8s.io/v1"
GPU_DRIVER = "gpu.example.com"
PCI_ROOT = "pci.example.com/root"
EXTENDED = "example.com/accelerator"
MODELS = ("t4", "a100", "h100")
CLASSES = ("gpu", "nic", "fabric", "licence")
GATED_CLASSES = ("partition", "link", "switch")


def selectors(*expressions: str) -> list[Object]:
    return [{"cel": {"expression": expression}} for expression in expressions]


def device_class(name: str, *expressions: str, **spec: Any) -> Object:
    return make(RESOURCE_API, "DeviceClass", name, spec={"selectors": selectors(*expressions), **spec})


def resource_slice(name: str, driver: str, pool: str, devices: list[Object], **spec: Any) -> Object:
    counted = {"name": pool, "generation": spec.pop("generation", 2), "resourceSliceCount": spec.pop("slices", 1)}
    return make(
        RESOURCE_API, "ResourceSlice", name, spec={"driver": driver, "pool": counted, "devices": devices} | spec
    )


def resource_claim(name: str, namespace: str, devices: Object, **fields: Any) -> Object:
    return make(RESOURCE_API, "ResourceClaim", name, namespace, spec={"devices": devices}, **fields)


def _values(**amounts: object) -> Object:
    return {name: {"value": str(amount)} for name, amount in amounts.items()}


def _only(node: str) -> Object:
    return {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}]}


class Holding(NamedTuple):
    """A device that is to be allocated before the probes come."""

    device_class: str
    result: Object
    node: str | None = None
    reach: Object | None = None

    def claim(self, name: str, namespace: str) -> Object:
        request = {"deviceClassName": self.device_class, "adminAccess": self.result.get("adminAccess")}
        reach = _only(self.node) if self.node else self.reach
        allocation = {"devices": {"results": [self.result | {"request": "r"}]}, "nodeSelector": reach}
        devices = {"requests": [{"name": "r", "exactly": request}]}
        return resource_claim(name, namespace, devices, status={"allocation": allocation})


class DeviceMaker:
    """What it makes is collected in `made` and `holdings`."""

    def __init__(self, rng: random.Random, nodes: list[str], gated: bool) -> None:
        self._rng = rng
        self._gated = gated
        self.holdings: list[Holding] = []
        names = CLASSES + (GATED_CLASSES if gated else ())
        self.made = [device_class(name, f"device.driver == '{name}.example.com'") for name in names]
        large = f"device.capacity['{GPU_DRIVER}'].memory.isGreaterThan(quantity('16Gi'))"
        self.made.append(device_class("large", f"device.driver == '{GPU_DRIVER}'", large))
        self.made.append(device_class("any"))
        for node in nodes:
            self._add_gpus(node)
            self._add_nics(node)
        self._add_network()
        if gated:
            self.made[0]["spec"]["extendedResourceName"] = EXTENDED
            self._add_switches(nodes)
            for node in nodes:
                self._add_partitions(node)
                self._add_links(node)

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability

    def _device(self, name: str, **attributes: Object) -> Object:
        rng = self._rng
        if self._chance(0.9):  # Equal digits of another type are no match.
            attributes[PCI_ROOT] = {"string": "1"} if self._chance(0.1) else {"int": rng.choice((0, 1))}
        device: Object = {"name": name, "attributes": attributes}
        if self._gated and self._chance(0.2):
            effect = rng.choice(("NoSchedule", "NoExecute"))
            device["taints"] = [{"key": rng.choice(("hot", "worn")), "value": rng.choice("xy"), "effect": effect}]
        if self._gated and self._chance(0.05):
            device |= {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Failed"]}
        return device

    def _hold(self, kind: str, pool: str, device: Object, *, node: str | None = None, **more: Any) -> None:
        reach = more.pop("reach", None)
        result = {"driver": f"{kind}.example.com", "pool": pool, "device": device["name"]} | more
        self.holdings.append(Holding(kind, result, node, reach))

    def _publish(self, kind: str, node: str, parts: list[list[Object]]) -> None:
        driver = f"{kind}.example.com"
        for i, part in enumerate(parts):
            self.made.append(resource_slice(f"{node}-{kind}-{i}", driver, node, part, nodeName=node, slices=len(parts)))

    def _hold_some(self, kind: str, node: str, devices: list[Object]) -> None:
        for device in devices:
            if self._chance(0.18):
                self._hold(kind, node, device, node=node, adminAccess=self._chance(0.25) or None)

    def _add_gpus(self, node: str) -> None:
        rng = self._rng
        models = rng.sample(MODELS, rng.choice((1, 1, 2)))

        def gpu(index: int) -> Object:
            model = rng.choice(models)
            numa = {rng.choice(("numa", f"{GPU_DRIVER}/numa")): {"int": rng.choice((0, 1))}}
            firmware = {"version": rng.choice(("1.9.0", "1.10.0", "2.0.0-rc.1"))}
            device = self._device(f"gpu-{index}", model={"string": model}, firmware=firmware, **numa)
            return device | {"capacity": _values(memory={"t4": "16Gi", "a100": "40Gi", "h100": "80Gi"}[model])}

        if count := rng.choice((0, 1, 2, 3, 4, 4, 6)):
            gpus = [gpu(i) for i in range(count)]
            self._publish("gpu", node, [gpus[:1], gpus[1:]] if not self._gated and self._chance(0.3) else [gpus])
            self._hold_some("gpu", node, gpus)
        if count and self._chance(0.25):
            stale = [gpu(i) for i in range(10, 14)]
            self.made.append(resource_slice(f"{node}-stale", GPU_DRIVER, node, stale, nodeName=node, generation=1))

    def _add_nics(self, node: str) -> None:
        speeds = [self._rng.choice(("10G", "25G", "100G")) for _ in range(self._rng.choice((0, 1, 1, 2)))]
        nics = [self._device(f"nic-{i}") | {"capacity": _values(speed=speed)} for i, speed in enumerate(speeds)]
        self._publish("nic", node, [[nic] for nic in nics])
        self._hold_some("nic", node, nics)

    def _add_network(self) -> None:
        for zone in self._rng.sample(ZONES, 2):
            reach = node_terms(ZONE, zone)
            ports = [self._device(f"port-{i}") for i in range(self._rng.choice((2, 3)))]
            self.made.append(resource_slice(f"fabric-{zone}", "fabric.example.com", zone, ports, nodeSelector=reach))
            self._hold("fabric", zone, ports[0], reach=reach)
        seats = [{"name": f"seat-{i}"} for i in range(3)]
        self.made.append(resource_slice("licences", "licence.example.com", "all", seats, allNodes=True))
        self._hold("licence", "all", seats[0])

    def _add_switches(self, nodes: list[str]) -> None:
        reaches: list[Object] = [{"nodeName": node} for node in self._rng.sample(nodes, 3)]
        reaches += [{"nodeSelector": node_terms(ZONE, self._rng.choice(ZONES))}, {"allNodes": True}]
        devices = [self._device(f"switch-{i}") | reach for i, reach in enumerate(reaches)]
        self.made.append(resource_slice("switches", "switch.example.com", "all", devices, perDeviceNodeSelection=True))
        self._hold("switch", "all", devices[0], node=devices[0]["nodeName"])

    def _add_partitions(self, node: str) -> None:
        """Each card can be had whole, in halves or in quarters, and may lack the memory for all of those."""
        cards = [f"card-{i}" for i in range(self._rng.choice((0, 1, 1, 2)))]
        sets, devices = [], []
        for card in cards:
            sets.append({"name": card, "counters": _values(cores=4, memory=self._rng.choice(("40Gi", "30Gi")))})
            partitions = [
                self._device(f"{card}-{i}", cores={"int": cores})
                | {"consumesCounters": [{"counterSet": card, "counters": _values(cores=cores, memory=f"{cores}0Gi")}]}
                for i, cores in enumerate((4, 2, 2, 1, 1))
            ]
            for partition in partitions:  # The scheduler would turn it down, and keep its counters.
                partition.pop("taints", None)
            devices += partitions
            if self._chance(0.5):
                self._hold("partition", node, self._rng.choice(partitions[1:]), node=node)
        if cards:
            where = {"nodeName": node, "sharedCounters": sets}
            self.made.append(resource_slice(f"{node}-partitions", "partition.example.com", node, devices, **where))

    def _add_links(self, node: str) -> None:
        rng = self._rng
        policies: list[Object | None] = [
            None,
            {"default": "2G", "validValues": ["2G", "4G", "8G"]},
            {"default": "1G", "validRange": {"min": "1G", "max": "7G", "step": "3G"}},
            {"default": "3G", "validRange": {"min": "2G"}},
        ]
        links = []
        for i in range(rng.choice((0, 1, 1, 1, 2))):
            bandwidth = {"value": rng.choice(("10G", "12G")), "requestPolicy": rng.choice(policies)}
            queues = {"value": "4", "requestPolicy": {"default": "1", "validRange": {"min": "1"}}}
            capacity = {"bandwidth": bandwidth} | ({"queues": queues} if self._chance(0.7) else {})
            links.append(self._device(f"link-{i}") | {"allowMultipleAllocations": True, "capacity": capacity})
            for _ in range(rng.choice((0, 1, 1, 2))):
                used = {name: {"bandwidth": "4G", "queues": "1"}[name] for name in capacity}
                share = str(uuid.UUID(int=rng.getrandbits(128), version=4))
                self._hold("link", node, links[-1], node=node, shareID=share, consumedCapacity=used)
        self._publish("link", node, [[link] for link in links])
