"""What the plan costs, and the bill once the real scheduler has placed every pod."""

import json
import random
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench import samples
from bench.arena import Contender, fresh_world, peer_with
from bench.bound import lower_bound
from bench.figure import Figure
from harness.api import wait_for
from harness.daemon import BINARY
from harness.world import CAPACITY, PRICE
from standin.hardware import GPU, Hardware


def plan_and_bill(sample: samples.Sample, contender: Contender) -> tuple[float, float]:
    with fresh_world(scheduling=True) as world:
        groups = []
        for index, (size, price) in enumerate(sample.prices.items()):
            hardware = Hardware(
                size.millicores // 1000, size.mib, gpus=size.gpus, reserved_millicores=0, reserved_mib=0
            )
            hints = {PRICE: str(price), CAPACITY + "maxPods": "110"}
            groups.append(
                (world.group(f"g{index}", hardware, kind="MachineSet", bounds=(0, 600), annotations=hints), price)
            )
        pods = list(sample.pods.elements())
        random.Random(1).shuffle(pods)
        for index, size in enumerate(pods):
            gpus = {GPU: str(size.gpus)} if size.gpus else None
            world.pod(f"pod-{index}", cpu=f"{size.millicores}m", memory=f"{size.mib}Mi", extra=gpus)
        world.wait_until_unschedulable(len(pods))
        plan = json.loads(subprocess.check_output([BINARY, "plan", f"--kubeconfig={world.kubeconfig}", "-o", "json"]))
        if plan["unserved"]:
            raise RuntimeError(f"the plan leaves pods over: {plan['unserved']}")
        with contender.running(world):
            unbound = {"fieldSelector": "spec.nodeName="}
            wait_for("every pod to have a node", lambda: not world.api.list("v1", "Pod", None, **unbound), timeout=900)
        return plan["hourlyCost"]["after"], sum((world.replicas(group) or 0) * price for group, price in groups)


def measure(peer_program: str | None, traces: Path | None) -> Iterator[Figure]:
    peer = peer_with(peer_program, ())
    generated = [samples.generated(1, with_gpus=False), samples.generated(2, with_gpus=True)]
    for sample in [*(samples.from_traces(traces) if traces else ()), *generated]:
        bound = lower_bound(sample)
        plan, bill = plan_and_bill(sample, Contender())
        theirs = plan_and_bill(sample, peer)[1] / bound if peer else None
        yield Figure(f"Plan over the bound of {bound:.1f}, {sample.name}", "times", plan / bound, at_most=1.05)
        yield Figure(f"Bill over that bound, {sample.name}", "times", bill / bound, theirs, 1.15)
