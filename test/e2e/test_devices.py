"""Groups grow and shrink for resource claims, which the real scheduler allocates from the stand-in driver's slices."""

import signal
import subprocess

import pytest

from harness import objects
from harness.api import name_of, wait_for
from harness.control_plane import shipped_role
from harness.daemon import BINARY
from harness.shrinking import wrongly_removed
from harness.world import CAPACITY, SHRINK_QUICKLY
from standin.driver import GPU_DRIVER, RESOURCE_API, Devices
from standin.hardware import Hardware

DEVICES = "plimsoll.io/devices"
UPSTREAM_HINTS = {CAPACITY + "dra-driver": GPU_DRIVER, CAPACITY + "gpu-count": "2"}
NEEDS_40GI = f"device.capacity['{GPU_DRIVER}'].memory.compareTo(quantity('40Gi')) >= 0"
ALONE = "--leader-elect=false"


@pytest.fixture(autouse=True)
def gpu_class(world):
    world.device_class()


def gpu_group(world, name="gpu", count=2, memory="16Gi", **options):
    """Its annotation tells the truth."""
    hint = {DEVICES: f"{GPU_DRIVER}={count},type=gpu,capacity:memory={memory}"}
    return world.group(name, Hardware(devices=[Devices(count, memory)]), annotations=hint, **options)


def deploy(world, name, replicas=1, **claim):
    return world.deploy(name, replicas, cpu="100m", resourceClaims=world.claim_template(name, **claim))


def slices(world):
    return world.api.list(RESOURCE_API, "ResourceSlice")


def explain(world, *words):
    command = [BINARY, "explain", *words, "--cloud-provider=clusterapi", f"--kubeconfig={world.kubeconfig}"]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def one_on_each_of_two_nodes(world, count):
    """Two nodes of four devices, each with a pod that holds so many of them."""
    group = gpu_group(world, count=4, replicas=2)
    wait_for("the slices", lambda: len(slices(world)) == 2)
    first, second = world.nodes()
    for name, closed in (("a", second), ("b", first)):
        world.api.patch(closed, {"spec": {"unschedulable": True}})
        deploy(world, name, count=count)
        assert world.wait_until_running(name) != [name_of(closed)]
        world.api.patch(closed, {"spec": {"unschedulable": None}})
    return group


def test_nothing_is_bought_twice_while_slices_are_late_and_the_group_returns_to_zero(world):
    world.group("plain")
    hardware = Hardware(devices=[Devices(2, slices=2)], most_slices=0)
    group = world.group("gpu", hardware, annotations=UPSTREAM_HINTS)
    app = deploy(world, "train", 3)
    world.wait_until_unschedulable(3)
    daemon = world.start(*SHRINK_QUICKLY)
    world.wait_for_nodes("gpu", 2)
    world.let_it_plan()
    assert (len(world.standin.created), daemon.metric("cluster_autoscaler_nodes_count", "notStarted")) == (2, 2)
    hardware.most_slices = None
    world.wait_until_running("train", 3)
    world.scale(app, 0)
    world.wait_for_replicas(group, 0)
    wait_for("the slices to go with their nodes", lambda: not slices(world))
    assert (len(world.standin.created), wrongly_removed(world)) == (2, [])
    drivers = f'dra_drivers="{GPU_DRIVER}"'
    assert daemon.metric("cluster_autoscaler_scaled_up_nodes_total", drivers) == 2
    wait_for("the count", lambda: daemon.metric("cluster_autoscaler_scaled_down_nodes_total", drivers) == 2)


