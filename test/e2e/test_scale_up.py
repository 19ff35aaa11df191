"""Growing from zero, and the templates that it rests on."""

import signal

import pytest

from harness import objects
from harness.api import wait_for
from harness.objects import ARCH, OS, REQUIRED
from harness.world import CAPACITY, SHRINK_QUICKLY
from standin.hardware import GPU, Fate, Hardware
from standin.machines import NO_MACHINES

PLATFORMS = {"amd64": ("amd64", "linux"), "arm64": ("arm64", "linux"), "windows": ("amd64", "windows")}


def by_selector(arch, os):
    return {"nodeSelector": {ARCH: arch, OS: os}}


def by_affinity(arch, os):
    terms = objects.node_terms(ARCH, arch)
    terms["nodeSelectorTerms"][0]["matchExpressions"].append({"key": OS, "operator": "In", "values": [os]})
    return {"affinity": {"nodeAffinity": {REQUIRED: terms}}}


def daemon_set(world, name, spec):
    return world.api.create(objects.workload("DaemonSet", name, world.namespace, spec))


@pytest.mark.parametrize("choose", [by_selector, pytest.param(by_affinity, marks=pytest.mark.slow)])
def test_each_platform_grows_from_zero(world, choose):
    groups = {name: world.group(name, Hardware(arch=arch, os=os)) for name, (arch, os) in PLATFORMS.items()}
    daemon = world.start()
    for done, (name, platform) in enumerate(PLATFORMS.items(), start=1):
        pod = world.pod(name, **choose(*platform))
        assert world.wait_until_running(name)[0].startswith(name)
        assert [world.replicas(group) for group in groups.values()] == [1] * done + [0] * (3 - done)
        assert f"[{{{world.group_id(groups[name])} 0->1 (max: 10)}}]" in world.wait_for_event(pod, "TriggeredScaleUp")
    assert daemon.fetch("/health-check") == "OK"
    assert daemon.metric("cluster_autoscaler_scaled_up_nodes_total") == 3
    assert "forbidden" not in daemon.log()


def test_one_pass_serves_every_kind_of_group(world):
    kinds = ["MachineDeployment", "MachineSet", "MachinePool"]
    groups = [world.group(kind.lower(), kind=kind, labels={"node-role.kubernetes.io/pool": kind}) for kind in kinds]
    for kind in kinds:
        world.deploy(kind.lower(), 4, cpu="1500m", nodeSelector={"node-role.kubernetes.io/pool": kind})
    world.wait_until_unschedulable(12)
    daemon = world.start()
    for kind in kinds:
        world.wait_until_running(kind.lower(), 4)
    assert [world.replicas(group) for group in groups] == [2, 2, 2]
    assert daemon.log().count("scale-up: ") == 3


def test_a_pool_without_machines_grows_and_is_never_shrunk(world):
    pool = world.group("pool", kind="MachinePool", annotations={NO_MACHINES: ""})
    daemon = world.start(*SHRINK_QUICKLY)
    pod = world.pod("app")
    world.wait_until_running("app")
    world.api.delete(pod)
    daemon.wait_for_log("stays: its MachinePool has no Machine for it")
    assert world.replicas(pool) == 1


def test_a_pod_that_no_group_fits_buys_nothing_and_is_told_why(world):
    groups = [
        world.group("small", Hardware(cpus=2, arch="arm64")),
        world.group("intel", Hardware(cpus=16)),
        world.group(
            "tainted", Hardware(cpus=16, arch="arm64"), annotations={CAPACITY + "taints": "team=db:NoSchedule"}
        ),
    ]
    world.start()
    message = world.wait_for_event(world.pod("big", cpu="8", nodeSelector={ARCH: "arm64"}), "NotTriggerScaleUp")
    assert "/small: needs 8 cpu, node has 2 free" in message
    assert "/intel: needs kubernetes.io/arch=arm64, node has amd64" in message
    assert "/tainted: does not tolerate the taint team=db:NoSchedule" in message
    assert [world.replicas(group) for group in groups] == [0, 0, 0]


