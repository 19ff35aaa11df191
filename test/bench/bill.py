"""The bill over time: a burst of pods, of which a random half then leaves. The scheduler is the real one."""

import itertools
import random
import statistics
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from bench import samples
from bench.arena import Contender, fresh_world, peer_with, priced_groups, requests_of
from bench.bound import lower_bound
from bench.figure import Figure
from harness import objects
from harness.api import Object, collection, name_of, wait_for
from harness.world import World

PODS = 200
BOOT_SECONDS = 8
SEEDS = (1, 2, 3)
QUIET_SECONDS = 45
LONGEST_SETTLING = 420
TIMERS = tuple(
    f"--{flag}=10s"
    for flag in ("scale-down-unneeded-time", "scale-down-delay-after-add", "unremovable-node-recheck-timeout")
)


class Run(NamedTuple):
    burst: float  # Both bills are over the bound for the pods then running.
    settled: float
    seconds: float
    pod_seconds: float
    evictions: int


class PodWatch:
    """Notes when each pod first runs."""

    def __init__(self, world: World) -> None:
        self.seen: set[str] = set()
        self.started: dict[str, float] = {}
        threading.Thread(target=self._follow, args=(world,), daemon=True).start()

    def _follow(self, world: World) -> None:
        # The server ends a watch that falls behind, and a quiet one times out.
        while True:
            try:
                changes = world.api.watch(collection("v1", "Pod", world.namespace))
                for pod in itertools.chain(world.api.list("v1", "Pod", world.namespace), changes):
                    self.seen.add(name_of(pod))
                    if pod["status"]["phase"] == "Running":
                        self.started.setdefault(name_of(pod), time.monotonic())
            except TimeoutError:
                continue
            except (OSError, ValueError):
                return  # The control plane has stopped.


def remove_half(world: World, deployments: list[Object], seed: int) -> list[int]:
    """Returns the replicas that are left."""
    pods = sorted(world.api.list("v1", "Pod", world.namespace), key=name_of)
    leaving = random.Random(seed).sample(pods, len(pods) // 2)
    for pod in leaving:
        world.api.annotate(pod, {"controller.kubernetes.io/pod-deletion-cost": "-1"})
    gone = Counter(pod["metadata"]["labels"]["app"] for pod in leaving)
    left = [each["spec"]["replicas"] - gone[name_of(each)] for each in deployments]
    for deployment, replicas in zip(deployments, left, strict=True):
        world.scale(deployment, replicas)
    return left


def wait_until_settled(state: Callable[[], object]) -> None:
    last, changed, end = state(), time.monotonic(), time.monotonic() + LONGEST_SETTLING
    while time.monotonic() < min(changed + QUIET_SECONDS, end):
        time.sleep(2)
        if (now := state()) != last:
            last, changed = now, time.monotonic()


def run(load: samples.Load, contender: Contender, seed: int) -> Run:
    replicas = [count for _, count in load.services]
    with fresh_world(scheduling=True) as world:
        world.grant("plimsoll", [{"apiGroups": [""], "resources": ["pods/status"], "verbs": ["patch"]}])
        bill = priced_groups(world, load.prices, BOOT_SECONDS)
        watch = PodWatch(world)
        deployments = [
            world.api.create(
                objects.workload(
                    "Deployment", f"s{i:03}", world.namespace, objects.pod_spec(**requests_of(size)), replicas=count
                )
            )
            for i, (size, count) in enumerate(load.services)
        ]
        world.wait_until_unschedulable(sum(replicas))
        began = time.monotonic()
        with contender.running(world, *TIMERS):
            wait_for("every pod to run", lambda: len(watch.started) >= sum(replicas), timeout=900)
            waits = [started - began for started in list(watch.started.values())]
            burst = bill()
            world.standin.period = 0.4  # So that several runs can share the machine.
            left = remove_half(world, deployments, seed)
            wait_until_settled(lambda: (bill(), len(watch.seen), len(watch.started)))
            settled = bill()
    bounds = [lower_bound(load.sample(counts)) for counts in (replicas, left)]
    return Run(burst / bounds[0], settled / bounds[1], max(waits), sum(waits), len(watch.seen) - sum(replicas))


def loads(traces: Path | None) -> dict[str, list[samples.Load]]:
    with_gpus = next(samples.from_traces(traces)) if traces else samples.generated(2, with_gpus=True)
    return {
        "web": [samples.web_load(seed, PODS) for seed in SEEDS],
        "GPU": [samples.load_from(with_gpus, seed, PODS) for seed in SEEDS],
    }


def figures(name: str, setting: str, runs: list[Run], plain: list[Run], peers: list[Run]) -> Iterator[Figure]:
    steers, consolidates = setting == "--steer-pods", setting == "--consolidate"
    rows: list[tuple[str, str, str, float | None]] = [
        ("burst", "Bill after the burst", "times", 1.05 if steers else 1.15),
        ("seconds", "Until every pod runs", "s", (1 if steers else 3) * BOOT_SECONDS + 10),
        ("pod_seconds", "Time pending, over all pods", "s", None),
        ("settled", "Bill once settled", "times", 1.10 if consolidates else None),
        ("evictions", "Evictions", "", PODS // 4 if consolidates else None),
    ]
    for field, title, unit, target in rows:
        ours, theirs = ([getattr(each, field) for each in side] for side in (runs, peers))
        yield Figure(
            f"{title}, {name}, {setting}",
            unit,
            statistics.median(ours),
            statistics.median(theirs) if theirs else None,
            target,
        )
    rivals, whose = (plain, "that without it") if consolidates else (peers, "the peer's")
    if rivals and not steers:
        worst = max(ours.settled / theirs.settled for ours, theirs in zip(runs, rivals, strict=True))
        yield Figure(f"Worst settled bill over {whose}, {name}, {setting}", "times", worst, at_most=1)


def measure(peer_program: str | None, traces: Path | None, jobs: int) -> Iterator[Figure]:
    contenders = {"with prices": Contender()} | {
        flag: Contender(flags=(flag,)) for flag in ("--steer-pods", "--consolidate")
    }
    peer = peer_with(peer_program, ())
    with ProcessPoolExecutor(jobs) as pool:
        started = {
            (name, setting): [pool.submit(run, load, contender, seed) for seed, load in zip(SEEDS, kind, strict=True)]
            for name, kind in loads(traces).items()
            for setting, contender in (contenders | ({"peer": peer} if peer else {})).items()
        }
        for name, setting in started:
            runs = (
                [each.result() for each in started.get((name, side), [])] for side in (setting, "with prices", "peer")
            )
            if setting != "peer":
                yield from figures(name, setting, *runs)
