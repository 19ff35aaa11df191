"""The infrastructure, control plane and bootstrap providers that Cluster API's real controllers work with."""

from harness.api import Api, Object, name_of, timestamp
from harness.objects import make
from standin.boot import provider_id
from standin.crds import TEMPLATE_KIND, Dialect
from standin.machines import NO_MACHINES, StandIn, annotations_of, is_deleting, owned_by, reference_to, retried

INFRASTRUCTURE = Dialect().template_version
POOL_KIND = "DevMachinePool"
MACHINE = (INFRASTRUCTURE, "DevMachine")
CLUSTER = (INFRASTRUCTURE, "DevCluster")
CONTROL_PLANE = ("controlplane.cluster.x-k8s.io/v1beta2", "DevControlPlane")
BOOTSTRAP = ("bootstrap.cluster.x-k8s.io/v1beta2", "DevConfig")
KINDS = [
    *(
        (version, kind + end)
        for version, kind in (MACHINE, CLUSTER, CONTROL_PLANE, BOOTSTRAP)
        for end in ("", "Template")
    ),
    (INFRASTRUCTURE, POOL_KIND),
]
KUBERNETES_VERSION = "v1.34.0"
# What each kind reports, at once and for good.
READY: dict[tuple[str, str], Object] = {
    CLUSTER: {"initialization": {"provisioned": True}},
    # Nodes are drained and deleted only if the control plane has Machines or is managed from outside.
    CONTROL_PLANE: {
        "initialization": {"controlPlaneInitialized": True},
        "externalManagedControlPlane": True,
        "version": KUBERNETES_VERSION,
    },
    BOOTSTRAP: {"initialization": {"dataSecretCreated": True}, "dataSecretName": "none"},
}
CLUSTER_NAME = "cluster.x-k8s.io/cluster-name"
FINALIZER = "example.com/standin"


class Provider(StandIn):
    def __init__(self, management: Api, workload: Api) -> None:
        self.serve_copies = False  # Of a ClusterClass's templates.
        super().__init__(management, workload, Dialect())

    def _list_groups(self) -> list[Object]:
        return self._list("MachinePool")

    def _reconcile(self, groups: list[Object], machines: list[Object]) -> None:
        instances = self._management.list(*MACHINE)
        by_name = {name_of(machine): machine for machine in machines}
        for instance in instances:
            with retried():
                self._reconcile_instance(instance, by_name.get(name_of(instance)))
        for pool in groups:
            with retried():
                self._reconcile_pool(pool, instances, owned_by(pool, machines))
        if self.serve_copies:
            self._serve_copies()

    def _serve_copies(self) -> None:
        for kind, status in READY.items():
            for item in self._management.list(*kind):
                self._set_status(item, status)
        for item in self._management.list(INFRASTRUCTURE, TEMPLATE_KIND):
            if "status" not in item:
                self._set_status(item, self.hardware[item["spec"]["template"]["spec"]["hardware"]].template_status())

    def _reconcile_instance(self, instance: Object, machine: Object | None) -> None:
        name = name_of(instance)
        if is_deleting(instance):
            # The deletion of its Machine must be on record before that can go.
            if not self.hold_finalizers and (not machine or is_deleting(machine)):
                self._terminate(name)
                self._management.patch(instance, {"metadata": {"finalizers": None}})
        elif not machine:
            return
        elif name not in self._boots:
            held = {"resourceVersion": instance["metadata"]["resourceVersion"], "finalizers": [FINALIZER]}
            self._management.patch(instance, {"metadata": held})
            self._boot(name, self.hardware[instance["spec"]["hardware"]], machine["spec"])
        elif not self._boots[name].has_instance:
            self._set_status(instance, self._readiness(False) | self._boots[name].hardware.fate.failure())
        else:
            if "providerID" not in instance["spec"]:
                self._management.patch(instance, {"spec": {"providerID": provider_id(name)}})
            self._set_status(instance, self._readiness(True) | {"initialization": {"provisioned": True}})

    def _readiness(self, ready: bool) -> Object:
        condition = {"type": "Ready", "status": str(ready), "reason": "Ready" if ready else "NotReady", "message": ""}
        return {"conditions": [condition | {"lastTransitionTime": timestamp()}]}

    def _reconcile_pool(self, pool: Object, instances: list[Object], machines: list[Object]) -> None:
        where = (name_of(pool), pool["metadata"]["namespace"])
        own = self._management.refresh(make(INFRASTRUCTURE, POOL_KIND, *where))
        status: Object = {"ready": not self.pools_unready}
        if NO_MACHINES in annotations_of(pool):
            ids = self._resize_bare_pool(pool)
        else:
            status["infrastructureMachineKind"] = MACHINE[1]
            instances = owned_by(own, instances)
            leaving = {name_of(item) for item in machines + instances if is_deleting(item)}
            labels = {"cluster.x-k8s.io/pool-name": name_of(pool), CLUSTER_NAME: pool["spec"]["clusterName"]}
            # Its Machine becomes its controller.
            metadata = {"labels": labels, "ownerReferences": [reference_to(own) | {"controller": False}]}
            for _ in range(pool["spec"]["replicas"] - sum(name_of(item) not in leaving for item in instances)):
                spec = {"hardware": name_of(pool)}
                self._management.create(make(*MACHINE, self._name_under(pool), where[1], metadata=metadata, spec=spec))
            self._shrink_pool(pool, [machine for machine in machines if name_of(machine) not in leaving])
            ids = sorted(item["spec"]["providerID"] for item in instances if "providerID" in item["spec"])
        listed = own["spec"].get("providerIDList", [])
        if self.hold_provider_ids:
            ids = listed
        if ids != listed:
            self._management.patch(own, {"spec": {"providerIDList": ids}})
        self._set_status(own, status | {"replicas": len(ids)})
