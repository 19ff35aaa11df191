"""The planners alone, and how their time and memory grow. planner.cpp does the timing."""

import json
import subprocess
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from bench.figure import Figure
from harness.control_plane import ROOT

RUNS = 5


class Case(NamedTuple):
    mode: str = "up"
    nodes: int = 5000
    pending: int = 10_000
    shapes: int = 500  # 0: no two pods are alike.
    groups: int = 30


DEVICES = Case("devices", nodes=1000, pending=2000, shapes=100)
PRICED = Case("priced", nodes=0, pending=3000, shapes=150, groups=100)

# Each tenfold step ends at the limit, or beyond it for groups.
STEPS = {
    "nodes and running pods": (Case(nodes=500), Case()),
    "pending pods": (Case(pending=1000), Case()),
    "shapes": (Case(shapes=50), Case()),
    "groups": (Case(), Case(groups=300)),
    "nodes and all pods, no two alike": (Case(nodes=500, pending=1000, shapes=0), Case(shapes=0)),
    "nodes and pods, scale-down": (Case("down", nodes=500), Case("down")),
    "nodes and pods, scale-down, no two alike": (Case("down", nodes=500, shapes=0), Case("down", shapes=0)),
    "nodes and proportional rules": (Case("rules", nodes=500, groups=100), Case("rules", groups=1000)),
}


def _median_run(case: Case, count: int = RUNS) -> dict[str, float]:
    command = [str(ROOT / "build/test/time_planner"), *map(str, case)]
    runs = sorted((json.loads(subprocess.check_output(command)) for _ in range(count)), key=itemgetter("seconds"))
    if runs[0]["unserved"] or not runs[0]["nodes"]:
        raise RuntimeError(f"{case} was not planned in full: {runs[0]}")
    return dict(runs[count // 2])


def measure() -> Iterator[Figure]:
    runs = {case: _median_run(case) for case in {case for step in STEPS.values() for case in step}}
    yield Figure("Planner: 10,000 pending pods of 500 shapes", "ms", 1000 * runs[Case()]["seconds"], at_most=100)
    for mode, what in (("warm", "a pass after one pod has changed"), ("warm-down", "the same, if it judges the nodes")):
        yield Figure(f"Planner: {what}", "ms", 1000 * _median_run(Case(mode))["seconds"], at_most=10)
    for mode, seconds in (("up", 2), ("down", 5)):
        vast, title = _median_run(Case(mode, nodes=100_000), 1), f"Planner: scale-{mode} on 100,000 nodes"
        yield Figure(f"{title}: time", "s", vast["seconds"], at_most=seconds)
        yield Figure(f"{title}: memory", "MiB", vast["peak_mib"], at_most=1536)
    yield Figure(
        "Planner: scale-down with half the nodes light", "ms", 1000 * runs[Case("down")]["seconds"], at_most=500
    )
    yield Figure(
        "Planner: 3,000 pods over 100 priced groups", "ms", 1000 * _median_run(PRICED)["seconds"], at_most=1000
    )
    devices, workload = _median_run(DEVICES), "Planner: 1,000 nodes of 8 devices, and 2,000 pending pods with claims"
    yield Figure(f"{workload}: time", "ms", 1000 * devices["seconds"], at_most=1000)
    yield Figure(f"{workload}: memory", "MiB", devices["peak_mib"], at_most=100)
    for name, (small, large) in STEPS.items():
        for what, key, unit, scale in (("time", "seconds", "ms", 1000), ("memory", "peak_mib", "MiB", 1)):
            title = f"Ten times the {name}: {what}, to {scale * runs[large][key]:,.0f} {unit}"
            yield Figure(title, "times", runs[large][key] / runs[small][key], at_most=12)
