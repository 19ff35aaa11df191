"""What the tests of scale-down look at on Nodes and pods."""

from harness import objects
from harness.api import Object, name_of, wait_for
from harness.daemon import Daemon
from harness.world import World
from standin.machines import Removed, is_deleting, is_marked

HARD_TAINT = "ToBeDeletedByClusterAutoscaler"
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
SCALE_DOWN_DISABLED = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
PROVISION_TIME = "cluster.x-k8s.io/autoscaling-options-maxnodeprovisiontime"


def tainted(world: World, key: str = HARD_TAINT) -> list[str]:
    return [name_of(node) for node in world.nodes() if any(t["key"] == key for t in node["spec"].get("taints", []))]


def cordoned(world: World) -> list[str]:
    return [name_of(node) for node in world.nodes() if node["spec"].get("unschedulable")]


def marked(world: World) -> list[str]:
    """Those that have yet to be deleted."""
    return [name_of(machine) for machine in world.machines() if is_marked(machine) and not is_deleting(machine)]


def wrongly_removed(world: World) -> list[Removed]:
    return [gone for gone in world.standin.removed if gone.pods or not gone.marked]


def add_room(world: World) -> None:
    """A node of no group."""
    world.api.create(objects.node("spare", {"cpu": "4", "memory": "8Gi", "pods": "110"}))


def occupy(world: World, nodes: list[str]) -> None:
    """Gives each a pod that may not be evicted."""
    for node in nodes:
        world.pod(f"on-{node}", annotations={SAFE_TO_EVICT: "false"}, cpu="3", nodeName=node)
    for node in nodes:
        world.wait_until_running(f"on-{node}")


def wait_for_budget(world: World, budget: Object, allowed: int) -> None:
    wait_for("the budget's status", lambda: int(world.api.refresh(budget)["status"]["disruptionsAllowed"]) == allowed)


def says_and_removes_nothing(world: World, daemon: Daemon, words: str) -> None:
    wait_for(f"the log to say {words!r}", lambda: words in daemon.log() or world.standin.removed)
    world.let_it_plan()
    if world.standin.removed:
        raise AssertionError(f"it removed {world.standin.removed}")
