"""Plays Cluster API's controllers and the cloud: turns replicas into Machines and Nodes.

It removes marked Machines first and otherwise the busiest, so a careless decrement shows up in `removed`.
"""

import contextlib
import http.client
import itertools
import threading
from dataclasses import dataclass

from harness.api import Api, ApiError, Object, name_of
from harness.objects import csi_node, make
from standin import kubelet
from standin.boot import Boot, node_for, provider_id
from standin.crds import Dialect
from standin.hardware import DISK_DRIVER, Hardware

REVISION = "machinedeployment.clusters.x-k8s.io/revision"
# Makes a MachinePool list its instances without a Machine for each.
NO_MACHINES = "standin.example.com/no-machines"


@dataclass(frozen=True)
class Removed:
    name: str
    marked: bool
    pods: tuple[str, ...]  # Those it still ran, DaemonSets aside.


def owned_by(owner: Object, items: list[Object]) -> list[Object]:
    uid = owner["metadata"]["uid"]
    return [item for item in items if any(o["uid"] == uid for o in item["metadata"].get("ownerReferences", []))]


def is_deleting(item: Object) -> bool:
    return "deletionTimestamp" in item["metadata"]


class StandIn:
    def __init__(self, management: Api, workload: Api, dialect: Dialect) -> None:
        self.hardware: dict[str, Hardware] = {}  # By template name, or on OpenShift by group name.
        self.removed: list[Removed] = []
        self.created: list[str] = []
        self.hold_finalizers = False
        self.hold_rollouts = False
        self.hold_starts = False
        self.hold_provider_ids = False  # A MachinePool goes on listing instances that have gone.
        self.frozen: set[str] = set()  # Names of groups whose replicas are not acted on.
        self.strip_replicas = False  # As a GitOps tool does when its manifest leaves them out.
        self.failure: BaseException | None = None
        self._management = management
        self._workload = workload
        self._dialect = dialect
        self._boots: dict[str, Boot] = {}
        self._serial = itertools.count(1)
        self._pods: list[Object] = []
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()
        if self.failure:
            raise self.failure

    def _run(self) -> None:
        while not self._stopping.wait(0.08):
            try:
                self._reconcile()
            except (OSError, http.client.HTTPException):
                continue  # The API server is restarting.
            except Exception as error:
                if not isinstance(error, ApiError) or error.status in (400, 422):
                    self.failure = error
                    return

    def _list(self, kind: str) -> list[Object]:
        if kind != "Machine" and kind not in self._dialect.scalable_kinds:
            return []
        return self._management.list(self._dialect.api_version, kind)

    def _reconcile(self) -> None:
        for deployment in self._list("MachineDeployment"):
            self._reconcile_deployment(deployment, owned_by(deployment, self._list("MachineSet")))
        # Like the real controller it reads the replicas first, so a mark made before them is always seen.
        groups = self._list("MachineSet") + self._list("MachinePool")
        machines = self._list("Machine")
        nodes = {name_of(node): node for node in self._workload.list("v1", "Node")}
        self._pods = self._workload.list("v1", "Pod")
        for group in groups:
            if NO_MACHINES in group["metadata"].get("annotations", {}):
                self._reconcile_bare_pool(group)
            elif name_of(group) not in self.frozen:
                self._reconcile_set(group, owned_by(group, machines))
        for machine in machines:
            if is_deleting(machine):
                self._finish_deleting(machine, nodes.get(name_of(machine)))
            elif boot := self._boots.get(name_of(machine)):
                boot.advance()
        kubelet.run_pods(self._workload, self._pods, nodes, may_start=not self.hold_starts)
        if any(hardware.has_disk_driver for hardware in self.hardware.values()):
            kubelet.provision_volumes(self._workload, nodes)

    def _child(self, kind: str, owner: Object, spec: Object, **metadata: object) -> Object:
        reference = {key: owner[key] for key in ("apiVersion", "kind")}
        reference |= {"name": name_of(owner), "uid": owner["metadata"]["uid"], "controller": True}
        name = f"{name_of(owner)}-{next(self._serial)}"
        fields: Object = {"ownerReferences": [reference], **metadata}
        namespace = owner["metadata"]["namespace"]
        return self._management.create(make(owner["apiVersion"], kind, name, namespace, metadata=fields, spec=spec))

    def _report(self, group: Object, count: int) -> None:
        if group.get("status", {}).get("replicas") != count:
            self._management.set_status(group, {"replicas": count})
        elif (
            self.strip_replicas
            and group["spec"].get("replicas") == count
            and not group["metadata"].get("ownerReferences")
        ):
            version = {"resourceVersion": group["metadata"]["resourceVersion"]}
            self._management.patch(group, {"metadata": version, "spec": {"replicas": None}})

    def _reconcile_deployment(self, deployment: Object, sets: list[Object]) -> None:
        spec = deployment["spec"]
        self._report(deployment, sum(item.get("status", {}).get("replicas", 0) for item in sets))
        if "replicas" not in spec or name_of(deployment) in self.frozen:
            return
        current = next((item for item in sets if item["spec"]["template"] == spec["template"]), None)
        if not current:
            annotations = deployment["metadata"].get("annotations", {}) | {REVISION: str(len(sets) + 1)}
            labels = {"cluster.x-k8s.io/deployment-name": name_of(deployment)}
            copied = {key: spec[key] for key in ("clusterName", "selector", "template")} | {"replicas": 0}
            self._child("MachineSet", deployment, copied, annotations=annotations, labels=labels)
            return
        old = [item for item in sets if item is not current and item["spec"]["replicas"] > 0]
        # A rollout surges by one, and takes one from the oldest set each time the new set has caught up.
        wanted = max(0, spec["replicas"] + bool(old) - sum(item["spec"]["replicas"] for item in old))
        if current["spec"]["replicas"] != wanted:
            self._management.patch(current, {"spec": {"replicas": wanted}})
        elif old and not self.hold_rollouts and current.get("status", {}).get("replicas") == wanted:
            self._management.patch(old[0], {"spec": {"replicas": old[0]["spec"]["replicas"] - 1}})

    def _reconcile_set(self, group: Object, machines: list[Object]) -> None:
        self._report(group, len(machines))
        template = group["spec"]["template"]
        if group["kind"] == "MachinePool" and not self.hold_provider_ids:
            ids = sorted(machine["spec"]["providerID"] for machine in machines if "providerID" in machine["spec"])
            if ids != group["spec"].get("providerIDList", []):
                self._management.patch(group, {"spec": {"providerIDList": ids or None}})
        surplus = len(machines) - group["spec"].get("replicas", len(machines))
        for _ in range(-surplus):
            labels = template["metadata"]["labels"]
            machine = self._child("Machine", group, template["spec"], labels=labels, finalizers=["example.com/standin"])
            hardware = self.hardware[template["spec"].get("infrastructureRef", group["metadata"])["name"]]
            self._boots[name_of(machine)] = Boot(self._management, self._workload, self._dialect, machine, hardware)
            self.created.append(name_of(machine))
        machines.sort(key=lambda m: (not is_deleting(m), not self._is_marked(m), -len(self._workload_on(name_of(m)))))
        for machine in machines[: max(surplus, 0)]:
            if not is_deleting(machine):
                self.removed.append(
                    Removed(name_of(machine), self._is_marked(machine), self._workload_on(name_of(machine)))
                )
                self._management.delete(machine)

    def _reconcile_bare_pool(self, pool: Object) -> None:
        ids = pool["spec"].get("providerIDList", [])
        self._report(pool, len(ids))
        spec = pool["spec"]["template"]["spec"]
        if len(ids) < pool["spec"]["replicas"]:
            name = f"{name_of(pool)}-{next(self._serial)}"
            self._workload.create(node_for(name, self.hardware[spec["infrastructureRef"]["name"]], spec, {}))
            self._management.patch(pool, {"spec": {"providerIDList": [*ids, provider_id(name)]}})

    def _is_marked(self, machine: Object) -> bool:
        return f"{self._dialect.group}/delete-machine" in machine["metadata"].get("annotations", {})

    def _workload_on(self, node: str) -> tuple[str, ...]:
        return tuple(
            name_of(pod) for pod in self._pods if pod["spec"].get("nodeName") == node and kubelet.is_workload(pod)
        )

    def _finish_deleting(self, machine: Object, node: Object | None) -> None:
        if self.hold_finalizers:
            return
        if node:
            self._workload.delete(node)
            self._workload.delete(csi_node(name_of(node), DISK_DRIVER, None))
        for pod in self._pods:
            if pod["spec"].get("nodeName") == name_of(machine):
                self._workload.delete(pod)
        with contextlib.suppress(ApiError):
            self._management.patch(machine, {"metadata": {"finalizers": None}})
