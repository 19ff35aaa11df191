"""Cluster Autoscaler's role, and those of its flags whose effect is a write. The planners' are in the unit tests."""

import pytest

from harness import objects
from harness.api import name_of, wait_for
from harness.world import CAPACITY, SHRINK_QUICKLY
from standin.hardware import Hardware
from standin.kubelet import SLOW_TO_STOP

READ = "get list watch"
SIZE = {CAPACITY + "cpu": "4", CAPACITY + "memory": "8Gi"}


def rule(group, resources, verbs, *names):
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split(), "resourceNames": list(names)}


UPSTREAM_RULES = [
    rule("", "nodes", READ + " update"),
    rule(
        "", "pods namespaces services replicationcontrollers persistentvolumes persistentvolumeclaims configmaps", READ
    ),
    rule("apps", "daemonsets deployments replicasets statefulsets", READ),
    rule("batch", "jobs cronjobs", READ),
    rule("storage.k8s.io", "storageclasses csinodes csidrivers csistoragecapacities volumeattachments", READ),
    rule("policy", "poddisruptionbudgets", "list watch"),
    rule("", "pods/eviction configmaps", "create"),
    rule("", "events", "create patch"),
    rule("", "pods/status", "update"),
    rule("", "configmaps", "get update delete", "cluster-autoscaler-status"),
    rule("coordination.k8s.io", "leases", "create"),
    rule("coordination.k8s.io", "leases", "get update", "cluster-autoscaler"),
    rule("cluster.x-k8s.io", "machinedeployments machinepools machines machinesets", READ + " update"),
    rule("cluster.x-k8s.io", "machinedeployments/scale machinepools/scale", "get update patch"),
]


def upstream_rules_without(resource, verbs):
    """Takes those verbs from that resource alone."""
    rules = [each | {"resources": [name]} for each in UPSTREAM_RULES for name in each["resources"]]
    for each in rules:
        if each["resources"] == [resource]:
            each["verbs"] = [verb for verb in each["verbs"] if verb not in verbs.split()]
    return [each for each in rules if each["verbs"]]


def sign_in_with(world, rules):
    world.create(objects.make("v1", "ServiceAccount", "upstream", "kube-system"))
    world.grant("upstream", rules)
    world.kubeconfig = world.plane.kubeconfig("upstream", {"token": world.plane.token_for("upstream")})


def grant_the_rest(world):
    role = objects.make("rbac.authorization.k8s.io/v1", "ClusterRole", world.namespace)
    world.api.patch(role, {"rules": UPSTREAM_RULES})


def test_upstreams_role_is_enough_to_grow_drain_and_shrink(world):
    sign_in_with(world, UPSTREAM_RULES)
    group = world.group("workers", annotations=SIZE)
    world.group("bare", Hardware(cpus=8), kind="MachineSet", annotations=SIZE | {CAPACITY + "cpu": "8"})
    daemon = world.start(*SHRINK_QUICKLY)

    big = world.pod("big", cpu="6")
    daemon.wait_for_log('cannot grow MachineSet.* cannot patch resource "machinesets/scale"')
    daemon.wait_for_log('cannot list resource "clusters".*going on without them')
    world.api.delete(big)

    filler = world.deploy("filler", 2, cpu="3")
    world.wait_until_running("filler", 2)
    app = world.deploy("app", 2, cpu="800m")
    world.wait_until_running("app", 2)
    world.scale(filler, 0)
    world.wait_for_nodes("workers", 1)
    world.wait_until_running("app", 2)
    world.scale(app, 0)
    world.wait_for_replicas(group, 0)
    assert daemon.metric("cluster_autoscaler_evicted_pods_total", "succeeded") == 1
    assert [gone for gone in world.standin.removed if gone.pods or not gone.marked] == []


