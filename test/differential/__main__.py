"""Fails unless the simulator and the real scheduler agree on the whole set of feasible nodes for every pod."""

import argparse
import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from differential import claims, expressions, recording
from differential.comparison import ClaimComparison, Comparison, RuleComparison, SelectorComparison
from harness.api import Api

PODS_PER_CLUSTER = 125


class Trial(NamedTuple):
    name: str
    seed: int
    populate: Callable[[Api, int, int], None]
    comparison: Comparison
    gated: bool = False

    def dump(self, folder: Path) -> Path:
        return folder / f"{self.name}-{self.seed}.jsonl"


def record_and_check(trials: list[Trial], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for gated in sorted({trial.gated for trial in trials}):
        with recording.recorder(gated) as recorder:
            for trial in (trial for trial in trials if trial.gated == gated):
                recorder.clear()
                trial.populate(recorder.plane.api, trial.seed, PODS_PER_CLUSTER)
                recorded = recorder.record()
                dump = trial.dump(folder)
                dump.write_text("".join(json.dumps(item) + "\n" for item in recorded.objects))
                dump.with_suffix(".feasible").write_text(json.dumps(recorded.feasible))
                trial.comparison.check(dump, recorder.plane.admin_kubeconfig)


def main() -> int:
    parser = argparse.ArgumentParser(prog="differential", description=__doc__)
    parser.add_argument("simulator", help="the feasible_nodes program")
    parser.add_argument("folder", type=Path, help="where the recordings are kept")
    parser.add_argument("--pods", type=int, default=1000, help="pods that mix every rule but that of claims")
    parser.add_argument("--claims", type=int, default=375, help="pods with claims, every other cluster with the gates")
    parser.add_argument("--selectors", type=int, default=250, help="generated CEL expressions")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--replay", action="store_true", help="use the recordings in the folder, and no scheduler")
    options = parser.parse_args()

    def seeds(pods: int) -> range:
        return range(options.first_seed, options.first_seed + -(-pods // PODS_PER_CLUSTER))

    rules = RuleComparison(options.simulator)
    devices = ClaimComparison(options.simulator)
    selectors = SelectorComparison(options.simulator)
    trials = [Trial("seed", seed, recording.populate, rules) for seed in seeds(options.pods)]
    trials += [Trial("selectors", seed, expressions.populate, selectors) for seed in seeds(options.selectors)]
    for seed in seeds(options.claims):
        gated = seed % 2 == 1
        trials.append(Trial("claims", seed, partial(claims.populate, gated=gated), devices, gated))

    if options.replay:
        for trial in trials:
            trial.comparison.check(trial.dump(options.folder))
    else:
        record_and_check(trials, options.folder)
    passed = [comparison.report() for comparison in (rules, devices, selectors)]
    return 0 if all(passed) else 1


sys.exit(main())