def test_annotations_and_the_default_architecture_serve_without_template_status(world):
    hints = {CAPACITY + "cpu": "4", CAPACITY + "memory": "8Gi", CAPACITY + "labels": "disk=ssd"}
    world.group("arm", Hardware(arch="arm64", labels={"disk": "ssd"}), annotations=hints, template_status={})
    world.start(environment={"CAPI_SCALE_ZERO_DEFAULT_ARCH": "arm64"})
    world.pod("app", nodeSelector={ARCH: "arm64", "disk": "ssd"})
    assert world.wait_until_running("app")


def test_a_real_node_serves_as_the_template_when_there_are_no_hints(world):
    group = world.group("plain", Hardware(labels={"set-by": "kubelet"}), replicas=1, template_status={})
    world.start()
    world.deploy("app", 3, cpu="3", nodeSelector={"set-by": "kubelet"})
    world.wait_until_running("app", 3)
    assert world.replicas(group) == 3


def test_a_bad_annotation_or_a_missing_template_sets_aside_that_group_only(world):
    bad_bound = world.group(
        "bound", annotations={"cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size": "ten"}, bounds=None
    )
    bad_size = world.group("size", annotations={CAPACITY + "memory": "500mb"})
    no_template = world.group("unread")
    reference = {"infrastructureRef": {"kind": "AbsentTemplate"}}
    world.management.patch(no_template, {"spec": {"template": {"spec": reference}}})
    good = world.group("good", Hardware(cpus=32))
    daemon = world.start()
    world.pod("app")
    world.wait_until_running("app")
    assert [world.replicas(group) for group in (bad_bound, bad_size, no_template, good)] == [0, 0, 0, 1]
    for complaint in ('max-size is "ten"', '"500mb" is not a quantity', 'does not serve the kind "AbsentTemplate"'):
        assert daemon.log().count(complaint) == 1


@pytest.mark.played("the real webhook fills the replicas in")
@pytest.mark.parametrize("kind", [pytest.param("MachineSet", marks=pytest.mark.slow), "MachineDeployment"])
def test_it_keeps_scaling_while_another_tool_strips_the_replicas(world, kind):
    world.standin.strip_replicas = True
    group = world.group("gitops", kind=kind, replicas=None)
    daemon = world.start()
    app = world.deploy("app", 0, cpu="3")
    for count in (1, 3):
        world.scale(app, count)
        world.wait_until_running("app", count)
        wait_for("the replicas to be stripped", lambda: world.replicas(group) is None)
        assert len(world.machines()) == count
    assert world.standin.removed == []
    warnings = [line for line in daemon.log().splitlines() if "nil spec.replicas" in line]
    assert len(warnings) == 1
    assert "status.replicas" in warnings[0]
    assert world.group_id(group) in warnings[0]


def test_nodes_flag_needs_no_annotation_wins_over_one_and_excludes_other_groups(world):
    plain = world.group("plain", bounds=None, kind="MachineSet")
    annotated = world.group("annotated", bounds=(0, 10))
    unnamed = world.group("unnamed")
    world.start(f"--nodes=0:2:{world.group_id(plain)}", "--nodes", f"0:1:{world.group_id(annotated)}")
    world.deploy("app", 5, cpu="3")
    world.wait_for_nodes("", 3)
    world.let_it_plan()
    assert [world.replicas(group) for group in (plain, annotated, unnamed)] == [2, 1, 0]


def test_auto_discovery_selects_by_namespace_cluster_and_label(world):
    chosen, other = world.group("chosen", Hardware(cpus=8)), world.group("other")
    world.management.patch(chosen, {"metadata": {"labels": {"tier": "auto"}}})
    world.start(
        "--node-group-auto-discovery=clusterapi:namespace=elsewhere",
        f"--node-group-auto-discovery=clusterapi:namespace={world.namespace},clusterName=test,tier=auto",
    )
    world.pod("app")
    world.wait_until_running("app")
    assert [world.replicas(chosen), world.replicas(other)] == [1, 0]