def test_the_group_whose_devices_suit_grows_and_a_pod_that_none_suits_is_told_why(world):
    small = gpu_group(world, "small")
    world.group("mistyped", annotations={DEVICES: f"{GPU_DRIVER}=two"})
    deploy(world, "model", selector=NEEDS_40GI)
    deploy(world, "classless", of="absent.example.com")
    world.wait_until_unschedulable(2)
    daemon = world.start()
    daemon.wait_for_log(f'mistyped: .*{DEVICES}.*"two"')
    assert "16Gi" in world.wait_for_event(world.pods("model")[0], "NotTriggerScaleUp", "40Gi")
    world.wait_for_event(world.pods("classless")[0], "NotTriggerScaleUp", "absent.example.com")
    large = gpu_group(world, "large", memory="80Gi")
    world.wait_until_running("model")
    assert (world.replicas(small), world.replicas(large), len(world.standin.created)) == (0, 1, 1)


@pytest.mark.slow
def test_a_group_at_zero_remembers_its_devices_across_a_restart_until_a_hint_changes(world):
    group = world.group("gpu", Hardware(devices=[Devices(2, "80Gi")]), replicas=1)
    wait_for("the slice", lambda: slices(world))
    daemon = world.start(ALONE, *SHRINK_QUICKLY)
    world.wait_for_nodes("gpu", 0)
    daemon.stop(signal.SIGTERM)
    told = explain(world, "group", "gpu")
    assert all(words in told for words in (GPU_DRIVER, "memory=80Gi", "a remembered node"))
    app = deploy(world, "model", 3, selector=NEEDS_40GI)
    world.start(ALONE, *SHRINK_QUICKLY)
    world.wait_until_running("model", 3)
    assert len(world.standin.created) == 3
    world.scale(app, 0)
    world.wait_for_nodes("gpu", 0)
    world.management.annotate(group, {DEVICES: f"{GPU_DRIVER}=2,capacity:memory=16Gi"})
    world.let_it_plan()
    world.scale(app, 1)
    (pod,) = wait_for("the pod", lambda: world.pods("model"))
    world.wait_for_event(pod, "NotTriggerScaleUp", "16Gi")
    assert world.replicas(group) == 0


@pytest.mark.slow
def test_a_node_with_fewer_devices_than_promised_is_told_of_and_corrects_the_template(world):
    group = world.group("gpu", Hardware(devices=[Devices(1)]), annotations=UPSTREAM_HINTS)
    daemon = world.start()
    app = deploy(world, "train")
    world.wait_until_running("train")
    world.wait_for_event(world.nodes()[0], "TemplateMismatch", f"1 device of {GPU_DRIVER}, not 2")
    world.scale(app, 3)
    world.wait_until_running("train", 3)
    assert world.replicas(group) == 3
    mismatches = ("cluster_autoscaler_dra_node_template_resources_mismatch", GPU_DRIVER, '"mismatch"')
    assert daemon.metric(*mismatches) == 0
    odd = slices(world)[0]
    world.api.patch(odd, {"spec": {"devices": [odd["spec"]["devices"][0] | {"capacity": {}}]}})
    wait_for("the gauge", lambda: daemon.metric(*mismatches))


@pytest.mark.slow
def test_a_daemon_sets_claim_takes_its_device_first(world):
    group = gpu_group(world)
    spec = objects.pod_spec(cpu="100m", resourceClaims=world.claim_template("agent"), priorityClassName="agent")
    world.create(objects.make("scheduling.k8s.io/v1", "PriorityClass", "agent", value=1000))
    world.api.create(objects.workload("DaemonSet", "agent", world.namespace, spec))
    world.standin.hardware["gpu"].most_slices = 0
    deploy(world, "train", 2)
    world.wait_until_unschedulable(2)
    world.start()
    world.wait_for_nodes("gpu", 2)
    world.let_it_plan()
    assert world.replicas(group) == 2


