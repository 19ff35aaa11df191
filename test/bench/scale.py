"""Start-up, rest, a relist and bursts, on 1,000 and 5,000 nodes."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bench import meter, reaction
from bench.arena import PEER_FOR_SCALE, Contender, fresh_world, peer_with, reads
from bench.big_cluster import BigCluster
from bench.figure import Figure
from harness import objects
from harness.api import Object, wait_for

PATIENCE = 600
PATIENCE_FOR_A_BURST = 120
REST = 60
RUNS = 3
FEWEST_NODES = 375
# With these there is no second pass.
ONE_PASS = Contender(flags=("--frequent-loops-enabled=false", "--scan-interval=1h"))
BURSTS: dict[str, Callable[[str], Object]] = {
    "plain": lambda app: {},
    "anti-affinity": lambda app: {"affinity": objects.one_per(objects.HOSTNAME, app)},
    "zone spread": lambda app: {"topologySpreadConstraints": objects.spread(objects.ZONE, app)},
}


@dataclass
class Run:
    elapsed: float
    cpu: float
    ordered: int = 0
    peak: float = 0
    resting_cpu: float = 0
    resting_reads: int = 0


def run(cluster: BigCluster, contender: Contender, nodes: int, rest: float = 0, patience: float = PATIENCE) -> Run:
    """From the start of the process until so many nodes are ordered."""
    began = time.monotonic()
    with contender.running(cluster.world) as daemon:
        while cluster.ordered() < nodes and time.monotonic() < began + patience:
            daemon.require_running()
            time.sleep(0.1)
        result = Run(time.monotonic() - began, meter.cpu_seconds(daemon.pid))
        time.sleep(5)  # For the last writes.
        cpu, read = meter.cpu_seconds(daemon.pid), len(reads(cluster.world))
        time.sleep(rest)
        result.resting_cpu = meter.cpu_seconds(daemon.pid) - cpu
        result.resting_reads = len(reads(cluster.world)) - read
        result.ordered, result.peak = cluster.ordered(), meter.peak_mib(daemon.pid)
    cluster.reset()
    return result


def median_run(cluster: BigCluster, contender: Contender, nodes: int, patience: float = PATIENCE) -> Run:
    """By CPU time. A run that is cut off is not repeated."""
    runs = [run(cluster, contender, nodes, patience=patience)]
    while len(runs) < RUNS and runs[-1].ordered >= nodes:
        runs.append(run(cluster, contender, nodes, patience=patience))
    return runs[-1] if runs[-1].ordered < nodes else sorted(runs, key=lambda result: result.cpu)[RUNS // 2]


def peak_with_relist(cluster: BigCluster) -> float:
    """A restarted API server has forgotten the watches' versions. The outage outlasts a Lease, so there is none."""
    world = cluster.world

    def lists() -> int:
        return sum(path.startswith("/api/v1/pods") for path in reads(world))

    with Contender(flags=("--leader-elect=false",)).running(world) as daemon:
        wait_for("the first order", cluster.ordered, timeout=PATIENCE)
        before = lists()
        world.plane.stop("kube-apiserver")
        world.plane.start_api_server()
        wait_for("a second list", lambda: lists() > before, timeout=PATIENCE)
        late = world.unschedulable_pod("after-the-relist", cpu="16")
        wait_for("the second order", lambda: cluster.ordered() == 2, timeout=PATIENCE)
        world.api.delete(late)
        return meter.peak_mib(daemon.pid)


def download_seconds(cluster: BigCluster) -> float:
    """The three large lists, one after another, in the formats and from the cache that Plimsoll asks for."""
    began = time.monotonic()
    for path in ("/api/v1/pods", "/api/v1/nodes", f"/apis/{cluster.world.dialect.api_version}/machines"):
        cluster.world.api.discard(f"{path}?resourceVersion=0", "application/vnd.kubernetes.protobuf,application/json")
    return time.monotonic() - began


def one_pod(cluster: BigCluster, peer: Contender | None, *, largest: bool) -> Iterator[Figure]:
    size = f"{len(cluster.nodes):,} nodes"
    with cluster.pending([cluster.model(f"single-{len(cluster.nodes)}", "2")], 1):
        floor = download_seconds(cluster)
        ours = run(cluster, Contender(), 1, REST)
        theirs = run(cluster, peer, 1, REST) if peer else None
        if not largest:
            # A start this short is at the mercy of the machine's noise.
            for result, contender in ((ours, Contender()), (theirs, peer)):
                if result and contender:
                    median = median_run(cluster, contender, 1)
                    result.cpu, result.elapsed = median.cpu, median.elapsed
        peak = max(ours.peak, peak_with_relist(cluster))
    if not ours.ordered:
        raise RuntimeError("no node was ordered")
    slow = theirs is not None and not theirs.ordered
    yield Figure(f"Peak memory, {size}", "MiB", peak, theirs.peak if theirs else None, 60 if largest else None, 15)
    yield Figure(f"CPU to first decision, {size}", "s", ours.cpu, theirs.cpu if theirs else None, None, 20, slow)
    elapsed = theirs.elapsed if theirs else None
    yield Figure(
        f"Time to first decision, {size}", "s", ours.elapsed, elapsed, 1.5 * floor if largest else None, None, slow
    )
    resting = 1000 * theirs.resting_cpu if theirs else None
    yield Figure(f"CPU in a minute at rest, {size}", "ms", 1000 * ours.resting_cpu, resting, times_less=100)
    yield Figure(f"API reads in that minute, {size}", "", ours.resting_reads, at_most=0)


def bursts(cluster: BigCluster, peer: Contender | None) -> Iterator[Figure]:
    for number, (name, rules) in enumerate(BURSTS.items()):
        apps = [f"burst-{number}-{i}" for i in range(30)]
        with cluster.pending([cluster.model(app, "2", **rules(app)) for app in apps], 100):
            ours = median_run(cluster, ONE_PASS, FEWEST_NODES)
            theirs = median_run(cluster, peer, FEWEST_NODES, patience=PATIENCE_FOR_A_BURST) if peer else None
        if ours.ordered < FEWEST_NODES:
            raise RuntimeError(f"one pass ordered only {ours.ordered} nodes")
        slow = theirs is not None and theirs.ordered < FEWEST_NODES
        yield Figure(f"CPU for 3,000 pods, {name}", "s", ours.cpu, theirs.cpu if theirs else None, None, 30, slow)
        ordered = theirs.ordered if theirs else None
        yield Figure(f"Nodes ordered for them, {name}", "", ours.ordered, ordered, int(1.02 * FEWEST_NODES))


def measure(peer_program: str | None) -> Iterator[Figure]:
    peer = peer_with(peer_program, PEER_FOR_SCALE)
    with fresh_world() as world:
        cluster = BigCluster(world)
        cluster.grow_to(1000)
        yield from one_pod(cluster, peer, largest=False)
        yield from bursts(cluster, peer)
        cluster.grow_to(5000)
        yield from one_pod(cluster, peer, largest=True)
        median = reaction.median_reaction(cluster, Contender())
        yield Figure("Unschedulable to scale write, 5,000 nodes", "s", median, at_most=reaction.TARGET)
