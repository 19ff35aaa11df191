"""Applies manifests with kubectl, and finds out from the cluster alone what they came to."""

import itertools
import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from harness import objects
from harness.api import Object, name_of, wait_for
from harness.world import World
from standin import kubelet
from standin.boot import UNINITIALIZED
from standin.machines import annotations_of, is_deleting, owned_by
from whatifs.manifests import Group

# In the order of their deletion: each before what it creates.
CONTROLLERS = {
    "HorizontalPodAutoscaler": "autoscaling/v2",
    "CronJob": "batch/v1",
    "Job": "batch/v1",
    "Deployment": "apps/v1",
    "ReplicaSet": "apps/v1",
    "StatefulSet": "apps/v1",
    "DaemonSet": "apps/v1",
    "ReplicationController": "v1",
}
CREATES = {"CronJob": "Job", "Deployment": "ReplicaSet"}
CLUSTER_WIDE = ("PriorityClass", "RuntimeClass", "StorageClass")
POLICIES = (*CLUSTER_WIDE, "LimitRange", "ResourceQuota")
# How often a cluster must be found at rest in the wrong state before it is believed.
PATIENCE = 10


@dataclass(frozen=True)
class Outcome:
    nodes: dict[str, int]
    pending: int
    refused: int


def condition(item: Object, kind: str) -> Object:
    return next((each for each in item.get("status", {}).get("conditions", []) if each["type"] == kind), {})


def is_unschedulable(pod: Object) -> bool:
    reason = condition(pod, "PodScheduled").get("reason")
    return reason == "Unschedulable" and not pod["spec"].get("nodeName") and not pod["status"].get("nominatedNodeName")


def pods_wanted(item: Object) -> int:
    """By a controller that makes pods itself."""
    spec = item["spec"]
    if item["kind"] == "Job":
        return 0 if spec["suspend"] else int(min(spec["parallelism"], spec.get("completions", spec["parallelism"])))
    return int(item["status"]["desiredNumberScheduled"] if item["kind"] == "DaemonSet" else spec["replicas"])


class Trial:
    """The manifests get a namespace of their own, so that no quota or default touches the world's probes.

    Pods start and stop in waves, each when all else is at rest. So a pod takes longer over that than the daemon takes
    to decide, as in a real cluster, and no rollout outruns its surge by luck.
    """

    def __init__(self, world: World, directory: Path) -> None:
        self._world = world
        self._api = world.api
        self._directory = directory
        self._namespace = f"{world.namespace}-apps"
        self._serial = itertools.count(1)
        self._policies: list[Object] = []
        self._kinds: set[str] = set()
        self._bare_pods_refused = 0
        self._api.create(objects.make("v1", "Namespace", self._namespace))
        world.standin.hold_starts = True

    def close(self) -> None:
        """The world removes the pods, the claims and the groups."""

        def nothing_left() -> bool:
            found = self._controllers()
            for item in found:
                self._api.delete(item)
            return not found

        wait_for("the controllers to go", nothing_left)
        for item in self._policies:
            self._api.delete(item)

    def _controllers(self) -> list[Object]:
        kinds = [(version, kind) for kind, version in CONTROLLERS.items() if kind in self._kinds]
        return [item for kind in kinds for item in self._api.list(*kind, self._namespace)]

    def add_groups(self, groups: list[Group]) -> None:
        for group in groups:
            self._api.create(self._manifest(group))

    def _manifest(self, item: Object | Group) -> Object:
        if not isinstance(item, Group):
            where = {} if item["kind"] in CLUSTER_WIDE else {"namespace": self._namespace}
            return item | {"metadata": item["metadata"] | where}
        if item.name not in self._world.standin.hardware:
            self._world.template(item.name, item.hardware)
        zone: Object = {"failureDomain": item.zone} if item.zone else {}
        return self._world.group_manifest(
            item.name, replicas=item.replicas, bounds=(0, item.maximum), annotations=item.annotations, **zone
        )

    def write(self, items: list[Object | Group]) -> list[Path]:
        """One file of policies and one of the rest, where there are any."""
        manifests = [self._manifest(item) for item in items]
        policies = [item for item in manifests if item["kind"] in POLICIES]
        paths = []
        for part in (policies, [item for item in manifests if item not in policies]):
            if part:
                paths.append(self._directory / f"{next(self._serial)}.yaml")
                paths[-1].write_text(yaml.safe_dump_all(part))
        return paths

    def apply(self, paths: list[Path]) -> None:
        plane = self._world.plane
        kubectl = ["kubectl", f"--kubeconfig={plane.admin_kubeconfig}", f"--cache-dir={plane.directory}/cache"]
        for path in paths:
            items = list(yaml.safe_load_all(path.read_text()))
            self._policies += [item for item in items if item["kind"] in POLICIES]
            self._kinds |= {kind for item in items for kind in (item["kind"], CREATES.get(item["kind"], ""))}
            done = subprocess.run([*kubectl, "apply", "-f", path], capture_output=True, text=True, timeout=120)
            errors = [line for line in done.stderr.splitlines() if not line.startswith("Warning:")]
            refusals = [line for line in errors if "(Forbidden)" in line and ': pods "' in line]
            if done.returncode != 0 and not (errors and errors == refusals):
                raise RuntimeError(f"kubectl exited with {done.returncode}:\n{done.stderr}")
            self._bare_pods_refused += len(refusals)
            wait_for("the quotas to be counted", self._quotas_hold)

    def _quotas_hold(self) -> bool:
        """Admission goes by a quota's status, and ignores one that has none yet."""
        quotas = self._api.list("v1", "ResourceQuota", self._namespace)
        return all(item["status"].get("hard") == item["spec"]["hard"] and "used" in item["status"] for item in quotas)

    def settle(self, expected: Outcome | None = None) -> Outcome:
        """Returns once nothing is under way, and a whole pass of the daemon, if one runs, has changed nothing.

        A controller that is merely late can look like one that has finished, so any other outcome than the expected
        one must last.
        """
        for _ in range(PATIENCE):
            outcome = self._come_to_rest()
            if expected in (None, outcome):
                break
        return outcome

    def _come_to_rest(self) -> Outcome:
        while True:
            state = self._wait_for_calm()
            # Only a pending pod can make the daemon act, so a wave need not wait for a pass without one.
            if self._world.daemons and (state.pending or not (state.starting or state.stopping)):
                self._world.let_it_plan()
                if self._wait_for_calm().versions != state.versions:
                    continue
            if state.stopping:
                for pod in state.stopping:
                    self._api.delete(pod)
            elif state.starting:
                kubelet.run_pods(self._api, state.starting, state.nodes, may_start=True)
            else:
                return Outcome(state.targets, len(state.pending), state.refused + self._bare_pods_refused)

    def _wait_for_calm(self) -> "State":
        reasons = []

        def calm() -> State | None:
            self._world.check_on_helpers()
            state = State(self._world, self._namespace)
            reasons.append(next(state.under_way(self._controllers), None))
            return None if reasons[-1] else state

        try:
            # A CronJob may take a minute to fire.
            return wait_for("the cluster to come to rest", calm, timeout=150)
        except TimeoutError as error:
            raise TimeoutError(f"{error}: {reasons[-1]}") from None


