"""Cost workloads: empty groups with prices, and pods that are all pending."""

import csv
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

PODS = 600


class Size(NamedTuple):
    millicores: int
    mib: int
    gpus: int = 0


class Sample(NamedTuple):
    name: str
    prices: dict[Size, float]
    pods: Counter[Size]


class Load(NamedTuple):
    """Pods as Deployments."""

    prices: dict[Size, float]
    services: list[tuple[Size, int]]

    def sample(self, replicas: list[int]) -> Sample:
        sizes = (size for (size, _), count in zip(self.services, replicas, strict=True) for _ in range(count))
        return Sample("", self.prices, Counter(sizes))


def list_price(size: Size) -> float:
    return round(0.032 * size.millicores / 1000 + 0.0043 * size.mib / 1024 + 0.7 * size.gpus, 4)


def web_load(seed: int, pods: int) -> Load:
    """Services of 2 to 16 replicas, on three families of machines in three sizes."""
    dice = random.Random(seed)
    services = []
    while pods > 0:
        millicores = dice.choice([250, 500, 500, 1000, 1000, 1500, 2000, 3000])
        replicas = min(dice.randint(2, 16), pods)
        services.append((Size(millicores, millicores * 1024 * dice.choice([1, 2, 2, 4, 4, 6, 8]) // 1000), replicas))
        pods -= replicas
    machines = [Size(1000 * cpus, 1024 * cpus * ratio) for cpus in (4, 8, 16) for ratio in (2, 4, 8)]
    return Load({size: list_price(size) for size in machines}, services)


def load_from(sample: Sample, seed: int, pods: int) -> Load:
    drawn = Counter(random.Random(seed).sample(list(sample.pods.elements()), pods))
    return Load(sample.prices, list(drawn.items()))


def generated(seed: int, *, with_gpus: bool) -> Sample:
    """Three families of machines in four sizes, each up to 15% off the list price, and 40 workloads."""
    dice = random.Random(seed)
    machines = [Size(1000 * cpus, 1024 * cpus * ratio) for cpus in (4, 8, 16, 48) for ratio in (2, 4, 8)]
    machines += [Size(12_000 * gpus, 65_536 * gpus, gpus) for gpus in (1, 4, 8) if with_gpus]
    listed = {size: list_price(size) for size in machines}
    kinds = []
    for _ in range(40):
        millicores = dice.choice([500, 750, 1000, 1500, 2000, 3000, 3500, 6000, 10_000])
        gpus = dice.choice([0, 0, 1, 1, 2]) if with_gpus else 0
        kinds.append(Size(millicores, int(millicores * dice.choice([1, 2, 3, 4, 6, 10])), gpus))
    pods = Counter(dice.choices(kinds, [1 / rank for rank in range(1, len(kinds) + 1)], k=PODS))
    prices = {size: round(price * dice.uniform(0.85, 1), 4) for size, price in listed.items()}
    return Sample("generated, with GPUs" if with_gpus else "generated", prices, pods)


def from_traces(folder: Path) -> Iterator[Sample]:
    """A group's columns are CPUs, GiB, GPUs and price. Those of pods are millicores, MiB, GPUs and count."""

    def rows(path: Path) -> list[list[str]]:
        return list(csv.reader(path.read_text().splitlines()))[1:]

    groups = rows(folder / "cost-groups.csv")
    prices = {Size(1000 * int(cpus), 1024 * int(gib), int(gpus)): float(price) for cpus, gib, gpus, price in groups}
    for path in sorted(folder.glob("cost-pods-*.csv")):
        pods = Counter({Size(*map(int, size)): int(count) for *size, count in rows(path)})
        yield Sample(f"trace {path.stem.rpartition('-')[2]}", prices, pods)
