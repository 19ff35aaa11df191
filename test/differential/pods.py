"""Generates pod specs that mix every hard scheduling rule."""

import random
from collections.abc import Callable

from harness.api import Object
from harness.objects import HOSTNAME, REQUIRED, ZONE, container

ZONES = ("a", "b", "c")
RACK = "example.com/rack"
APPS = ("web", "db", "cache", "queue")
GPU = "example.com/gpu"
TAINT_KEYS = ("dedicated", "spot")


class PodMaker:
    def __init__(self, rng: random.Random, namespaces: list[str], nodes: list[str]) -> None:
        self._rng = rng
        self._namespaces = namespaces
        self._nodes = nodes

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability

    def _some(self, make: Callable[[], Object]) -> list[Object]:
        return [make() for _ in range(self._rng.choice((1, 1, 1, 2)))]

    def labels(self) -> Object:
        return {"app": self._rng.choice(APPS)} | ({"rev": self._rng.choice("12")} if self._chance(0.7) else {})

    def resident(self) -> Object:
        """A pod for a node that it is simply put on, whether or not it fits."""
        spec = self._containers(0.5)
        if self._chance(0.06):
            spec["affinity"] = {"podAntiAffinity": {REQUIRED: [self._pod_term((HOSTNAME, HOSTNAME, RACK))]}}
        elif self._chance(0.05):
            spec["affinity"] = {"podAffinity": {REQUIRED: [self._pod_term((ZONE,))]}}
        return spec

    def probe(self) -> Object:
        spec = self._containers(1)
        affinity: Object = {}
        if self._chance(0.7):
            spec["tolerations"] = self._some(self._toleration)
        if self._chance(0.12):
            spec["nodeSelector"] = self._rng.choice(({"disk": "ssd"}, {"disk": ""}, {ZONE: self._rng.choice(ZONES)}))
        if self._chance(0.25):
            affinity["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": self._some(self._node_term)}}
        if self._chance(0.18):
            affinity["podAffinity"] = {REQUIRED: self._some(lambda: self._pod_term((HOSTNAME, ZONE, RACK)))}
        if self._chance(0.18):
            affinity["podAntiAffinity"] = {REQUIRED: self._some(lambda: self._pod_term((HOSTNAME, HOSTNAME, RACK)))}
        if self._chance(0.35):
            keys = self._rng.sample((ZONE, HOSTNAME, RACK), self._rng.choice((1, 1, 2)))
            spec["topologySpreadConstraints"] = [self._spread(key) for key in keys]
        return spec | {"affinity": affinity}

    def _requests(self, scale: float) -> Object:
        rng = self._rng
        requests = {"cpu": f"{int(rng.choice((0, 100, 250, 500, 1000, 2000)) * scale)}m"}
        requests["memory"] = f"{rng.choice((0, 0.125, 0.25, 1, 2.5)) * scale}Gi"
        if self._chance(0.05):
            requests[GPU] = str(rng.choice((1, 2)))
        if self._chance(0.08):
            requests["ephemeral-storage"] = f"{rng.choice((1, 6))}G"
        return requests

    def _container(self, name: str, scale: float, **fields: object) -> Object:
        if self._chance(0.12):
            port = {"containerPort": 80, "hostPort": self._rng.choice((80, 80, 443))}
            port_kind = {"protocol": self._rng.choice(("TCP", "TCP", "UDP"))}
            fields["ports"] = [
                port | port_kind | {"hostIP": self._rng.choice(("", "0.0.0.0", "10.0.0.1", "10.0.0.2", "::"))}
            ]
        return container(self._requests(scale), name, **fields)

    def _containers(self, scale: float) -> Object:
        spec: Object = {"containers": [self._container("main", scale)]}
        if self._chance(0.2):
            spec["containers"].append(container(self._requests(scale / 2), "second"))
        if self._chance(0.25):
            policies = self._rng.choice(((None,), ("Always",), ("Always", None), (None, "Always")))
            spec["initContainers"] = [
                self._container(f"init-{i}", scale, restartPolicy=p) for i, p in enumerate(policies)
            ]
        elif self._chance(0.08):
            spec["resources"] = {"requests": {"cpu": f"{int(3200 * scale)}m"}}
        if self._chance(0.15):
            spec["runtimeClassName"] = "heavy"
        return spec

    def _toleration(self) -> Object:
        rng = self._rng
        effect = rng.choice(("", "", "NoSchedule", "NoExecute"))
        key = rng.choice((*TAINT_KEYS, *TAINT_KEYS, "", "node.kubernetes.io/unschedulable"))
        if key in TAINT_KEYS and self._chance(0.5):
            return {"key": key, "value": rng.choice(("x", "y")), "effect": effect}
        return {"key": key, "operator": "Exists", "effect": effect}

    def _node_term(self) -> Object:
        rng = self._rng
        if self._chance(0.05):
            return {}
        if self._chance(0.12):
            name = {
                "key": "metadata.name",
                "operator": rng.choice(("In", "NotIn")),
                "values": [rng.choice(self._nodes)],
            }
            return {"matchFields": [name]}

        def expression() -> Object:
            choices: list[Object] = [
                {"key": ZONE, "operator": rng.choice(("In", "NotIn")), "values": rng.sample(ZONES, rng.choice((1, 2)))},
                {"key": "disk", "operator": "NotIn", "values": ["ssd"]},
                {"key": rng.choice(("disk", RACK)), "operator": rng.choice(("Exists", "DoesNotExist"))},
                {"key": "generation", "operator": rng.choice(("Gt", "Lt")), "values": [rng.choice(("2", "3", "x"))]},
            ]
            return rng.choice(choices)

        return {"matchExpressions": self._some(expression)}

    def _pod_selector(self) -> Object | None:
        rng = self._rng
        if self._chance(0.1):
            odd: list[Object | None] = [None, {}, {"matchLabels": {"app": "absent"}}]
            return rng.choice(odd)
        if self._chance(0.25):
            expression = {"key": "app", "operator": rng.choice(("In", "NotIn")), "values": rng.sample(APPS, 2)}
            return {"matchExpressions": [expression]}
        return {"matchLabels": {"app": rng.choice(APPS)}}

    def _pod_term(self, keys: tuple[str, ...]) -> Object:
        rng = self._rng
        term: Object = {"topologyKey": rng.choice(keys), "labelSelector": self._pod_selector()}
        if self._chance(0.2):
            term["namespaces"] = rng.sample(self._namespaces, rng.choice((1, 2)))
        if self._chance(0.3):
            negative = {"matchExpressions": [{"key": "team", "operator": "NotIn", "values": ["red"]}]}
            term["namespaceSelector"] = rng.choice(({}, {"matchLabels": {"team": "red"}}, negative))
        if term["labelSelector"] is not None and self._chance(0.2):
            term[rng.choice(("matchLabelKeys", "mismatchLabelKeys"))] = ["rev"]
        return term

    def _spread(self, key: str) -> Object:
        rng = self._rng
        hard = self._chance(0.9)
        constraint: Object = {
            "topologyKey": key,
            "maxSkew": rng.choice((1, 1, 2)),
            "labelSelector": self._pod_selector(),
        }
        constraint["whenUnsatisfiable"] = "DoNotSchedule" if hard else "ScheduleAnyway"
        if hard and self._chance(0.3):
            constraint["minDomains"] = rng.choice((2, 4, 5))
        for policy in ("nodeAffinityPolicy", "nodeTaintsPolicy"):
            if self._chance(0.5):
                constraint[policy] = rng.choice(("Honor", "Ignore"))
        if constraint["labelSelector"] is not None and self._chance(0.25):
            constraint["matchLabelKeys"] = ["rev"]
        return constraint
