"""Measures the real binary from outside, with default flags. Exits with 1 if a target is missed."""

import argparse
import contextlib
import statistics
import sys

from bench import proportional, reaction
from harness.control_plane import ControlPlane
from harness.world import World
from standin import crds


def run_reaction(world: World) -> bool:
    times = reaction.measure(world)
    median = statistics.median(times)
    print(
        f"Unschedulable pod to scale write, {len(times)} pods: median {median:.3f} s, "
        f"from {min(times):.3f} to {max(times):.3f} s (target: a median of at most 0.3 s)"
    )
    return median <= 0.3


def run_proportional(world: World) -> bool:
    usage = proportional.measure(world)
    print(
        f"Proportional mode, {proportional.NODES} nodes: peak {usage.peak_mib:.1f} MiB, "
        f"{usage.start_up_cpu_seconds:.2f} CPU-s to start, then {usage.millicores:.1f}m (targets: 20 MiB and 50m)"
    )
    return usage.peak_mib <= 20 and usage.millicores <= 50


WORKLOADS = {"reaction": run_reaction, "proportional": run_proportional}


def main() -> int:
    parser = argparse.ArgumentParser(prog="hack/bench", description=__doc__)
    parser.add_argument("workload", nargs="?", choices=WORKLOADS, help="all of them if none is named")
    chosen = parser.parse_args().workload
    missed = 0
    for name in [chosen] if chosen else WORKLOADS:
        # A control plane of its own, which takes everything with it.
        with contextlib.closing(ControlPlane(scheduling=False)) as plane:
            crds.install(plane.api, crds.Dialect())
            plane.install_shipped_role()
            world = World(plane)
            try:
                missed += not WORKLOADS[name](world)
            finally:
                for daemon in world.daemons:
                    daemon.stop()
    return 1 if missed else 0


sys.exit(main())