@pytest.mark.slow
def test_a_node_goes_when_its_claims_can_be_solved_elsewhere(world):
    group = one_on_each_of_two_nodes(world, 2)
    world.start(*SHRINK_QUICKLY)
    (left,) = world.wait_for_nodes("gpu", 1)
    assert world.wait_until_running("a") == world.wait_until_running("b") == [left]
    assert (world.replicas(group), len(world.standin.created), wrongly_removed(world)) == (1, 2, [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("threshold", "reason", "words"),
    [("0.5", "NotUnderutilized", "75% of its devices"), ("0.9", "NoPlaceToMovePods", "fits on no other node")],
)
def test_a_node_stays_when_they_cannot(world, threshold, reason, words):
    group = one_on_each_of_two_nodes(world, 3)
    flag = f"--scale-down-gpu-utilization-threshold={threshold}"
    daemon = world.start(*SHRINK_QUICKLY, flag)
    wait_for("the verdicts", lambda: daemon.metric("cluster_autoscaler_unremovable_nodes_count", reason) == 2)
    assert words in explain(world, "node", name_of(world.nodes()[0]), flag)
    world.keep_planning(2, unless=lambda: world.standin.removed)
    assert (world.replicas(group), daemon.metric("cluster_autoscaler_evicted_pods_total")) == (2, 0)


@pytest.mark.slow
def test_killed_while_slices_are_late_and_again_in_the_drain(world):
    hardware = Hardware(devices=[Devices(4, slices=2)], most_slices=0)
    group = world.group("gpu", hardware, annotations=UPSTREAM_HINTS | {CAPACITY + "gpu-count": "4"})
    filler = deploy(world, "filler", 2, count=3)
    daemon = world.start(ALONE)
    world.wait_for_nodes("gpu", 2)
    daemon.stop(signal.SIGKILL)
    daemon = world.start(ALONE)
    world.let_it_plan()
    hardware.most_slices = 1
    wait_for("half of each pool", lambda: len(slices(world)) == 2)
    world.let_it_plan()
    hardware.most_slices = None
    world.wait_until_running("filler", 2)
    deploy(world, "train", 2)
    assert len(set(world.wait_until_running("train", 2))) == 2
    assert len(world.standin.created) == 2

    daemon.stop(signal.SIGTERM)
    world.scale(filler, 0)
    world.standin.hold_starts = True
    before = {name_of(pod) for pod in world.pods("train")}
    daemon = world.start(ALONE, *SHRINK_QUICKLY)
    wait_for("a replacement", lambda: {name_of(pod) for pod in world.pods("train")} - before)
    daemon.stop(signal.SIGKILL)
    world.standin.hold_starts = False
    world.start(ALONE, *SHRINK_QUICKLY)
    (left,) = world.wait_for_nodes("gpu", 1)
    assert world.wait_until_running("train", 2) == [left, left]
    assert (world.replicas(group), len(world.standin.created), wrongly_removed(world)) == (1, 2, [])


@pytest.mark.slow
def test_without_the_permission_only_claims_wait_and_they_are_served_once_it_is_granted(world):
    rules = [rule for item in shipped_role() if item["kind"] == "ClusterRole" for rule in item.get("rules", [])]
    world.create(objects.make("v1", "ServiceAccount", "blind", "kube-system"))
    world.grant("blind", [rule for rule in rules if "resource.k8s.io" not in rule["apiGroups"]])
    world.kubeconfig = world.plane.kubeconfig("blind", {"token": world.plane.token_for("blind")})
    group = gpu_group(world)
    deploy(world, "train", 3)
    world.wait_until_unschedulable(3)
    daemon = world.start(ALONE)
    world.wait_for_event(world.pods("train")[0], "NotTriggerScaleUp", "cannot be read")
    assert world.replicas(group) == 0
    world.pod("plain")
    world.wait_until_running("plain")
    world.let_it_plan()
    assert daemon.log().count("cannot list and watch resourceslices") == 1
    assert (world.replicas(group), daemon.metric("cluster_autoscaler_nodes_count", "notStarted")) == (1, 0)
    world.api.patch(objects.make("rbac.authorization.k8s.io/v1", "ClusterRole", world.namespace), {"rules": rules})
    world.wait_until_running("train", 3, timeout=120)
    assert world.replicas(group) == 2
