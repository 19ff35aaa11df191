"""One scenario on a shared control plane: its namespace, groups, workloads, stand-in and daemons."""

import itertools
import signal
import time
from typing import Any

from harness import objects
from harness.api import ApiError, Object, name_of, wait_for
from harness.control_plane import ControlPlane
from harness.daemon import BINARY, Daemon
from standin.crds import TEMPLATE_KIND, Dialect
from standin.hardware import Hardware
from standin.kubelet import is_ready
from standin.machines import StandIn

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
        self.standin = StandIn(self.management, self.api, self.dialect)
        self.daemons: list[Daemon] = []
        self.kubeconfig = plane.kubeconfig("plimsoll", {"token": plane.token_for()} if signed_in else {})
        self._extras: list[Object] = []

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
        for kind in (*self.dialect.scalable_kinds, "Machine"):
            for item in self.management.list(self.dialect.api_version, kind):
                if item["metadata"].get("finalizers"):
                    self.management.patch(item, {"metadata": {"finalizers": None}})
                self.management.delete(item)
        self.forget_autoscaler()
        for item in self._extras:
            self.api.delete(item)

        def nothing_left() -> bool:
            found = [item for kind in _NAMESPACED + _CLUSTER_WIDE for item in self.api.list(*kind)]
            for item in found:
                self.api.delete(item)
            return not found

        wait_for("the cluster to be empty", nothing_left)

    def forget_autoscaler(self) -> None:
        """Deletes its record and its Lease."""
        records = self.api.list("v1", "ConfigMap", fieldSelector="metadata.name=cluster-autoscaler-status")
        leases = self.api.list("coordination.k8s.io/v1", "Lease", fieldSelector="metadata.name=cluster-autoscaler")
        for item in (*records, *leases):
            self.api.delete(item)

    def create(self, item: Object) -> Object:
        """Creates an object that is deleted with the world."""
        self._extras.append(self.api.create(item))
        return self._extras[-1]

    def deny(self, rule: Object, allowed: str, method: str, path: str, body: Object) -> None:
        """Adds an admission policy, and waits until it refuses a dry run of the given request."""
        version = "admissionregistration.k8s.io/v1"
        check = {"expression": allowed, "message": "frozen by policy"}
        spec = {"matchConstraints": {"resourceRules": [rule | {"apiVersions": ["*"]}]}, "validations": [check]}
        self.create(objects.make(version, "ValidatingAdmissionPolicy", "frozen", spec=spec))
        binding = {"policyName": "frozen", "validationActions": ["Deny"]}
        self.create(objects.make(version, "ValidatingAdmissionPolicyBinding", "frozen", spec=binding))

        def refused() -> bool:
            try:
                self.api.request(method, path + "?dryRun=All", body)
            except ApiError as error:
                return check["message"] in str(error)
            return False

        wait_for("the policy to apply", refused)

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

    def template(self, name: str, hardware: Hardware, status: Object | None = None) -> None:
        self.standin.hardware[name] = hardware
        item = objects.make(self.dialect.template_version, TEMPLATE_KIND, name, self.namespace)
        item["spec"] = {"template": {"spec": {"backend": {"inMemory": {}}}}}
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
        self.template(name, hardware or Hardware(), template_status)
        annotations = dict(annotations or {})
        for end, bound in zip(("min", "max"), bounds or (), strict=False):
            annotations[f"{self.dialect.group}/cluster-api-autoscaler-node-group-{end}-size"] = str(bound)
        machine_spec |= {"clusterName": "test", "bootstrap": {"dataSecretName": "none"}}
        machine_spec["infrastructureRef"] = self.dialect.template_reference(name)
        template = {"metadata": {"labels": {"group": name} | (labels or {})}, "spec": machine_spec}
        spec: Object = {"clusterName": "test", "template": template} | (
            {} if replicas is None else {"replicas": replicas}
        )
        if kind != "MachinePool":
            spec["selector"] = {"matchLabels": {"group": name}}
        metadata = {"annotations": annotations}
        group = self.management.create(
            objects.make(self.dialect.api_version, kind, name, self.namespace, metadata=metadata, spec=spec)
        )
        if replicas:
            self.wait_for_nodes(name, replicas)
        return group

    def group_id(self, group: Object) -> str:
        return f"{group['kind']}/{self.namespace}/{name_of(group)}"

    def replicas(self, group: Object) -> int | None:
        count = self.management.refresh(group)["spec"].get("replicas")
        return None if count is None else int(count)

    def wait_for_replicas(self, group: Object, count: int) -> None:
        wait_for(f"{name_of(group)} to have {count} replicas", lambda: self.replicas(group) == count)

    def machines(self) -> list[Object]:
        return self.management.list(self.dialect.api_version, "Machine", self.namespace)

    def nodes(self, group: str = "") -> list[Object]:
        return [node for node in self.api.list("v1", "Node") if name_of(node).startswith(f"{group}-" if group else "")]

    def wait_for_nodes(self, group: str, count: int) -> list[str]:
        wait_for(
            f"{count} ready nodes of {group}", lambda: [is_ready(node) for node in self.nodes(group)] == [True] * count
        )
        return [name_of(node) for node in self.nodes(group)]

    def deploy(self, name: str, replicas: int = 1, annotations: Object | None = None, **spec: Any) -> Object:
        pod_spec = objects.pod_spec(**spec)
        return self.api.create(
            objects.workload("Deployment", name, self.namespace, pod_spec, annotations, replicas=replicas)
        )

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

    def wait_until_running(self, app: str, count: int = 1) -> list[str]:
        """Returns the pods' nodes."""

        def running() -> list[str] | None:
            self._check_on_helpers()
            pods = self.pods(app)
            up = [
                pod
                for pod in pods
                if pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]
            ]
            return [pod["spec"]["nodeName"] for pod in up] if len(up) == len(pods) == count else None

        return wait_for(f"{count} running pods of {app}", running)

    def wait_until_unschedulable(self, count: int) -> None:
        def counted() -> bool:
            conditions = [
                c for pod in self.api.list("v1", "Pod", self.namespace) for c in pod["status"].get("conditions", [])
            ]
            return [condition.get("reason") for condition in conditions].count("Unschedulable") == count

        wait_for(f"{count} unschedulable pods", counted)

    def _check_on_helpers(self) -> None:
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

    def let_it_plan(self) -> None:
        """Returns once a pass that began after this call has ended, so that a test can say that nothing happened."""
        probe = self.pod(f"probe-{next(_serial)}", nodeSelector={"fits": "nowhere"})
        self.wait_for_event(probe, "NotTriggerScaleUp")
        self.api.delete(probe)
        time.sleep(0.3)  # That pass's writes go out in the background.