@pytest.mark.slow
def test_a_restart_at_any_stage_of_the_boot_buys_nothing_more(world):
    hardware = Hardware(gpus=2, fate=Fate.NO_INSTANCE)
    group = world.group("gpu", hardware)
    world.deploy("app", 4, extra={GPU: "1"})
    daemon = world.start("--leader-elect=false")
    world.wait_for_replicas(group, 2)
    stages = {
        Fate.NO_INSTANCE: lambda: len(world.machines()) == 2,
        Fate.NEVER_JOINS: lambda: all("providerID" in machine["spec"] for machine in world.machines()),
        Fate.NEVER_READY: lambda: len(world.nodes()) == 2,
        Fate.NO_GPUS: lambda: world.wait_for_nodes("gpu", 2),
    }
    for hardware.fate, reached in stages.items():
        wait_for(f"machines whose fate is: {hardware.fate.value}", reached)
        daemon.stop(signal.SIGKILL)
        daemon = world.start("--leader-elect=false", "--write-status-configmap=false")
        world.let_it_plan()
        assert world.replicas(group) == 2
    hardware.fate = Fate.BOOTS
    world.wait_until_running("app", 4)
    assert len(world.standin.created) == 2


def test_only_the_daemon_sets_that_would_run_there_count(world):
    daemon_set(world, "amd64-agent", objects.pod_spec(cpu="3", **by_selector("amd64", "linux")))
    daemon_set(world, "everywhere", objects.pod_spec(cpu="500m"))
    groups = [world.group(name, Hardware(arch=arch, os=os)) for name, (arch, os) in PLATFORMS.items()]
    world.start()
    for name, platform in PLATFORMS.items():
        world.deploy(name, 2, cpu="1900m" if name == "windows" else "1600m", **by_selector(*platform))
    world.wait_until_running("arm64", 2)
    world.wait_until_running("windows", 2)
    assert [world.replicas(group) for group in groups] == [0, 1, 2]
    assert "node has 500m free" in world.wait_for_event(world.pods("amd64")[0], "NotTriggerScaleUp")


@pytest.mark.slow
def test_the_current_spec_wins_over_a_remembered_taint(world):
    taint = {"key": "dedicated", "value": "db", "effect": "NoSchedule", "propagation": "Always"}
    group = world.group("workers", replicas=1, taints=[taint])
    world.start(*SHRINK_QUICKLY)
    world.wait_for_nodes("workers", 0)
    pod = world.pod("app")
    world.wait_for_event(pod, "NotTriggerScaleUp", "dedicated=db:NoSchedule")
    world.management.patch(group, {"spec": {"template": {"spec": {"taints": None}}}})
    assert world.wait_until_running("app")


def test_a_daemon_set_with_only_limits_counts_them(world):
    limited = {"containers": [{"name": "agent", "image": "agent", "resources": {"limits": {"cpu": "2"}}}]}
    daemon_set(world, "agent", limited)
    group = world.group("workers")
    world.start()
    assert "node has 2 free" in world.wait_for_event(world.pod("app", cpu="3"), "NotTriggerScaleUp")
    assert world.replicas(group) == 0


@pytest.mark.slow
def test_a_daemon_sets_requests_from_a_limit_range_count(world):
    defaults = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "2"}}]}
    world.create(objects.make("v1", "LimitRange", "defaults", world.namespace, spec=defaults))
    world.api.create(objects.node("unmanaged", {"cpu": "2", "memory": "1Gi", "pods": "10"}))
    daemon_set(world, "agent", {"containers": [objects.container()]})
    world.wait_until_running("agent")
    group = world.group("workers")
    world.deploy("app", 3, cpu="1500m")
    world.wait_until_unschedulable(3)
    daemon = world.start()
    daemon.wait_for_log(f"scale-up: {world.group_id(group)} 0->3")
    assert world.wait_until_running("app", 3)


def test_a_group_below_its_minimum_grows_by_what_the_pods_need(world):
    group = world.group("workers", replicas=2, bounds=(6, 10))
    daemon = world.start()
    world.deploy("app", 4, cpu="3")
    world.wait_until_running("app", 4)
    assert world.replicas(group) == 4
    assert not [line for line in daemon.log().splitlines() if line[0] in "WE"]
    daemon.stop(signal.SIGTERM)
    world.start("--enforce-node-group-min-size")
    world.wait_for_replicas(group, 6)
