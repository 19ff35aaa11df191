"""Compares the simulator's verdicts with a recording, and judges whether the recordings could have shown a fault."""

import collections
import json
import subprocess
from pathlib import Path

from differential import claims, expressions
from harness.api import Object, name_of

RULES = """NodeUnschedulable TaintToleration NodeAffinity NodePorts NodeResourcesFit VolumeRestrictions
    NodeVolumeLimits VolumeBinding VolumeZone PodTopologySpread InterPodAffinity"""


class Comparison:
    """Of whole sets of feasible nodes. A subclass says what must have been seen."""

    title = ""

    def __init__(self, simulator: str) -> None:
        self._simulator = simulator
        self._disagreements = 0
        self._sets: collections.Counter[str] = collections.Counter()
        self._seen: collections.Counter[str] = collections.Counter()

    def check(self, dump: Path, kubeconfig: Path | None = None) -> None:
        """Against the dump's own objects, as JSON, and against the live cluster if there is one."""
        feasible = json.loads(dump.with_suffix(".feasible").read_text())
        verdicts = self._ask("--dump", dump)
        self._compare(dump, feasible, verdicts)
        if kubeconfig:
            self._compare(dump, feasible, self._ask("--kubeconfig", kubeconfig))
        for pod, real in feasible.items():
            self._sets[_extent(real, len(verdicts.get(pod, ())))] += 1
        self._count(dump, verdicts)

    def report(self) -> bool:
        if not self._sets:
            return True
        sets = dict(self._sets)
        print(f"{self._sets.total()} {self.title}, {self._disagreements} disagreements; feasible sets: {sets}")
        if not (telling := self._is_telling()):
            print("the pods are too few to tell: something never decided, or too many sets were empty or full")
        return telling and not self._disagreements

    def _ask(self, source: str, path: Path) -> Object:
        done = subprocess.run([self._simulator, source, path], check=False, capture_output=True, text=True, timeout=120)
        if done.returncode:
            raise RuntimeError(f"{self._simulator} {source} {path} exited with {done.returncode}:\n{done.stderr}")
        return dict(json.loads(done.stdout))

    def _disagree(self, dump: Path, pod: str, what: str) -> None:
        self._disagreements += 1
        print(f"{dump.stem}, pod {pod}: {what}")

    def _compare(self, dump: Path, feasible: Object, verdicts: Object) -> None:
        for pod, real in feasible.items():
            if real is None:
                self._disagree(dump, pod, "the scheduler met an error, so there is nothing to compare")
                continue
            ours = verdicts[pod]
            wrong = {node for node, rule in ours.items() if not rule} ^ set(real)
            if differing := {node: ours.get(node, "absent") or "fits" for node in sorted(wrong)}:
                self._disagree(dump, pod, f"the scheduler disagrees with {differing}")

    def _count(self, dump: Path, verdicts: Object) -> None:
        raise NotImplementedError

    def _is_telling(self) -> bool:
        raise NotImplementedError

    def _has_seen(self, names: str, wording: str) -> bool:
        for name in names.split():
            print(f"  {name:20} {wording.format(self._seen[name])}")
        return self._sets["partial"] > self._sets.total() / 2 and all(self._seen[name] for name in names.split())


def _extent(real: list[str] | None, nodes: int) -> str:
    return "error" if real is None else "empty" if not real else "full" if len(real) == nodes else "partial"


def _of_kind(dump: Path, kind: str) -> dict[str, Object]:
    items = [item for item in map(json.loads, dump.read_text().splitlines()) if item["kind"] == kind]
    return {f"{item['metadata']['namespace']}/{name_of(item)}": item for item in items}


class RuleComparison(Comparison):
    title = "pods"

    def _count(self, dump: Path, verdicts: Object) -> None:
        self._seen.update(rule for nodes in verdicts.values() for rule in nodes.values())

    def _is_telling(self) -> bool:
        return self._has_seen(RULES, "rejected {:6} nodes")


class ClaimComparison(Comparison):
    title = "pods with claims"

    def _count(self, dump: Path, verdicts: Object) -> None:
        for key, pod in _of_kind(dump, "Pod").items():
            if {"", "DynamicResources"} <= set(verdicts.get(key, {}).values()):
                self._seen.update(pod["metadata"]["annotations"][claims.USES].split())

    def _is_telling(self) -> bool:
        return self._has_seen(f"{claims.FEATURES} {claims.GATED_FEATURES}", "in {:6} pods that fit only some nodes")


class SelectorComparison(Comparison):
    """An error on one device ends the scheduler's attempt, so then we must have an error on some device too."""

    title = "selectors"

    def check(self, dump: Path, kubeconfig: Path | None = None) -> None:
        results = self._ask("--selectors", dump)
        resource_claims = _of_kind(dump, "ResourceClaim")
        for pod, real in json.loads(dump.with_suffix(".feasible").read_text()).items():
            self._sets[_extent(real, expressions.NODES)] += 1
            ours = results[pod]
            if isinstance(ours, str):
                agrees = False  # It was not even parsed.
            elif any(isinstance(result, str) for result in ours.values()):
                agrees = real is None
            else:
                agrees = real == sorted(node for node, result in ours.items() if result)
            if not agrees:
                selector = resource_claims[pod]["spec"]["devices"]["requests"][0]["exactly"]["selectors"][0]
                theirs = "an error" if real is None else real
                self._disagree(dump, pod, f"for {selector['cel']['expression']} the scheduler has {theirs}, we {ours}")

    def _is_telling(self) -> bool:
        return all(self._sets[extent] > self._sets.total() / 20 for extent in ("error", "empty", "partial", "full"))
