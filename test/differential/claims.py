"""Generates a cluster with devices, and pods whose claims mix every rule of allocation.

No claim makes the allocator fail with an error, which would hide the verdicts on all the other nodes. None meets one
of the scheduler's defects either, which docs/testing.md lists.
"""

import random
from concurrent.futures import ThreadPoolExecutor

from differential.devices import (
    EXTENDED,
    GPU_DRIVER,
    MODELS,
    PCI_ROOT,
    RESOURCE_API,
    DeviceMaker,
    Holding,
    resource_claim,
    selectors,
)
from differential.pods import ZONES
from harness import objects
from harness.api import Api, Object, name_of

NAMESPACE = "devices"
USES = "example.com/uses"  # The annotation in which a probe lists its features.
FEATURES = "selectors counts All firstAvailable matchAttribute adminAccess network allocated templates"
GATED_FEATURES = "taints counters capacity extended"
_FEATURE_OF_CLASS = {"fabric": "network", "switch": "network", "partition": "counters", "link": "capacity"}


class _Probe:
    """One pod. Those of its `claims` that are in `generated` stand for what the controller makes of a template."""

    def __init__(self, rng: random.Random, name: str, gated: bool, allocated: list[str], plugins: bool) -> None:
        self._rng = rng
        self._gated = gated
        self._uses: set[str] = set()
        self.claims: list[Object] = []
        self.generated: dict[str, Object] = {}
        extended = self._using("extended", 0.12 * gated)
        # Beside another claim, the scheduler wants devices for an extended resource even where a plugin offers it.
        alone = extended and plugins
        shares = self._using("allocated", 0 if alone else 0.1)
        own = 0 if alone else rng.choice((0, 1) if extended or shares else (1, 1, 1, 2))
        entries = [self._entry(name, f"c{i}") for i in range(own)]
        entries += [{"name": "shared", "resourceClaimName": rng.choice(allocated)}] if shares else []
        spec = objects.pod_spec("100m", extra={EXTENDED: str(rng.randint(1, 3))} if extended else None)
        if extended and rng.random() < 0.3:
            spec["containers"].append(objects.container({EXTENDED: "1"}, "second"))
        annotations = {USES: " ".join(sorted(self._uses))}
        self.pod = objects.pod(name, NAMESPACE, spec | {"resourceClaims": entries}, annotations=annotations)

    def _using(self, feature: str, probability: float) -> bool:
        if used := self._rng.random() < probability:
            self._uses.add(feature)
        return used

    def _entry(self, pod: str, name: str) -> Object:
        claim = resource_claim(f"{pod}-{name}", NAMESPACE, self._devices())
        if not self._using("templates", 0.15):
            self.claims.append(claim)
            return {"name": name, "resourceClaimName": name_of(claim)}
        self.generated[name] = claim
        self.claims.append(claim | {"kind": "ResourceClaimTemplate", "spec": {"spec": claim["spec"]}})
        return {"name": name, "resourceClaimTemplateName": name_of(claim)}

    def _devices(self) -> Object:
        rng = self._rng
        constrained = self._using("matchAttribute", 0.25)
        requests: list[Object] = []
        names = []
        for name in "abc"[: rng.choice((1, 2, 2) if constrained else (1, 1, 1, 1, 2, 2, 3))]:
            if self._using("firstAvailable", 0.2):
                # The scheduler takes the devices of a later subrequest with All to match the first one.
                letters = "xyz"[: rng.choice((2, 2, 3))]
                options = [{"name": letter} | self._request(constrained, letter == "x") for letter in letters]
                requests.append({"name": name, "firstAvailable": options})
                names.append(rng.choice((name, f"{name}/x")))
            else:
                admin = {"adminAccess": self._using("adminAccess", 0.08) or None}
                requests.append({"name": name, "exactly": self._request(constrained) | admin})
                names.append(name)
        attributes = (PCI_ROOT, PCI_ROOT, f"{GPU_DRIVER}/numa", f"{GPU_DRIVER}/model")
        constraints = [
            {"matchAttribute": attribute, "requests": rng.sample(names, rng.randint(0, len(names)))}
            for attribute in rng.sample(attributes, rng.choice((1, 1, 2)) if constrained else 0)
        ]
        return {"requests": requests, "constraints": constraints}

    def _request(self, constrained: bool, may_take_all: bool = True) -> Object:
        rng = self._rng
        weights = {"gpu": 40, "large": 10, "nic": 12, "fabric": 7, "licence": 3, "any": 2, "missing": 0.5}
        weights |= {"partition": 22, "link": 22, "switch": 5} if self._gated else {}
        if self._gated and constrained:  # A partition that breaks a constraint keeps its counters in the scheduler.
            weights |= {"partition": 0, "any": 0}
        kind = rng.choices(list(weights), list(weights.values()))[0]
        request: Object = {"deviceClassName": kind}
        if kind in _FEATURE_OF_CLASS:
            self._uses.add(_FEATURE_OF_CLASS[kind])
        if kind == "link" and rng.random() < 0.8:
            amounts = {"bandwidth": rng.choice(("1G", "2500M", "4G", "5G", "7500M", "9G"))}
            request["capacity"] = {"requests": amounts | ({"queues": rng.choice("134")} if rng.random() < 0.3 else {})}
        elif kind == "nic" and self._using("capacity", 0.4 * self._gated):
            request["capacity"] = {"requests": rng.choice(({"speed": "25G"}, {"speed": "26G"}, {"absent": "1"}))}
        # With the gates, a request must not span slices; devices.py says why.
        several = not (self._gated and kind in ("nic", "link", "any"))
        # With All, a constraint that is broken is an error.
        if self._using("All", 0.1 * (several and may_take_all and not constrained)):
            request["allocationMode"] = "All"
        elif self._using("counts", 0.35 * several):
            request["count"] = rng.choice((2, 2, 2, 3))
        if kind in ("gpu", "partition") and self._using("selectors", 0.45):
            request["selectors"] = selectors(self._selector(kind))
        if self._using("taints", 0.3 * self._gated):
            request["tolerations"] = [self._toleration()]
        return request

    def _selector(self, kind: str) -> str:
        rng = self._rng
        own = f"device.attributes['{kind}.example.com']"
        if kind == "partition":
            return f"{own}.cores {rng.choice(('== 1', '== 2', '== 4', '>= 2'))}"
        choices = (
            f"{own}.model {rng.choice(('==', '!='))} '{rng.choice(MODELS)}'",
            f"{own}.numa == {rng.choice('01')}",
            f"{own}.firmware.isGreaterThan(semver('1.9.0'))",
            f"device.capacity['{GPU_DRIVER}'].memory.compareTo(quantity('40Gi')) >= 0",
            "device.attributes['pci.example.com'].?root.orValue(0) == 1",
        )
        return rng.choice(choices)

    def _toleration(self) -> Object:
        rng = self._rng
        key = rng.choice(("", "hot", "worn"))
        value = {"value": rng.choice("xy")} if key and rng.random() < 0.5 else {"operator": "Exists"}
        return {"key": key, "effect": rng.choice(("", "", "NoSchedule", "NoExecute"))} | value

    def create(self, api: Api) -> None:
        for claim in self.claims:
            api.create(claim)
        pod = api.create(self.pod)
        owner = {"apiVersion": "v1", "kind": "Pod", "name": name_of(pod), "uid": pod["metadata"]["uid"]}
        for entry, claim in self.generated.items():
            claim["metadata"]["ownerReferences"] = [owner | {"controller": True}]
            claim["metadata"]["annotations"] = {"resource.kubernetes.io/pod-claim-name": entry}
            api.create(claim)
        if statuses := [{"name": entry, "resourceClaimName": name_of(c)} for entry, c in self.generated.items()]:
            api.set_status(pod, {"resourceClaimStatuses": statuses})


