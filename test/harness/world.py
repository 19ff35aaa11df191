"""One scenario on a shared control plane: its namespace, groups, workloads, stand-in and daemons."""

import itertools
import signal
import time
from collections.abc import Callable
from typing import Any

from harness import controllers, objects
from harness.api import ApiError, Object, name_of, path_of, wait_for
from harness.control_plane import ControlPlane
from harness.daemon import BINARY, Daemon
from standin.boot import UNINITIALIZED
from standin.crds import TEMPLATE_KIND, Dialect
from standin.driver import GPU_DRIVER, RESOURCE_API
from standin.hardware import Hardware
from standin.kubelet import is_ready
from standin.played import Played
from standin.provider import POOL_KIND, Provider

CAPACITY = "capacity.cluster-autoscaler.kubernetes.io/"
PRICE = "plimsoll.io/hourly-price"
# With these a light node goes within seconds.
SHRINK_QUICKLY = (
    "--scale-down-unneeded-time=1s",
    "--scale-down-delay-after-add=0s",
    "--node-delete-delay-after-taint=300ms",
)

# Controllers come before their pods, since nothing here collects garbage.
_NAMESPACED = [("apps/v1", kind) for kind in ("Deployment", "ReplicaSet", "DaemonSet")]
_NAMESPACED += [("policy/v1", "PodDisruptionBudget"), ("v1", "PersistentVolumeClaim"), ("v1", "Pod")]
_CLUSTER_WIDE = [("v1", "Node"), ("v1", "PersistentVolume"), ("storage.k8s.io/v1", "CSINode")]
_CLUSTER_WIDE += [("storage.k8s.io/v1", "StorageClass")]
_DEVICE_KINDS = [(RESOURCE_API, kind) for kind in ("ResourceClaim", "ResourceSlice")]
_REFUSAL = "frozen by policy"
_serial = itertools.count(1)