@pytest.mark.slow
def test_update_on_scale_is_enough_without_patch(world):
    sign_in_with(world, upstream_rules_without("machinedeployments/scale", "patch"))
    group = world.group("workers", annotations=SIZE)
    daemon = world.start(*SHRINK_QUICKLY)
    pod = world.pod("app")
    world.wait_until_running("app")
    world.api.delete(pod)
    world.wait_for_replicas(group, 0)
    world.wait_for_nodes("workers", 0)
    assert [gone.marked for gone in world.standin.removed] == [True]
    assert "add that to its role" not in daemon.log()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("resource", "verbs"),
    [
        ("machinedeployments/scale", "update patch"),
        ("machines", "update"),
        ("nodes", "update"),
        ("pods/eviction", "create"),
    ],
)
def test_a_missing_permission_costs_no_eviction_and_its_back_off_ends_with_the_grant(world, resource, verbs):
    sign_in_with(world, upstream_rules_without(resource, verbs))
    node = node_to_drain(world, app=0)
    daemon = world.start(*SHRINK_QUICKLY)
    wait_for("a try", lambda: evicted(world, "app") or world.events(node, "ScaleDownFailed"))
    assert not evicted(world, "app")
    world.wait_for_event(node, "ScaleDownFailed", "this account may not")
    daemon.wait_for_log(complaint_about(resource))
    grant_the_rest(world)
    # By the flags' defaults, the next try would be minutes away.
    world.api.delete(wait_for("the eviction", lambda: evicted(world, "app")))
    world.wait_for_nodes("workers", 0)


def complaint_about(resource):
    return r"this account may not [\w ]+ " + resource.replace("/", r"\S*/")


@pytest.mark.parametrize("dry_run", ["false", "true"])
def test_a_missing_permission_is_reported_at_the_start(world, dry_run):
    sign_in_with(world, upstream_rules_without("machinedeployments/scale", "update patch"))
    world.group("workers", annotations=SIZE)
    daemon = world.launch(f"--kubeconfig={world.kubeconfig}", f"--dry-run={dry_run}")
    daemon.wait_for_log(complaint_about("machinedeployments/scale"))


@pytest.mark.slow
def test_a_group_that_could_not_grow_for_want_of_a_permission_grows_once_it_is_granted(world):
    sign_in_with(world, upstream_rules_without("machinedeployments/scale", "update patch"))
    world.group("workers", annotations=SIZE)
    daemon = world.start()
    world.pod("app")
    daemon.wait_for_log("cannot grow MachineDeployment")
    grant_the_rest(world)
    world.wait_until_running("app")


def test_the_status_is_written_when_its_role_is_bound_after_the_start(world):
    sign_in_with(world, upstream_rules_without("configmaps", READ + " create update delete"))
    daemon = world.start()
    daemon.wait_for_log("cannot read ConfigMap kube-system/cluster-autoscaler-status")
    world.grant("upstream", [rule("", "configmaps", "get create update")], "kube-system")
    status = "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status"
    wait_for("the status", lambda: world.api.get(status))


def test_only_allowed_schedulers_buy_and_a_bypassed_one_need_not_speak(world):
    group = world.group("workers", Hardware(seconds_per_stage=60))
    world.start("--bypassed-scheduler-names=batch", "--allowed-scheduler-names=batch,default-scheduler,polite")
    world.unschedulable_pod("stranger", cpu="3")
    world.pod("silent", cpu="3", schedulerName="polite")
    world.pod("gated", cpu="3", schedulerName="batch", schedulingGates=[{"name": "example.com/later"}])
    world.pod("bypassed", cpu="3", schedulerName="batch")
    world.wait_for_replicas(group, 1)
    world.let_it_plan()
    assert world.replicas(group) == 1


def node_to_drain(world, **priorities):
    """One managed node with a pod for each name that stops only when told to, and an unmanaged node with room."""
    world.group("workers", replicas=1)
    for name, priority in priorities.items():
        world.create(objects.make("scheduling.k8s.io/v1", "PriorityClass", name, value=priority))
        world.deploy(name, annotations={SLOW_TO_STOP: ""}, cpu="100m", priorityClassName=name)
        world.wait_until_running(name)
    world.api.create(objects.node("spare", {"cpu": "4", "memory": "8Gi", "pods": "110"}))
    return world.nodes("workers")[0]


def evicted(world, app):
    return next((pod for pod in world.pods(app) if "deletionTimestamp" in pod["metadata"]), None)


def test_bands_drain_in_order_each_with_its_own_grace(world):
    node_to_drain(world, low=-5, high=1000)
    world.start(*SHRINK_QUICKLY, "--drain-priority-config=1000:20,0:7")
    for app, grace, waiting in (("low", 7, "high"), ("high", 20, "low")):
        pod = wait_for(f"the eviction of {app}", lambda app=app: evicted(world, app))
        world.let_it_plan()
        assert (pod["metadata"]["deletionGracePeriodSeconds"], evicted(world, waiting)) == (grace, None)
        world.api.delete(pod)
    world.wait_for_nodes("workers", 0)


