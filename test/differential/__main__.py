"""Fails unless the simulator and the real scheduler agree on the whole set of feasible nodes for every pod."""

import argparse
import collections
import contextlib
import json
import subprocess
import sys
from pathlib import Path

from differential import recording
from harness.control_plane import ControlPlane

PODS_PER_CLUSTER = 125
RULES = """NodeUnschedulable TaintToleration NodeAffinity NodePorts NodeResourcesFit VolumeRestrictions
    NodeVolumeLimits VolumeBinding VolumeZone PodTopologySpread InterPodAffinity"""


class Comparison:
    def __init__(self, simulator: str) -> None:
        self.disagreements = 0
        self._simulator = simulator
        self._decided: collections.Counter[str] = collections.Counter()
        self._sets: collections.Counter[str] = collections.Counter()

    def check(self, dump: Path, source: list[str] | None = None) -> None:
        """Against the dump's own objects, as JSON, unless another source is given."""
        feasible = json.loads(dump.with_suffix(".feasible").read_text())
        command = [self._simulator, *(source or ["--dump", str(dump)])]
        verdicts = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=120).stdout)
        for pod, real in feasible.items():
            ours = verdicts[pod]
            wrong = {node for node, rule in ours.items() if not rule} ^ set(real)
            if differing := {node: ours.get(node, "absent") or "fits" for node in sorted(wrong)}:
                self.disagreements += 1
                print(f"{dump.stem}, pod {pod}: the scheduler disagrees with {differing}")
            if not source:
                self._decided.update(rule for rule in ours.values() if rule)
                self._sets["empty" if not real else "full" if len(real) == len(ours) else "partial"] += 1

    def report(self) -> bool:
        print(f"{self._sets.total()} pods, {self.disagreements} disagreements; feasible sets: {dict(self._sets)}")
        for rule in RULES.split():
            print(f"  {rule:20} rejected {self._decided[rule]:6} nodes")
        telling = self._sets["partial"] > self._sets.total() / 2 and all(self._decided[rule] for rule in RULES.split())
        if not telling:
            print("the pods are too few to tell: some rule never decided, or most sets were empty or full")
        return telling and not self.disagreements


def record_and_check(comparison: Comparison, seeds: range, folder: Path) -> None:
    with contextlib.closing(ControlPlane(scheduling=False)) as plane:
        recording.prepare(plane.api)
        for seed in seeds:
            recorded = recording.record(plane, seed, PODS_PER_CLUSTER)
            dump = folder / f"seed-{seed}.jsonl"
            dump.write_text("".join(json.dumps(item) + "\n" for item in recorded.objects))
            dump.with_suffix(".feasible").write_text(json.dumps(recorded.feasible))
            comparison.check(dump)
            comparison.check(dump, ["--kubeconfig", str(plane.admin_kubeconfig)])
            recording.clear(plane.api)


def main() -> int:
    parser = argparse.ArgumentParser(prog="differential", description=__doc__)
    parser.add_argument("simulator", help="the feasible_nodes program")
    parser.add_argument("folder", type=Path, help="where the recordings are kept")
    parser.add_argument("--pods", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--replay", action="store_true", help="use the recordings in the folder, and no scheduler")
    options = parser.parse_args()

    comparison = Comparison(options.simulator)
    seeds = range(options.first_seed, options.first_seed + -(-options.pods // PODS_PER_CLUSTER))
    if options.replay:
        for seed in seeds:
            comparison.check(options.folder / f"seed-{seed}.jsonl")
    else:
        options.folder.mkdir(parents=True, exist_ok=True)
        record_and_check(comparison, seeds, options.folder)
    return 0 if comparison.report() else 1


sys.exit(main())
