"""OpenShift's Machine API, started as its operator starts it."""

import contextlib

import pytest
import yaml

from harness import objects
from harness.api import name_of, wait_for
from harness.control_plane import ROOT
from harness.daemon import BINARY
from harness.objects import ARCH
from harness.world import CAPACITY, SHRINK_QUICKLY, World
from standin import crds
from standin.hardware import Fate, Hardware

NAMESPACE = "openshift-machine-api"
OPERATOR_FLAGS = f"""--logtostderr --record-duplicated-events --namespace={NAMESPACE} --leader-elect-lease-duration=137s
    --leader-elect-renew-deadline=107s --leader-elect-retry-period=26s --max-bulk-soft-taint-count=0
    --kube-api-content-type=application/json --v=1 --enable-provisioning-requests=true
    --node-group-auto-discovery=clusterapi:namespace=openshift-cluster-api --max-nodes-total=24 --cores-total=0:128
    --memory-total=0:256 --gpu-total=t4:0:16 --max-graceful-termination-sec=600 --max-node-provision-time=15m
    --expendable-pods-priority-cutoff=-10 --scale-down-enabled=true --scale-down-delay-after-delete=0s
    --scale-down-delay-after-failure=30s --scale-down-utilization-threshold=0.4 --cordon-node-before-terminating=true
    --new-pod-scale-up-delay=0s --balance-similar-node-groups=false --balancing-ignore-label=a/b
    --ignore-daemonsets-utilization=true --skip-nodes-with-local-storage=true --expander=least-waste
    --enforce-node-group-min-size=false --startup-taint=example.com/starting"""


@pytest.fixture(scope="module", autouse=True)
def machine_api(plane):
    crds.install(plane.api, crds.MACHINE_API)
    for name in (NAMESPACE, "openshift-cluster-api"):
        plane.api.create(objects.make("v1", "Namespace", name))
    for item in yaml.safe_load_all((ROOT / "deploy/openshift/rbac.yaml").read_text()):
        plane.api.create(item)


@pytest.fixture
def world(make_world):
    world = make_world(dialect=crds.MACHINE_API)
    yield world
    assert [gone for gone in world.standin.removed if gone.pods or not gone.marked] == []


def machine_set(world, name, hardware, annotations=None, **spec):
    world.standin.hardware[name] = hardware
    own = {"cluster-api-autoscaler-node-group-max-size": "5", "vCPU": str(hardware.cpus), "memoryMb": "8192"}
    annotations = {f"machine.openshift.io/{key}": value for key, value in own.items()} | (annotations or {})
    node = {"metadata": {"labels": hardware.labels}, "taints": hardware.taints, "providerSpec": {}}
    template = {"metadata": {"labels": {"group": name}}, "spec": node}
    spec = {"replicas": 0, "selector": {"matchLabels": {"group": name}}, "template": template} | spec
    version = crds.MACHINE_API.api_version
    return world.api.create(
        objects.make(version, "MachineSet", name, NAMESPACE, metadata={"annotations": annotations}, spec=spec)
    )


def start(world, directory, provider="openshift", **environment):
    program = directory / "cluster-autoscaler"
    program.symlink_to(BINARY)
    flags = [
        f"--cloud-provider={provider}",
        *OPERATOR_FLAGS.split(),
        *SHRINK_QUICKLY,
        f"--kubeconfig={world.kubeconfig}",
    ]
    daemon = world.launch(*flags, program=str(program), environment=environment)
    daemon.wait_until_leading()
    return daemon


@pytest.mark.parametrize(
    ("provider", "environment"),
    [
        ("openshift", {"OPENSHIFT_CLUSTERAPI_DISABLE": "true"}),
        pytest.param(
            "clusterapi", {"CAPI_GROUP": "machine.openshift.io", "CAPI_VERSION": "v1beta1"}, marks=pytest.mark.slow
        ),
    ],
)
def test_up_from_zero_on_arm64_and_down_again_with_the_right_machine_going(world, tmp_path, provider, environment):
    hardware = Hardware(arch="arm64", labels={"tier": "web"}, taints=[{"key": "web", "effect": "NoSchedule"}])
    arm = machine_set(world, "arm", hardware, {CAPACITY + "labels": f"{ARCH}=arm64"})
    intel = machine_set(world, "intel", Hardware(labels={"tier": "web"}))
    daemon = start(world, tmp_path, provider, **environment)
    wants = {"nodeSelector": {ARCH: "arm64", "tier": "web"}, "memory": "7Gi"}
    world.wait_for_event(world.pod("intolerant", **wants), "NotTriggerScaleUp", "does not tolerate the taint web")
    pods = [world.pod(f"app-{i}", tolerations=[{"operator": "Exists", "key": "web"}], **wants) for i in range(2)]
    nodes = [world.wait_until_running(name_of(pod))[0] for pod in pods]
    for left, pod in zip((1, 0), pods, strict=True):
        world.api.delete(pod)
        world.wait_for_nodes("arm", left)
    assert [gone.name for gone in world.standin.removed] == nodes
    assert [world.replicas(arm), world.replicas(intel)] == [0, 0]
    assert "forbidden" not in daemon.log()


def test_a_failed_machine_is_cancelled_and_a_set_without_replicas_grows_instead(world, tmp_path):
    failing = machine_set(world, "failing", Hardware(fate=Fate.FAILS))
    spare = machine_set(world, "spare", Hardware(cpus=8))
    world.api.patch(spare, {"spec": {"replicas": None}})
    defaulted = world.replicas(spare) is not None  # OpenShift's own CRD fills the field in.
    if defaulted:
        world.api.patch(spare, {"spec": {"replicas": 0}})
        world.wait_for_nodes("spare", 0)
        world.standin.removed.clear()
    daemon = start(world, tmp_path)
    world.pod("app", cpu="3500m")
    assert world.wait_until_running("app")[0].startswith("spare")
    daemon.wait_for_log("failing backs off .*out of capacity")
    world.wait_for_replicas(failing, 0)
    assert ("nil spec.replicas" in daemon.log()) != defaulted


@pytest.mark.slow
def test_a_machine_that_is_stuck_in_deletion_holds_no_replica(world, tmp_path):
    group = machine_set(world, "workers", Hardware(), replicas=1)
    world.wait_for_nodes("workers", 1)
    world.standin.hold_finalizers = True
    start(world, tmp_path)
    wait_for("the deletion", lambda: world.standin.removed)
    world.pod("app", cpu="3")
    world.wait_until_running("app")
    world.pod("more", cpu="3")
    # Longer than Plimsoll waits before it grows past such a Machine on Cluster API.
    world.keep_planning(25, unless=lambda: world.replicas(group) > 2)
    world.wait_until_running("more")
    assert (world.replicas(group), len(world.standin.created)) == (2, 3)


def test_a_migrated_set_is_scaled_through_its_twin(world, plane, tmp_path):
    migrated = machine_set(world, "migrated", Hardware(), authoritativeAPI="ClusterAPI")
    staying = machine_set(world, "staying", Hardware(cpus=2))
    with contextlib.closing(World(plane)) as cluster_api:
        cluster_api.namespace = "openshift-cluster-api"
        twins = [cluster_api.group(name, kind="MachineSet") for name in ("migrated", "staying")]
        start(world, tmp_path)
        world.deploy("app", 2, cpu="3")
        world.wait_until_running("app", 2)
        assert [world.replicas(group) for group in (migrated, staying, *twins)] == [0, 0, 2, 0]
