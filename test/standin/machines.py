"""The cloud and the kubelets, under played controllers (`played`) or real ones (`provider`).

Each deleted Machine is noted with its mark and its pods, so a careless decrement shows up in `removed`.
"""

import abc
import contextlib
import http.client
import itertools
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from harness.api import Api, ApiError, Object, name_of
from harness.objects import csi_node, make
from standin import kubelet
from standin.boot import Boot, node_for, provider_id
from standin.crds import MACHINE_API, Dialect
from standin.hardware import DISK_DRIVER, Hardware
from standin.lists import Lists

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


def reference_to(owner: Object) -> Object:
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    return reference | {"name": name_of(owner), "uid": owner["metadata"]["uid"], "controller": True}


def annotations_of(item: Object) -> Object:
    return dict(item["metadata"].get("annotations", {}))


def is_deleting(item: Object) -> bool:
    return "deletionTimestamp" in item["metadata"]


def is_marked(machine: Object) -> bool:
    return f"{machine['apiVersion'].split('/')[0]}/delete-machine" in annotations_of(machine)


@contextlib.contextmanager
def retried() -> Iterator[None]:
    """A refused request is left to the next round, unless it was malformed."""
    try:
        yield
    except ApiError as error:
        if error.status in (400, 422):
            raise


def _timeless(status: Object) -> Object:
    return status | {"conditions": [c | {"lastTransitionTime": None} for c in status.get("conditions", [])]}


class StandIn(abc.ABC):
    def __init__(self, management: Api, workload: Api, dialect: Dialect) -> None:
        self.hardware: dict[str, Hardware] = {}  # By template name, or on OpenShift by group name.
        self.removed: list[Removed] = []
        self.created: list[str] = []
        self.hold_finalizers = False  # Deletions drain, and then get no further.
        self.hold_starts = False
        self.hold_provider_ids = False  # A MachinePool goes on listing instances that have gone.
        self.pools_unready = False  # Their infrastructure is not ready, which freezes their lists.
        self.pools_ignore_marks = False
        self.pace = 0.25  # The least time between a played controller's turns at one group. The real ones' is 1.
        self.period = 0.08  # Between two looks at the cluster.
        self.failure: BaseException | None = None
        self._management = management
        self._workload = workload
        self._lists = {api: Lists(api) for api in (management, workload)}
        self._dialect = dialect
        self._boots: dict[str, Boot] = {}
        self._slices: dict[str, list[Object]] = {}  # By node.
        self._bare_pools: dict[str, list[str]] = {}
        self._noted: set[str] = set()
        self._terminated: set[str] = set()
        self._serial = itertools.count(1)
        self._nodes: dict[str, Object] = {}
        self._pods: list[Object] = []
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()
        if self.failure:
            raise self.failure

    @abc.abstractmethod
    def _list_groups(self) -> list[Object]: ...

    @abc.abstractmethod
    def _reconcile(self, groups: list[Object], machines: list[Object]) -> None: ...

    def _run(self) -> None:
        while not self._stopping.wait(self.period):
            try:
                with retried():
                    self._round()
            except (OSError, http.client.HTTPException):
                continue  # The API server is restarting.
            except Exception as error:
                self.failure = error
                return

    def _list(self, kind: str) -> list[Object]:
        try:
            return self._lists[self._management].of(self._dialect.api_version, kind)
        except ApiError as error:
            if error.status == 404 and kind == "MachinePool":
                return []  # Its CRD is optional.
            raise

    def _round(self) -> None:
        for lists in self._lists.values():
            lists.catch_up()
        # The replicas come before the Machines, so a mark made before them is always seen.
        groups = self._list_groups()
        self._nodes = {name_of(node): node for node in self._lists[self._workload].of("v1", "Node")}
        self._pods = self._lists[self._workload].of("v1", "Pod")
        machines = self._list("Machine")
        self._note_deletions(machines)
        self._reconcile(groups, machines)
        for boot in self._boots.values():
            with retried():
                boot.advance()
        for pod in self._pods:
            if (node := pod["spec"].get("nodeName")) in self._terminated and node not in self._nodes:
                self._workload.delete(pod)
        self._collect_slices()
        kubelet.run_pods(self._workload, self._pods, self._nodes, may_start=not self.hold_starts)
        if any(hardware.has_disk_driver for hardware in list(self.hardware.values())):
            kubelet.provision_volumes(self._workload, self._nodes)

    def _collect_slices(self) -> None:
        """As the garbage collector would, once their Node has gone."""
        for name in [name for name, slices in self._slices.items() if slices and name not in self._nodes]:
            if not self._workload.get(f"/api/v1/nodes/{name}"):
                for each in self._slices[name]:
                    self._workload.delete(each)
                del self._slices[name]

    def _note_deletions(self, machines: list[Object]) -> None:
        """A controller's drain hides no pod, since an evicted one goes only later in the round."""
        for machine in machines:
            if is_deleting(machine) and (name := name_of(machine)) not in self._noted:
                on_it = self._workload.list("v1", "Pod", fieldSelector=f"spec.nodeName={name}")
                pods = tuple(name_of(pod) for pod in on_it if kubelet.is_workload(pod))
                self._noted.add(name)
                self.removed.append(Removed(name, is_marked(machine), pods))

    def _set_status(self, item: Object, status: Object) -> bool:
        """Says whether anything changed."""
        current = item.get("status", {})
        changed = _timeless(current | status) != _timeless(current)
        if changed:
            self._management.set_status(item, status)
        return changed

    def _name_under(self, owner: Object) -> str:
        return f"{name_of(owner)}-{next(self._serial)}"

    def _boot(self, name: str, hardware: Hardware, machine_spec: Object) -> None:
        tainted = hardware.joins_uninitialized and self._dialect != MACHINE_API
        self._boots[name] = Boot(self._workload, name, hardware, machine_spec, uninitialized=tainted)
        self._slices[name] = self._boots[name].slices
        self.created.append(name)

    def _terminate(self, name: str) -> None:
        self._boots.pop(name, None)
        self._terminated.add(name)
        self._workload.delete(csi_node(name, DISK_DRIVER, None))

    def _workload_on(self, node: str) -> list[Object]:
        return [pod for pod in self._pods if pod["spec"].get("nodeName") == node and kubelet.is_workload(pod)]

    def _shrink_pool(self, pool: Object, machines: list[Object]) -> None:
        """Here the provider picks, and this one picks as badly as it may."""

        def order(machine: Object) -> tuple[bool, int]:
            return is_marked(machine) == self.pools_ignore_marks, -len(self._workload_on(name_of(machine)))

        surplus = len(machines) - pool["spec"].get("replicas", len(machines))
        for machine in sorted(machines, key=order)[: max(surplus, 0)]:
            self._management.delete(machine)

    def _resize_bare_pool(self, pool: Object) -> list[str]:
        """Returns its provider ids."""
        names = self._bare_pools.setdefault(name_of(pool), [])
        spec = pool["spec"]["template"]["spec"]
        while len(names) < pool["spec"]["replicas"]:
            name = self._name_under(pool)
            self._workload.create(node_for(name, self.hardware[spec["infrastructureRef"]["name"]], spec, {}))
            names.append(name)
            self.created.append(name)
        while len(names) > pool["spec"]["replicas"]:
            name = max(names, key=lambda each: len(self._workload_on(each)))
            self._workload.delete(make("v1", "Node", name))
            names.remove(name)
            self.removed.append(Removed(name, False, tuple(map(name_of, self._workload_on(name)))))
            self._terminate(name)
        return [provider_id(name) for name in names]
