"""What the tests of requests, buffers, quotas and gangs share. Each runs with its own shipped role and no more."""

import signal
from dataclasses import dataclass
from typing import Any

import yaml

from harness import objects
from harness.api import Object, name_of, wait_for
from harness.control_plane import ROOT
from harness.daemon import Daemon
from harness.world import World
from standin import crds

ATOMIC = "best-effort-atomic-scale-up.autoscaling.x-k8s.io"
CHECK = "check-capacity.autoscaling.x-k8s.io"


@dataclass(frozen=True)
class Feature:
    kinds: tuple[crds.BatchKind, ...]
    roles: tuple[str, ...]
    flags: tuple[str, ...] = ()

    def install(self, world: World) -> None:
        for kind in self.kinds:
            kind.install(world.api)

    def grant(self, world: World) -> None:
        names = [f"plimsoll-{role}" for role in self.roles]
        shipped = yaml.safe_load_all((ROOT / "deploy/batch/rbac.yaml").read_text())
        created = [world.create(item) for item in shipped if name_of(item) in names]
        for role in (item for item in created if "rules" in item):
            _wait_until_granted(world, role["rules"][0])

    def enable(self, world: World) -> None:
        self.install(world)
        self.grant(world)

    def start(self, world: World, *flags: str) -> Daemon:
        """It takes no Lease, so that its successor need not wait for one."""
        return world.start("--leader-elect=false", *self.flags, *flags)

    def start_without(self, world: World, missing: str, *flags: str) -> None:
        """Starts with no "CRD" or no "permission", shows that this is said once and stops nothing, and supplies it."""
        if missing == "CRD":
            for kind in self.kinds:
                kind.uninstall(world.api)
            self.grant(world)
        else:
            self.install(world)
        world.group("ordinary", labels={"node-role.kubernetes.io/ordinary": ""}, bounds=(0, 1))
        daemon = self.start(world, *flags)
        world.pod("ordinary", cpu="3", nodeSelector={"node-role.kubernetes.io/ordinary": ""})
        world.wait_until_running("ordinary")
        name = self.kinds[0].kind.lower()
        world.keep_planning(4, unless=lambda: False)
        said = [line for line in daemon.log().splitlines() if name in line.lower()]
        if len(said) != 1:
            raise AssertionError(f"the missing {missing} should be logged once: {said}")
        (self.install if missing == "CRD" else self.grant)(world)


REQUESTS = Feature((crds.REQUEST,), ("requests",), ("--enable-provisioning-requests",))
BUFFERS = Feature(
    (crds.BUFFER,),
    ("buffers", "buffer-controller"),
    ("--capacity-buffer-controller-enabled", "--capacity-buffer-pod-injection-enabled"),
)
QUOTAS = Feature((crds.QUOTA,), ("quotas",), ("--capacity-quotas-enabled",))
GANGS = Feature((crds.VOLCANO_GROUP, crds.COSCHEDULING_GROUP), ("pod-groups",))


def _wait_until_granted(world: World, rule: Object) -> None:
    wanted = {"group": rule["apiGroups"][0], "resource": rule["resources"][0], "verb": rule["verbs"][0]}
    review = {"spec": {"user": "system:serviceaccount:kube-system:plimsoll", "resourceAttributes": wanted}}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    wait_for("the role to apply", lambda: bool(world.api.request("POST", path, review)["status"]["allowed"]))


def kill(daemon: Daemon) -> None:
    daemon.stop(signal.SIGKILL)


def create(world: World, kind: crds.BatchKind, name: str, **spec: Any) -> Object:
    namespace = world.namespace if kind.scope == "Namespaced" else None
    return world.create(objects.make(kind.api_version, kind.kind, name, namespace, spec=spec))


def pod_template(world: World, name: str, cpu: str = "3", **spec: Any) -> Object:
    """By default one such pod takes a node."""
    template = {"metadata": {"labels": {"app": name}}, "spec": objects.pod_spec(cpu, **spec)}
    return world.create(objects.make("v1", "PodTemplate", name, world.namespace, template=template))


def request_spec(counts: dict[str, int], class_name: str, parameters: dict[str, str]) -> Object:
    pod_sets = [{"podTemplateRef": {"name": name}, "count": count} for name, count in counts.items()]
    return {"podSets": pod_sets, "provisioningClassName": class_name, "parameters": parameters}


def consuming(request: str, class_name: str, domain: str = "autoscaling.x-k8s.io") -> Object:
    """The annotations of a pod that is meant for a request's room."""
    return {f"{domain}/consume-provisioning-request": request, f"{domain}/provisioning-class-name": class_name}


def conditions(world: World, item: Object) -> dict[str, Object]:
    return {each["type"]: each for each in world.api.refresh(item).get("status", {}).get("conditions", [])}


def true_conditions(world: World, item: Object) -> set[str]:
    return {name for name, each in conditions(world, item).items() if each["status"] == "True"}


def wait_for_condition(
    world: World, item: Object, name: str, status: bool, reason: str = "", containing: str = ""
) -> Object:
    def found() -> Object | None:
        world.check_on_helpers()
        each = conditions(world, item).get(name)
        matches = each and each["status"] == str(status) and reason in ("", each["reason"])
        return each if each and matches and containing in each["message"] else None

    try:
        return wait_for(f"{name_of(item)} to have {name}={status} {reason} {containing}", found)
    except TimeoutError as error:
        raise TimeoutError(f"{error}; it has {conditions(world, item)}") from None


def is_left_alone(world: World, item: Object) -> bool:
    """Whether passes go by with no write to it."""
    world.let_it_plan()
    before = world.api.refresh(item)
    for _ in range(2):
        world.let_it_plan()
    return world.api.refresh(item) == before


def outlast_unneeded_time(world: World) -> None:
    """For a daemon that shrinks quickly."""
    before = len(world.standin.removed)
    world.keep_planning(3, unless=lambda: world.standin.removed[before:])