class State:
    """One look at the cluster."""

    def __init__(self, world: World, namespace: str) -> None:
        api = world.api
        self._world = world
        groups = api.list(world.dialect.api_version, "MachineDeployment", world.namespace)
        self.nodes = {name_of(node): node for node in world.nodes()}
        pods = api.list("v1", "Pod", namespace)
        self.stopping = [pod for pod in pods if is_deleting(pod) and kubelet.SLOW_TO_STOP in annotations_of(pod)]
        self._pods = [pod for pod in pods if pod not in self.stopping]
        self.targets = {name_of(group): group["spec"]["replicas"] for group in groups}
        self.pending = [pod for pod in self._pods if is_unschedulable(pod)]
        self.starting = [pod for pod in self._pods if "nodeName" in pod["spec"] and pod["status"]["phase"] == "Pending"]
        self.versions = self.targets, {pod["metadata"]["uid"]: pod["spec"].get("nodeName") for pod in self._pods}
        self.refused = 0  # Complete once under_way() has found nothing.

    def under_way(self, list_controllers: Callable[[], list[Object]]) -> Iterator[str]:
        for name, target in self.targets.items():
            own = [node for key, node in self.nodes.items() if key.startswith(f"{name}-")]
            usable = [kubelet.is_ready(node) and UNINITIALIZED not in node["spec"].get("taints", []) for node in own]
            if usable != [True] * target:
                yield f"{name} does not have {target} ready nodes"
        for pod in self._pods:
            if is_deleting(pod) or not ("nodeName" in pod["spec"] or is_unschedulable(pod)):
                yield f"the pod {name_of(pod)} is neither placed nor refused by the scheduler"
        found = list_controllers()
        for item in found:
            if not self._has_acted(item, found):
                yield f"{item['kind']} {name_of(item)} has more to do: {item['status']}"

    def _has_acted(self, item: Object, controllers: list[Object]) -> bool:
        kind, spec, status = item["kind"], item["spec"], item["status"]
        if kind == "HorizontalPodAutoscaler":
            [target] = [each for each in controllers if each["kind"] == "Deployment" and name_of(each) == name_of(item)]
            return bool(spec["minReplicas"] <= target["spec"]["replicas"] <= spec["maxReplicas"])
        if kind == "CronJob":
            return bool(spec["suspend"] or owned_by(item, controllers))
        if kind != "Job" and status.get("observedGeneration") != item["metadata"]["generation"]:
            return False
        if kind == "Deployment":
            return self._rollout_waits(item, owned_by(item, controllers))
        pods = owned_by(item, self._pods)
        running = sum(pod["status"]["phase"] == "Running" for pod in pods)
        if kind == "Job" and (condition(item, "Suspended").get("status") == "True") != spec["suspend"]:
            return False
        if kind == "StatefulSet":
            if running < len(pods) and spec["podManagementPolicy"] == "OrderedReady":
                return True
            if running == len(pods) and status.get("updatedReplicas", 0) < running:
                return False
        missing = pods_wanted(item) - len(pods)
        if missing > 0 and any(
            re.search("is (forbidden|invalid)", text) for text in self._world.events(item, "FailedCreate")
        ):
            self.refused += missing
            return True
        return missing == 0

    def _rollout_waits(self, deployment: Object, sets: list[Object]) -> bool:
        """It is complete, or else has seen every pod that runs, and waits for an old one to go or a new one to run."""
        if self.stopping and deployment["spec"]["strategy"]["type"] == "Recreate":
            return True
        running = [sum(pod["status"]["phase"] == "Running" for pod in owned_by(each, self._pods)) for each in sets]
        if not sets or deployment["status"].get("availableReplicas", 0) != sum(running):
            return False
        revisions = [int(each["metadata"]["annotations"]["deployment.kubernetes.io/revision"]) for each in sets]
        newest = revisions.index(max(revisions))
        wanted = [each["spec"]["replicas"] for each in sets]
        return bool(running[newest] < wanted[newest] or wanted[newest] == sum(wanted) == deployment["spec"]["replicas"])
