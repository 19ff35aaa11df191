"""Measures the real binary from outside, and prints a table. Exits with 1 if a target is missed."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import bill, chart, churn, cost, figure, planner, proportional, reaction, scale, shapes, soak

WORKLOADS: dict[str, Callable[[argparse.Namespace], Iterator[figure.Figure]]] = {
    "reaction": lambda options: reaction.measure(options.peer),
    "scale": lambda options: scale.measure(options.peer),
    "churn": lambda options: churn.measure(options.peer),
    "planner": lambda _: planner.measure(),
    "shapes": lambda _: shapes.measure(),
    "cost": lambda options: cost.measure(options.peer, options.traces),
    "bill": lambda options: bill.measure(options.peer, options.traces, options.jobs),
    "proportional": lambda _: proportional.measure(),
    "soak": lambda options: soak.measure(options.soak_pods),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="hack/bench", description=__doc__)
    parser.add_argument(
        "workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(WORKLOADS)}; all if none is named"
    )
    parser.add_argument("--peer", metavar="PATH", help="a Cluster Autoscaler binary to measure in the same run")
    parser.add_argument("--traces", metavar="FOLDER", type=Path, help="more cost samples; see test/bench/samples.py")
    parser.add_argument("--jobs", metavar="N", type=int, default=3, help="runs of bill at a time; 3 by default")
    parser.add_argument("--soak-pods", metavar="N", type=int, default=1_000_000, help="a million by default")
    parser.add_argument("--chart", metavar="FILE", type=Path, help="draw the comparison with the peer, as SVG")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"no workload is named {unknown.pop()!r}; choose from {', '.join(WORKLOADS)}")
    if options.peer and not os.access(options.peer, os.X_OK):
        parser.error(f"--peer: {options.peer!r} is not a program; give the path of one")

    figures = []
    print(figure.HEADING)
    for name in options.workloads or WORKLOADS:
        for measured in WORKLOADS[name](options):
            print(measured.row(), flush=True)
            figures.append(measured)
    if options.chart:
        options.chart.write_text(chart.draw(figures))
    return int(any(measured.missed for measured in figures))


sys.exit(main())