def test_the_grace_cap_the_cordon_and_the_wait_for_an_annotation(world):
    node = node_to_drain(world, app=0)
    world.api.annotate(node, {"delay-deletion.cluster-autoscaler.kubernetes.io/backup": "for ever"})
    flags = ["--max-graceful-termination-sec=9", "--cordon-node-before-terminating=false"]
    world.start(*SHRINK_QUICKLY, *flags, "--node-deletion-delay-timeout=1s")
    pod = wait_for("the eviction", lambda: evicted(world, "app"))
    assert pod["metadata"]["deletionGracePeriodSeconds"] == 9
    assert "unschedulable" not in world.api.refresh(node)["spec"]
    world.api.delete(pod)
    world.wait_for_nodes("workers", 0)


def test_a_refused_eviction_is_given_up_and_tried_again_on_time(world):
    node = node_to_drain(world, app=0)
    rule = {"apiGroups": [""], "operations": ["CREATE"], "resources": ["pods/eviction"]}
    pod = name_of(world.pods("app")[0])
    path = f"/api/v1/namespaces/{world.namespace}/pods/{pod}/eviction"
    world.deny(rule, "false", "POST", path, objects.make("policy/v1", "Eviction", pod, world.namespace))
    flags = ["--max-pod-eviction-time=1s", "--unremovable-node-recheck-timeout=1s"]
    daemon = world.start(*SHRINK_QUICKLY, *flags)
    wait_for("two attempts", lambda: daemon.log().count(f"{name_of(node)} is called off: cannot evict") >= 2)
    assert not evicted(world, "app")


@pytest.mark.parametrize(
    ("occupied", "flag", "evictions"),
    [
        (False, "--daemonset-eviction-for-empty-nodes=true", 1),
        (True, "--daemonset-eviction-for-occupied-nodes=false", 1),
        pytest.param(True, "--daemonset-eviction-for-occupied-nodes=true", 2, marks=pytest.mark.slow),
    ],
)
def test_daemon_set_pods_are_evicted_as_the_flags_say(world, occupied, flag, evictions):
    node_to_drain(world, **({"app": 0} if occupied else {}))
    spec = objects.pod_spec(cpu="10m", nodeSelector={objects.OS: "linux"})
    world.api.create(objects.workload("DaemonSet", "agent", world.namespace, spec))
    world.wait_until_running("agent")
    daemon = world.start(*SHRINK_QUICKLY, flag)
    if occupied:
        world.api.delete(wait_for("the eviction", lambda: evicted(world, "app")))
    world.wait_for_nodes("workers", 0)
    assert daemon.metric("cluster_autoscaler_evicted_pods_total", "succeeded") == evictions


@pytest.mark.parametrize("flag", ["--max-bulk-soft-taint-count=0", "--max-bulk-soft-taint-time=0s"])
def test_soft_taints_can_be_held_back(world, flag):
    world.group("workers", replicas=1)
    daemon = world.start(flag)
    daemon.wait_for_log("it is unneeded")
    world.let_it_plan()
    assert not world.nodes()[0]["spec"].get("taints")


def test_the_lease_and_the_status_take_other_names_and_events_may_repeat(world):
    world.grant(
        "plimsoll", [rule(group, "leases configmaps", "get update", "other") for group in ("", "coordination.k8s.io")]
    )
    world.start("--leader-elect-resource-name=other", "--status-config-map-name=other", "--record-duplicated-events")
    pod = world.pod("lonely")
    world.wait_for_event(pod, "NotTriggerScaleUp")

    def repeated():
        world.let_it_plan()
        about = f"involvedObject.uid={pod['metadata']['uid']},reason=NotTriggerScaleUp"
        return world.api.list("v1", "Event", fieldSelector=about)[0]["count"] > 1

    wait_for("the event to be repeated", repeated)
    for kind in (("v1", "ConfigMap"), ("coordination.k8s.io/v1", "Lease")):
        assert world.api.list(*kind, "kube-system", fieldSelector="metadata.name=other")
