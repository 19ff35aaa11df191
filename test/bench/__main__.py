"""Measures the real binary from outside, with default flags. Exits with 1 if a target is missed."""

import argparse
import contextlib
import statistics
import sys

from bench import reaction
from harness.control_plane import ControlPlane
from harness.world import World
from standin import crds

REACTION_TARGET = 0.3


def main() -> int:
    argparse.ArgumentParser(prog="hack/bench", description=__doc__).parse_args()
    with contextlib.closing(ControlPlane(scheduling=False)) as plane:
        crds.install(plane.api, crds.Dialect())
        plane.install_shipped_role()
        with contextlib.closing(World(plane)) as world:
            times = reaction.measure(world)
    median = statistics.median(times)
    print(
        f"Unschedulable pod to scale write, {len(times)} pods: median {median:.3f} s, "
        f"from {min(times):.3f} to {max(times):.3f} s (target: a median of at most {REACTION_TARGET} s)"
    )
    return 0 if median <= REACTION_TARGET else 1


sys.exit(main())