class World:
    def __init__(
        self,
        plane: ControlPlane,
        management: ControlPlane | None = None,
        dialect: Dialect | None = None,
        *,
        signed_in: bool = True,
    ) -> None:
        self.plane = plane
        self.api = plane.api
        self.management = (management or plane).api
        self.dialect = dialect or Dialect()
        self.namespace = f"world-{next(_serial)}"
        for api in {self.api, self.management}:
            api.create(objects.make("v1", "Namespace", self.namespace))
        self.has_real_controllers = (management or plane).has_real_controllers and self.dialect == Dialect()
        self.standin: Played | Provider
        if self.has_real_controllers:
            controllers.create_cluster(self.management, self.namespace, plane)
            self.standin = Provider(self.management, self.api)
        else:
            self.standin = Played(self.management, self.api, self.dialect)
        self.daemons: list[Daemon] = []
        self.kubeconfig = plane.kubeconfig("plimsoll", {"token": plane.token_for()} if signed_in else {})
        self._extras: list[Object] = []
        self._kinds = _NAMESPACED + _CLUSTER_WIDE
        self._stalls: list[Callable[[], None]] = []

    def close(self) -> None:
        """Leaves the control plane empty. Raises if a daemon crashed, or does not exit cleanly."""
        ended = [daemon for daemon in self.daemons if not daemon.running()]
        logs = {daemon.log(): daemon.stop(signal.SIGTERM) for daemon in self.daemons if daemon.running()}
        try:
            self.standin.close()
        finally:
            self._clear()
        for log, code in logs.items():
            if code != 0:
                raise RuntimeError(f"plimsoll exited with {code} on SIGTERM:\n{log}")
        for daemon in ended:
            # Tests provoke errors and bad flags, and kill daemons. Any other end is a crash or a sanitizer's.
            if daemon.wait() not in (0, 1, 2, -signal.SIGKILL):
                daemon.require_running()

    def _clear(self) -> None:
        # Policies go first, since they may refuse the rest.
        for go_on in self._stalls:
            go_on()
        for item in self._extras:
            self.api.delete(item)
        if self.has_real_controllers:
            controllers.clear(self.management)
        for kind in (*self.dialect.scalable_kinds, "Machine"):
            for item in self.management.list(self.dialect.api_version, kind):
                if item["metadata"].get("finalizers"):
                    self.management.patch(item, {"metadata": {"finalizers": None}})
                self.management.delete(item)
        self.forget_autoscaler()

        def nothing_left() -> bool:
            found = [item for kind in self._kinds for item in self.api.list(*kind)]
            for item in found:
                self.api.delete(item)
            return not found

        wait_for("the cluster to be empty", nothing_left)

    def forget_autoscaler(self) -> None:
        """Deletes its record, its history, its pauses and its Lease."""
        own = ("cluster-autoscaler-status", "plimsoll-pause")
        records = [item for item in self.api.list("v1", "ConfigMap") if name_of(item).startswith(own)]
        leases = self.api.list("coordination.k8s.io/v1", "Lease", fieldSelector="metadata.name=cluster-autoscaler")
        for item in (*records, *leases):
            self.api.delete(item)

    def create(self, item: Object) -> Object:
        """Creates an object that is deleted with the world."""
        self._extras.append(self.api.create(item))
        return self._extras[-1]

    def deny(self, rule: Object, allowed: str, method: str, path: str, body: Object) -> None:
        """Adds an admission policy, and waits until it refuses a dry run of the given request."""
        self._deny("frozen", "Invalid", rule, allowed, method, path, body)

    def stall(self, item: Object, change: Object | None, allowed: str = "false") -> Callable[[], None]:
        """Keeps the controllers from making such a change to this kind, or with none from deleting it.

        To anyone who watches, they are only slow. Returns what lets them go on.
        """
        path = path_of(item)
        operation, method = ("UPDATE", "PATCH") if change else ("DELETE", "DELETE")
        rule = {"apiGroups": [self.dialect.group], "operations": [operation], "resources": [path.split("/")[-2]]}
        request = (method, path, change or {"dryRun": ["All"]})
        binding = self._deny(f"stall-{next(_serial)}", "Forbidden", rule, allowed, *request)

        def go_on() -> None:
            self.api.delete(binding)
            wait_for("the policy to lapse", lambda: not self._refuses(*request))

        self._stalls.append(go_on)
        return go_on

    def _refuses(self, method: str, path: str, body: Object) -> bool:
        try:
            self.api.request(method, path + "?dryRun=All", body)
        except ApiError as error:
            return _REFUSAL in str(error)
        return False

    def _deny(self, name: str, reason: str, rule: Object, allowed: str, method: str, path: str, body: Object) -> Object:
        version = "admissionregistration.k8s.io/v1"
        check = {"expression": allowed, "message": _REFUSAL, "reason": reason}
        spec = {"matchConstraints": {"resourceRules": [rule | {"apiVersions": ["*"]}]}, "validations": [check]}
        self.create(objects.make(version, "ValidatingAdmissionPolicy", name, spec=spec))
        terms = {"policyName": name, "validationActions": ["Deny"]}
        binding = self.create(objects.make(version, "ValidatingAdmissionPolicyBinding", name, spec=terms))
        wait_for("the policy to apply", lambda: self._refuses(method, path, body))
        return binding

    def grant(self, account: str, rules: list[Object], namespace: str | None = None) -> None:
        version = "rbac.authorization.k8s.io/v1"
        kind = "Role" if namespace else "ClusterRole"
        self.create(objects.make(version, kind, self.namespace, namespace, rules=rules))
        role = {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": self.namespace}
        subjects = [{"kind": "ServiceAccount", "name": account, "namespace": "kube-system"}]
        self.create(objects.make(version, kind + "Binding", self.namespace, namespace, roleRef=role, subjects=subjects))

    def set_priorities(self, text: str) -> Object:
        name = "cluster-autoscaler-priority-expander"
        return self.create(objects.make("v1", "ConfigMap", name, "kube-system", data={"priorities": text}))

    def launch(self, *flags: str, environment: dict[str, str] | None = None, program: str = BINARY) -> Daemon:
        self.daemons.append(Daemon(self.plane.directory, list(flags), environment, program))
        return self.daemons[-1]

    def start(self, *flags: str, environment: dict[str, str] | None = None) -> Daemon:
        """Starts plimsoll as the shipped service account, and waits until it acts."""
        daemon = self.launch(
            "--cloud-provider=clusterapi", f"--kubeconfig={self.kubeconfig}", *flags, environment=environment
        )
        daemon.wait_until_leading()
        return daemon

    def serve_page(self, *flags: str) -> str:
        """Starts `plimsoll ui`, and returns its address."""
        return self.launch("ui", *flags).wait_for_log(r"The page is at (\S+)")[1]

    def template(self, name: str, hardware: Hardware, status: Object | None = None, kind: str = TEMPLATE_KIND) -> None:
        self.standin.hardware[name] = hardware
        item = objects.make(self.dialect.template_version, kind, name, self.namespace)
        machine: Object = {"hardware": name} if self.has_real_controllers else {"backend": {"inMemory": {}}}
        item["spec"] = {"template": {"spec": machine}}
        status = hardware.template_status() if status is None else status
        self.management.create(item | ({"status": status} if status else {}))

    def group(
        self,
        name: str,
        hardware: Hardware | None = None,
        *,
        kind: str = "MachineDeployment",
        replicas: int | None = 0,
        bounds: tuple[int, int] | None = (0, 10),
        annotations: dict[str, str] | None = None,
        labels: dict[str, str] | None = None,
        template_status: Object | None = None,
        **machine_spec: Any,
    ) -> Object:
        """Its template tells the truth about the hardware, unless given another status."""
        self.template(name, hardware or Hardware(), template_status, self._template_kind(kind))
        manifest = self.group_manifest(
            name, kind=kind, replicas=replicas, bounds=bounds, annotations=annotations, labels=labels, **machine_spec
        )
        group = self.management.create(manifest)
        if replicas:
            self.wait_for_nodes(name, replicas)
            wait_for(
                f"the status of {name}",
                lambda: bool(self.management.refresh(group).get("status", {}).get("replicas") == replicas),
            )
        return group

    def group_manifest(
        self,
        name: str,
        *,
        kind: str = "MachineDeployment",
        replicas: int | None,
        bounds: tuple[int, int] | None,
        annotations: dict[str, str] | None = None,
        labels: dict[str, str] | None = None,
        **machine_spec: Any,
    ) -> Object:
        annotations = (annotations or {}) | self.size_annotations(bounds)
        machine_spec |= {"clusterName": "test", "bootstrap": {"dataSecretName": "none"}}
        machine_spec["infrastructureRef"] = self.dialect.template_reference(name) | {"kind": self._template_kind(kind)}
        template = {"metadata": {"labels": {"group": name} | (labels or {})}, "spec": machine_spec}
        spec: Object = {"clusterName": "test", "template": template} | (
            {} if replicas is None else {"replicas": replicas}
        )
        if kind != "MachinePool":
            spec["selector"] = {"matchLabels": {"group": name}}
        metadata = {"annotations": annotations}
        return objects.make(self.dialect.api_version, kind, name, self.namespace, metadata=metadata, spec=spec)

    def _template_kind(self, group_kind: str) -> str:
        return POOL_KIND if group_kind == "MachinePool" and self.has_real_controllers else TEMPLATE_KIND

    def size_annotations(self, bounds: tuple[int, int] | None) -> dict[str, str]:
        ends = zip(("min", "max"), bounds or (), strict=False)
        return {f"{self.dialect.group}/cluster-api-autoscaler-node-group-{end}-size": str(size) for end, size in ends}

    def topology_group(self, name: str, replicas: int) -> Object:
        """A managed MachineDeployment whose replicas its Cluster's topology states."""
        if isinstance(self.standin, Played):
            group = self.group(name, replicas=replicas)
            self.standin.state_replicas(group, replicas)
            return group
        self.template(name, Hardware())
        self.standin.serve_copies = True
        group = controllers.create_topology(self.management, self.namespace, self.plane, name, replicas)
        self.wait_for_nodes(name, replicas)
        return self.management.annotate(group, {**self.size_annotations((0, 10))})

    def health_check(self, group: Object) -> int:
        """Has Machines replaced that do not join, as soon as the controllers allow. Returns that time in seconds."""
        if isinstance(self.standin, Played):
            self.standin.health_checks[name_of(group)] = 3
            return 3
        selector = {"matchLabels": {"group": name_of(group)}}
        spec = {"clusterName": "test", "selector": selector, "checks": {"nodeStartupTimeoutSeconds": 30}}
        check = objects.make(group["apiVersion"], "MachineHealthCheck", name_of(group), self.namespace, spec=spec)
        self.management.create(check)
        return 30

    def pause_cluster(self) -> None:
        cluster = objects.make(self.dialect.api_version, "Cluster", "test", self.namespace, spec={"paused": True})
        self.management.apply(cluster, "test")

    def group_id(self, group: Object) -> str:
        return f"{group['kind']}/{self.namespace}/{name_of(group)}"

    def replicas(self, group: Object) -> int | None:
        count = self.management.refresh(group)["spec"].get("replicas")
        return None if count is None else int(count)

    def wait_for_replicas(self, group: Object, count: int) -> None:
        wait_for(f"{name_of(group)} to have {count} replicas", lambda: self.replicas(group) == count)

    def machines(self) -> list[Object]:
        return self.management.list(self.dialect.api_version, "Machine", self.namespace)

    def machine(self, name: str) -> Object:
        """It has its Node's name."""
        return self.management.refresh(objects.make(self.dialect.api_version, "Machine", name, self.namespace))

    def nodes(self, group: str = "") -> list[Object]:
        return [node for node in self.api.list("v1", "Node") if name_of(node).startswith(f"{group}-" if group else "")]

    def wait_for_nodes(self, group: str, count: int) -> list[str]:
        def usable() -> list[bool]:
            if self.standin.failure:
                raise self.standin.failure
            nodes = self.nodes(group)
            return [is_ready(node) and UNINITIALIZED not in node["spec"].get("taints", []) for node in nodes]

        wait_for(f"{count} ready nodes of {group}", lambda: usable() == [True] * count)
        return [name_of(node) for node in self.nodes(group)]

    def deploy(self, name: str, replicas: int = 1, annotations: Object | None = None, **spec: Any) -> Object:
        pod_spec = objects.pod_spec(**spec)
        return self.api.create(
            objects.workload("Deployment", name, self.namespace, pod_spec, annotations, replicas=replicas)
        )

    def device_class(self, name: str = GPU_DRIVER) -> Object:
        """For all devices of the driver of that name. Claims and slices then go with the world."""
        self._kinds = _NAMESPACED + _CLUSTER_WIDE + _DEVICE_KINDS
        spec = {"selectors": [{"cel": {"expression": f"device.driver == '{name}'"}}]}
        return self.create(objects.make(RESOURCE_API, "DeviceClass", name, spec=spec))

    def claim_template(self, name: str, count: int = 1, selector: str = "", of: str = GPU_DRIVER) -> list[Object]:
        """Returns a pod's `resourceClaims`."""
        selectors = [{"cel": {"expression": selector}}] if selector else []
        request = {"name": "devices", "exactly": {"deviceClassName": of, "count": count, "selectors": selectors}}
        spec = {"spec": {"devices": {"requests": [request]}}}
        self.create(objects.make(RESOURCE_API, "ResourceClaimTemplate", name, self.namespace, spec=spec))
        return [{"name": name, "resourceClaimTemplateName": name}]

    def scale(self, deployment: Object, replicas: int) -> None:
        self.api.patch(deployment, {"spec": {"replicas": replicas}})

    def pod(self, name: str, annotations: Object | None = None, **spec: Any) -> Object:
        pod_spec = objects.pod_spec(**spec)
        return self.api.create(
            objects.pod(name, self.namespace, pod_spec, labels={"app": name}, annotations=annotations)
        )

    def unschedulable_pod(self, name: str, **spec: Any) -> Object:
        """One that no scheduler looks at."""
        return self.mark_unschedulable(self.pod(name, schedulerName="nobody", **spec))

    def mark_unschedulable(self, pod: Object) -> Object:
        condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
        return self.api.set_status(pod, {"conditions": [condition]})

    def wait_until_gone(self, app: str) -> None:
        wait_for(f"the pods of {app} to go", lambda: not self.pods(app))

    def pods(self, app: str) -> list[Object]:
        return self.api.list("v1", "Pod", self.namespace, labelSelector=f"app={app}")

    def wait_until_running(self, app: str, count: int = 1, timeout: float = 60) -> list[str]:
        """Returns the pods' nodes."""

        def running() -> list[str] | None:
            self.check_on_helpers()
            pods = self.pods(app)
            up = [
                pod
                for pod in pods
                if pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]
            ]
            return [pod["spec"]["nodeName"] for pod in up] if len(up) == len(pods) == count else None

        return wait_for(f"{count} running pods of {app}", running, timeout)

    def wait_until_unschedulable(self, count: int) -> None:
        def counted() -> bool:
            conditions = [
                c for pod in self.api.list("v1", "Pod", self.namespace) for c in pod["status"].get("conditions", [])
            ]
            return [condition.get("reason") for condition in conditions].count("Unschedulable") == count

        wait_for(f"{count} unschedulable pods", counted)

    def check_on_helpers(self) -> None:
        if self.standin.failure:
            raise self.standin.failure
        if self.daemons and not any(daemon.running() for daemon in self.daemons):
            self.daemons[-1].require_running()

    def events(self, item: Object, reason: str) -> list[str]:
        about = f"involvedObject.uid={item['metadata']['uid']},reason={reason}"
        return [event["message"] for event in self.api.list("v1", "Event", fieldSelector=about)]

    def wait_for_event(self, item: Object, reason: str, containing: str = "") -> str:
        def search() -> str | None:
            return next((message for message in self.events(item, reason) if containing in message), None)

        return wait_for(f"a {reason} event on {name_of(item)} containing {containing!r}", search)

    def keep_planning(self, seconds: float, *, unless: Callable[[], object]) -> None:
        """For a test that must outlast a timer of the daemon's. It ends early when the harm is done."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not unless():
            self.let_it_plan()

    def let_it_plan(self) -> None:
        """Returns once a pass that began after this call has ended, so that a test can say that nothing happened."""
        probe = self.pod(f"probe-{next(_serial)}", nodeSelector={"fits": "nowhere"})
        self.wait_for_event(probe, "NotTriggerScaleUp")
        self.api.delete(probe)
        time.sleep(0.3)  # That pass's writes go out in the background.
