"""What the plan costs, and the bill once the real scheduler has placed every pod."""

import json
import random
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench import samples
from bench.arena import Contender, fresh_world, peer_with, priced_groups, requests_of
from bench.bound import lower_bound
from bench.figure import Figure
from harness.api import wait_for
from harness.daemon import BINARY


def plan_and_bill(sample: samples.Sample, contender: Contender) -> tuple[float, float]:
    with fresh_world(scheduling=True) as world:
        bill = priced_groups(world, sample.prices)
        pods = list(sample.pods.elements())
        random.Random(1).shuffle(pods)
        for index, size in enumerate(pods):
            world.pod(f"pod-{index}", **requests_of(size))
        world.wait_until_unschedulable(len(pods))
        plan = json.loads(subprocess.check_output([BINARY, "plan", f"--kubeconfig={world.kubeconfig}", "-o", "json"]))
        if plan["unserved"]:
            raise RuntimeError(f"the plan leaves pods over: {plan['unserved']}")
        with contender.running(world):
            unbound = {"fieldSelector": "spec.nodeName="}
            wait_for("every pod to have a node", lambda: not world.api.list("v1", "Pod", None, **unbound), timeout=900)
        return plan["hourlyCost"]["after"], bill()


def measure(peer_program: str | None, traces: Path | None) -> Iterator[Figure]:
    peer = peer_with(peer_program, ())
    generated = [samples.generated(1, with_gpus=False), samples.generated(2, with_gpus=True)]
    for sample in [*(samples.from_traces(traces) if traces else ()), *generated]:
        bound = lower_bound(sample)
        plan, bill = plan_and_bill(sample, Contender())
        theirs = plan_and_bill(sample, peer)[1] / bound if peer else None
        yield Figure(f"Plan over the bound of {bound:.1f}, {sample.name}", "times", plan / bound, at_most=1.05)
        yield Figure(f"Bill over that bound, {sample.name}", "times", bill / bound, theirs, 1.15)
