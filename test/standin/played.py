"""Plays Cluster API's controllers, or OpenShift's: turns replicas into Machines, and drains those that are deleted."""

import contextlib
import copy
import time

from harness.api import Api, ApiError, Object, name_of, path_of, timestamp
from harness.objects import make
from standin import kubelet
from standin.boot import UNINITIALIZED, is_available, provider_id, spec_taints
from standin.crds import MACHINE_API, Dialect
from standin.deletion_order import age, victims
from standin.hardware import Fate
from standin.machines import NO_MACHINES, StandIn, annotations_of, is_deleting, owned_by, reference_to, retried

REVISION = "machinedeployment.clusters.x-k8s.io/revision"
OUTDATED = {"key": "node.cluster.x-k8s.io/outdated-revision", "effect": "PreferNoSchedule"}
# A change of these, or of the template's labels, reaches the Machines without a rollout.
IN_PLACE = ("taints", "deletion", "minReadySeconds", "readinessGates", "nodeDrainTimeout", "nodeDeletionTimeout")
DRAIN_RETRY = 20  # In turns.


def revision_of(machine_set: Object) -> int:
    return int(annotations_of(machine_set).get(REVISION, 0))


def needs_rollout(machine_set: Object, deployment: Object) -> bool:
    old, new = (
        {key: value for key, value in item["spec"]["template"]["spec"].items() if key not in IN_PLACE}
        for item in (machine_set, deployment)
    )
    return old != new


def counted(item: Object, what: str) -> int:
    return int(item.get("status", {}).get(what, 0))