def _allocate(api: Api, name: str, holding: Holding, node: str | None) -> None:
    """With a node, a pod there has reserved the claim."""
    claim = holding.claim(name, NAMESPACE)
    if node:
        spec = objects.pod_spec("100m", nodeName=node, resourceClaims=[{"name": "c", "resourceClaimName": name}])
        pod = api.create(objects.pod(name, NAMESPACE, spec))
        claim["status"]["reservedFor"] = [{"resource": "pods", "name": name, "uid": pod["metadata"]["uid"]}]
    api.create(claim)


def _taint_rule(rng: random.Random, name: str, nodes: list[str]) -> Object:
    chosen = {"driver": GPU_DRIVER} | rng.choice(({"pool": rng.choice(nodes)}, {"device": f"gpu-{rng.choice('12')}"}))
    spec = {"deviceSelector": chosen, "taint": {"key": "worn", "value": "x", "effect": "NoSchedule"}}
    return objects.make(f"{RESOURCE_API}alpha3", "DeviceTaintRule", name, spec=spec)


def populate(api: Api, seed: int, probes: int, gated: bool) -> None:
    rng = random.Random(seed)
    names = [f"node-{i}" for i in range(rng.randint(9, 12))]
    plugins = seed % 4 < 2  # Where a device plugin offers the extended resource, no claim is made for it.
    nodes = []
    for i, name in enumerate(names):
        resources = {"cpu": "8", "memory": "16Gi", "pods": "110"} | ({EXTENDED: "2"} if plugins and i % 4 == 0 else {})
        nodes.append(objects.node(name, resources, {objects.ZONE: ZONES[i % len(ZONES)]}))
    maker = DeviceMaker(rng, names, gated)
    rules = [_taint_rule(rng, f"rule-{i}", names) for i in range(rng.choice((1, 2)) if gated else 0)]
    held = [
        (f"held-{i}", holding, (holding.node or rng.choice(names)) if rng.random() < 0.85 else None)
        for i, holding in enumerate(maker.holdings)
    ]
    # The scheduler would release a claim that nobody has reserved, so probes share only the others.
    reserved = [name for name, _, node in held if node]
    pending = [_Probe(rng, f"probe-{i}", gated, reserved, plugins) for i in range(probes)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(api.create, nodes + maker.made + rules))
        list(pool.map(lambda entry: _allocate(api, *entry), held))
        list(pool.map(_Probe.create, pending, [api] * probes))