class Played(StandIn):
    def __init__(self, management: Api, workload: Api, dialect: Dialect) -> None:
        self.frozen: set[str] = set()  # Names of groups whose replicas are not acted on.
        self.strip_replicas = False  # As a GitOps tool does when its manifest leaves them out, and no webhook objects.
        self.hold_labels = False  # Nodes are not linked to their Machines, nor given their labels.
        self.topologies: dict[str, int] = {}  # The replicas that a Cluster states for these groups.
        self.health_checks: dict[str, float] = {}  # How long these groups' Machines may take to join.
        self._turns: dict[str, tuple[float, list[str]]] = {}
        self._last_replicas: dict[str, int] = {}
        self._next_drain: dict[str, float] = {}
        self._synced: dict[str, tuple[Object, list[Object]]] = {}
        super().__init__(management, workload, dialect)

    def _list_groups(self) -> list[Object]:
        return [item for kind in self._dialect.scalable_kinds for item in self._list(kind)]

    def _reconcile(self, groups: list[Object], machines: list[Object]) -> None:
        outdated: set[str] = set()
        for group in groups:
            is_deployment = group["kind"] == "MachineDeployment"
            children = owned_by(group, groups if is_deployment else machines)
            if is_deployment:
                for old in sorted(children, key=revision_of)[:-1]:
                    outdated |= {name_of(machine) for machine in owned_by(old, machines)}
            stopped = name_of(group) in self.frozen or f"{self._dialect.group}/paused" in annotations_of(group)
            if stopped or not self._takes_turn(group, children):
                continue
            with retried():
                if self._override_replicas(group):
                    continue
                if is_deployment:
                    self._reconcile_deployment(group, sorted(children, key=revision_of), machines)
                elif group["kind"] == "MachinePool":
                    self._reconcile_pool(group, children)
                else:
                    self._reconcile_set(group, children)
        for machine in machines:
            with retried():
                if is_deleting(machine):
                    self._finish_deleting(machine)
                elif name_of(machine) in self._boots:
                    self._reconcile_machine(machine, outdated=name_of(machine) in outdated)

    def _takes_turn(self, group: Object, children: list[Object]) -> bool:
        """A change is acted on at once, and the next one only after the pace."""
        uid, now = group["metadata"]["uid"], time.monotonic()
        versions = [item["metadata"]["resourceVersion"] for item in (group, *children)]
        last, seen = self._turns.get(uid, (-self.pace, []))
        if now - last < self.pace:
            return False
        if versions != seen:
            self._turns[uid] = (now, versions)
        return True

    def _override_replicas(self, group: Object) -> bool:
        """Does what the topology controller and the defaulting webhook would."""
        uid, replicas = group["metadata"]["uid"], group["spec"].get("replicas")
        stated = self.topologies.get(name_of(group), replicas)
        if stated != replicas:
            self.state_replicas(group, stated)
            return True
        if replicas is not None:
            self._last_replicas[uid] = replicas
        elif not self.strip_replicas and self._dialect != MACHINE_API:
            minimum = annotations_of(group).get(f"{self._dialect.group}/cluster-api-autoscaler-node-group-min-size")
            self._update(group, {"replicas": self._last_replicas.get(uid, int(minimum or 1))})
            return True
        return False

    def state_replicas(self, group: Object, count: int) -> None:
        """As a Cluster's topology does, from now on."""
        owned = {"labels": {"topology.cluster.x-k8s.io/owned": ""}}
        where = (group["apiVersion"], group["kind"], name_of(group), group["metadata"]["namespace"])
        self._management.apply(make(*where, metadata=owned, spec={"replicas": count}), "capi-topology")
        self.topologies[name_of(group)] = count

    def _update(self, item: Object, spec: Object) -> None:
        version = {"resourceVersion": item["metadata"]["resourceVersion"]}
        self._management.patch(item, {"metadata": version, "spec": spec})

    def _child(self, kind: str, owner: Object, spec: Object, **metadata: object) -> Object:
        fields: Object = {"ownerReferences": [reference_to(owner)], **metadata}
        where = (owner["apiVersion"], kind, self._name_under(owner), owner["metadata"]["namespace"])
        return self._management.create(make(*where, metadata=fields, spec=spec))

    def _report(self, group: Object, status: Object) -> None:
        """Comes last, since a generation is observed only once it has been acted on."""
        changed = self._set_status(group, status | {"observedGeneration": group["metadata"]["generation"]})
        settled = not changed and group["spec"].get("replicas", -1) == status.get("replicas")
        if settled and self.strip_replicas and not group["metadata"].get("ownerReferences"):
            self._update(group, {"replicas": None})

    def _reconcile_deployment(self, deployment: Object, sets: list[Object], machines: list[Object]) -> None:
        if "replicas" in deployment["spec"]:
            self._roll(deployment, sets, machines)
        totals = {what: sum(counted(item, what) for item in sets) for what in ("replicas", "availableReplicas")}
        self._report(deployment, totals)

    def _roll(self, deployment: Object, sets: list[Object], machines: list[Object]) -> None:
        spec = deployment["spec"]
        current = next((item for item in sets if not needs_rollout(item, deployment)), None)
        if spec.get("paused"):
            if sets:
                self._resize(sets[-1], spec["replicas"] - sum(item["spec"]["replicas"] for item in sets[:-1]))
            return
        old = [item for item in sets if item is not current]
        left = sum(item["spec"]["replicas"] for item in old)
        strategy = spec.get("rollout", spec).get("strategy", {}).get("type")
        wanted = max(0, spec["replicas"] - left + (left > 0 and strategy != "OnDelete"))
        wanted = min(wanted, spec["replicas"])
        if not current:
            revision = {REVISION: str(max(map(revision_of, sets), default=0) + 1)}
            labels = {"cluster.x-k8s.io/deployment-name": name_of(deployment)}
            copied = {key: spec[key] for key in ("clusterName", "selector", "template")} | {"replicas": wanted}
            self._child(
                "MachineSet", deployment, copied, annotations=annotations_of(deployment) | revision, labels=labels
            )
            return
        if current["spec"]["template"] != spec["template"]:
            changed = current | {"spec": current["spec"] | {"template": spec["template"], "replicas": wanted}}
            self._management.request("PUT", path_of(current), changed)
        else:
            self._resize(current, wanted)
        spare = left + min(counted(current, "availableReplicas"), wanted) - spec["replicas"]
        for item in old:
            size, own = item["spec"]["replicas"], owned_by(item, machines)
            if size == 0 and not own:
                self._management.delete(item)
            elif size > 0 and spare > 0:
                self._resize(item, size - 1)
                spare = 0
            elif strategy == "OnDelete":
                self._resize(item, min(size, sum(not is_deleting(machine) for machine in own)))

    def _resize(self, machine_set: Object, count: int) -> None:
        if machine_set["spec"]["replicas"] != max(count, 0):
            self._management.patch(machine_set, {"spec": {"replicas": max(count, 0)}})

    def _reconcile_set(self, group: Object, machines: list[Object]) -> None:
        if self._dialect == MACHINE_API:
            machines = [machine for machine in machines if not is_deleting(machine)]
        surplus = len(machines) - group["spec"].get("replicas", len(machines))
        for _ in range(-surplus):
            self._add_machine(group)
        ranked = victims(group, machines, self._dialect)
        for machine in ranked[: max(surplus, 0)]:
            if not is_deleting(machine):
                self._management.delete(machine)
        for machine in machines:
            self._update_in_place(machine, group["spec"]["template"])
        nodes = [self._nodes.get(name_of(machine)) for machine in machines if not is_deleting(machine)]
        available = sum(is_available(node) for node in nodes if node)
        self._report(group, {"replicas": len(machines), "availableReplicas": available})

    def _update_in_place(self, machine: Object, template: Object) -> None:
        labels, taints = template["metadata"]["labels"], template["spec"].get("taints")
        if not labels.items() <= machine["metadata"]["labels"].items() or machine["spec"].get("taints") != taints:
            self._management.patch(machine, {"metadata": {"labels": labels}, "spec": {"taints": taints}})

    def _reconcile_pool(self, pool: Object, machines: list[Object]) -> None:
        if NO_MACHINES in annotations_of(pool):
            ids = self._resize_bare_pool(pool)
        else:
            live = [machine for machine in machines if not is_deleting(machine)]
            for _ in range(pool["spec"].get("replicas", 0) - len(live)):
                self._add_machine(pool)
            self._shrink_pool(pool, live)
            ids = sorted(machine["spec"]["providerID"] for machine in machines if "providerID" in machine["spec"])
        ready = not self.pools_unready
        status: Object = {"initialization": {"infrastructureProvisioned": ready}}
        if self._dialect.version == "v1beta1":
            status = {"infrastructureReady": ready}
        listed = pool["spec"].get("providerIDList", [])
        if self.hold_provider_ids or not ready:
            ids = listed
        if ids != listed:
            self._management.patch(pool, {"spec": {"providerIDList": ids or None}})
        self._report(pool, status | {"replicas": len(ids)})

    def _add_machine(self, group: Object) -> None:
        template = group["spec"]["template"]
        hardware = self.hardware[template["spec"].get("infrastructureRef", group["metadata"])["name"]]
        labels = template["metadata"]["labels"]
        machine = self._child("Machine", group, template["spec"], labels=labels, finalizers=["example.com/standin"])
        self._boot(name_of(machine), hardware, template["spec"])

    def _reconcile_machine(self, machine: Object, *, outdated: bool) -> None:
        name = name_of(machine)
        boot, node = self._boots[name], self._nodes.get(name)
        had_node = "nodeRef" in machine.get("status", {})
        if not had_node and age(machine) > self.health_checks.get(machine["metadata"]["labels"].get("group"), 1e9):
            self._management.delete(machine)
        elif not boot.has_instance:
            self._set_status(machine, self._status_without_instance(boot.hardware.fate))
        elif "providerID" not in machine["spec"]:
            self._management.patch(machine, {"spec": {"providerID": provider_id(name)}})
            self._set_status(machine, {"phase": "Provisioned"} | self._condition("InfrastructureReady", True, "Ready"))
        elif node and (had_node or not self.hold_labels):
            ready = kubelet.is_ready(node)
            health = self._condition("NodeHealthy", ready, "NodeHealthy" if ready else "NodeNotHealthy")
            self._set_status(machine, {"nodeRef": {"name": name}, "phase": "Running"} | health)
            self._sync_node(machine, node, outdated=outdated)
        elif had_node:
            reason = "NodeNotFound" if self._dialect.version == "v1beta1" else "NodeDeleted"
            self._set_status(machine, self._condition("NodeHealthy", False, reason))

    def _condition(self, kind: str, holds: bool, reason: str) -> Object:
        condition = {"type": kind, "status": str(holds), "reason": reason, "message": ""}
        return {} if self._dialect == MACHINE_API else {"conditions": [condition | {"lastTransitionTime": timestamp()}]}

    def _status_without_instance(self, fate: Fate) -> Object:
        """Only OpenShift sets the phase Failed."""
        status = {"phase": "Provisioning"} | self._condition("InfrastructureReady", False, "NotReady")
        if self._dialect == MACHINE_API:
            return {"phase": "Failed", "errorMessage": "out of capacity"} if fate is Fate.FAILS else status
        if not (failure := fate.failure()):
            return status
        return status | (failure if self._dialect.version == "v1beta1" else {"deprecated": {"v1beta1": failure}})

    def _sync_node(self, machine: Object, node: Object, *, outdated: bool) -> None:
        """One write brings the labels and lifts the start-up taint."""
        own = machine["metadata"]["labels"]
        labels = {key: value for key, value in own.items() if key.startswith(("node-role.", "node.cluster."))}
        labels |= machine["spec"].get("metadata", {}).get("labels", {})
        taints = spec_taints(machine["spec"]) + ([OUTDATED] if outdated else [])
        before = self._synced.get(name_of(node))
        if before == (labels, taints):
            return
        dropped = [UNINITIALIZED, *(before[1] if before else []), *taints]
        node = self._workload.refresh(node)
        kept = [taint for taint in node["spec"].get("taints", []) if taint not in dropped]
        metadata = {"resourceVersion": node["metadata"]["resourceVersion"], "labels": labels}
        self._workload.patch(node, {"metadata": metadata, "spec": {"taints": kept + taints}})
        self._synced[name_of(node)] = copy.deepcopy((labels, taints))

    def _finish_deleting(self, machine: Object) -> None:
        node = self._nodes.get(name_of(machine))
        self._set_status(machine, {"phase": "Deleting"})
        if (node and not self._drain(node)) or self.hold_finalizers:
            return
        self._terminate(name_of(machine))
        self._workload.delete(make("v1", "Node", name_of(machine)))
        self._management.patch(machine, {"metadata": {"finalizers": None}})

    def _drain(self, node: Object) -> bool:
        """Says whether it is empty. A budget can hold it up for ever."""
        name = name_of(node)
        if not node["spec"].get("unschedulable"):
            self._workload.patch(node, {"spec": {"unschedulable": True}})
        pods = [pod for pod in self._workload_on(name) if kubelet.is_ready(node) or not is_deleting(pod)]
        if pods and time.monotonic() >= self._next_drain.get(name, 0):
            self._next_drain[name] = time.monotonic() + DRAIN_RETRY * self.pace
            for pod in pods:
                eviction = make("policy/v1", "Eviction", name_of(pod), pod["metadata"]["namespace"])
                with contextlib.suppress(ApiError):
                    self._workload.request("POST", path_of(pod) + "/eviction", eviction)
        return not pods
