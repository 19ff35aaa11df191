"""Oracle Cloud, against the stand-in. Every address that the provider could use points at it."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import objects
from harness.api import name_of, wait_for
from harness.control_plane import ROOT
from harness.daemon import clock_ahead
from harness.gateway import Gateway
from harness.objects import ARCH
from harness.world import SHRINK_QUICKLY
from standin.driver import GPU_DRIVER, Devices
from standin.hardware import Hardware
from standin.oci import auth
from standin.oci.instances import Identity
from standin.oci.pools import CLUSTER, COMPARTMENT, Pool
from standin.oci.routes import SHAPES, serve_other
from standin.oci.server import LOSE_REPLY, Cloud
from standin.oci.sign_in import ACCOUNT_TOKEN, config_file, encrypted_key, instance_principal, workload_identity

KINDS = ["instancepool", "nodepool"]
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
STATUS = "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status"
pytestmark = pytest.mark.skipif(
    Path("~/.oci/config").expanduser().exists(), reason="it would win over the test's config"
)


@pytest.fixture
def cloud(world, tmp_path):
    with contextlib.closing(Cloud(world.plane, tmp_path)) as stand_in:
        yield stand_in
    assert [gone for pool in stand_in.pools.values() for gone in pool.removed if gone.pods or not gone.marked] == []


def start(world, cloud, *flags, sign_in=config_file, leads=True, **variables):
    shutil.copy(world.plane.authority, cloud.authority.directory / "ca.crt")
    if not any("discovery" in flag for flag in flags):
        flags += tuple(f"--nodes=0:5:{ocid}" for ocid in cloud.pools)
    environment = cloud.addresses() | {"OCI_REFRESH_INTERVAL": "1s"} | sign_in(cloud) | variables
    begin = world.start if leads else world.launch
    return begin("--cloud-provider=oci", f"--kubeconfig={world.kubeconfig}", *flags, environment=environment)


def arm_pool(name, kind, **options):
    return Pool(
        name, kind, "VM.Standard.A1.Flex", {"ocpus": 4.0, "memoryInGBs": 8.0}, Hardware(arch="arm64"), **options
    )


def x86_pool(name, kind, **options):
    return Pool(name, kind, "VM.Standard2.2", None, Hardware(), **options)


@pytest.mark.parametrize(("kind", "other_kind"), [KINDS, KINDS[::-1]])
def test_up_from_zero_on_arm64_and_down_again_with_the_right_instance_going(world, cloud, kind, other_kind):
    arm, x86 = cloud.add(arm_pool("arm", kind)), cloud.add(x86_pool("x86", other_kind))
    pods = [world.pod(f"app-{i}", cpu="3", nodeSelector={ARCH: "arm64"}) for i in range(3)]
    world.wait_until_unschedulable(3)
    start(world, cloud, *SHRINK_QUICKLY)
    nodes = {world.wait_until_running(name_of(pod))[0]: pod for pod in pods}
    world.api.delete(nodes.pop(second := arm.instances[1].name))
    wait_for("one instance to go", lambda: arm.removed)
    assert arm.removed[0].name == second
    for pod in nodes.values():
        world.api.delete(pod)
    world.wait_for_nodes("", 0)
    assert (arm.sizes, x86.sizes) == ([3, 2, 1, 0], [])
    assert not any(instance.drain_first for instance in arm.terminated)  # They have been drained already.


@pytest.mark.parametrize("kind", ["instancepool", pytest.param("nodepool", marks=pytest.mark.slow)])
def test_a_pool_out_of_capacity_falls_once_and_the_next_one_grows(world, cloud, kind):
    full, roomy = cloud.add(arm_pool("full", kind, size=1)), cloud.add(x86_pool("roomy", kind))
    world.wait_for_nodes("full", 1)
    full.has_capacity = False
    world.set_priorities("2: [full]\n1: [roomy]")
    world.deploy("app", 3, cpu="3")
    world.wait_until_unschedulable(2)
    daemon = start(world, cloud, "--expander=priority")
    world.wait_until_running("app", 3)
    wait_for("the failed launches to be cancelled", lambda: full.size == 1)
    assert (full.sizes, roomy.sizes, full.removed) == ([3, 1], [2], [])
    assert re.search("full backs off for 5m: .*Out of host capacity", daemon.log())


def test_a_shape_on_the_second_page_grows_for_a_pod_that_needs_storage(world, cloud):
    pool = cloud.add(x86_pool("plain", "nodepool"))
    world.unschedulable_pod("app", extra={"ephemeral-storage": "1Gi"})
    start(world, cloud)
    assert wait_for("the pool to grow", lambda: pool.sizes) == [1]


def test_a_standby_reads_its_pools_again_before_it_acts(world, cloud):
    pool = cloud.add(arm_pool("pool", "nodepool"))
    leader = start(world, cloud, OCI_REFRESH_INTERVAL="1h")
    standby = start(world, cloud, leads=False, OCI_REFRESH_INTERVAL="1h")
    wait_for("both to read the pool", lambda: sum("/shapes" in request["uri"] for request in cloud.requests) == 2)
    world.pod("first", cpu="3")
    world.wait_until_running("first")
    leader.stop()
    world.pod("second", cpu="3")
    world.wait_until_running("second")
    assert pool.sizes == [1, 2]
    assert "planning again" not in standby.log()


@pytest.mark.parametrize("kind", [pytest.param("instancepool", marks=pytest.mark.slow), "nodepool"])
def test_refusals_and_lost_replies_change_the_size_once(world, cloud, kind):
    pool = cloud.add(arm_pool("pool", kind))
    cloud.write_faults = [401, 412, 409, LOSE_REPLY]
    start(world, cloud, *SHRINK_QUICKLY)
    pod = world.pod("app")
    world.wait_until_running("app")
    wait_for("the retry", lambda: sum(request["method"] == "PUT" for request in cloud.requests) == 5)
    cloud.write_faults = [429 if kind == "nodepool" else 503, LOSE_REPLY]
    world.api.delete(pod)
    wait_for("the retry", lambda: sum(request["method"] in ("POST", "DELETE") for request in cloud.requests) == 3)
    world.wait_for_nodes("", 0)
    assert pool.sizes == [1, 0]


@pytest.mark.parametrize("sign_in", [encrypted_key, instance_principal, workload_identity])
def test_each_way_to_sign_in_outlasts_its_token(world, cloud, sign_in):
    cloud.authority.token_seconds = 3
    pool = cloud.add(arm_pool("pool", "instancepool"))
    daemon = start(world, cloud, sign_in=sign_in)
    if sign_in is not encrypted_key:
        time.sleep(cloud.authority.token_seconds)
        cloud.authority.token_seconds = 3600
        issued = cloud.authority.tokens_issued
        wait_for("a lasting token", lambda: cloud.authority.tokens_issued > issued)
        cloud.authority.revoke_tokens()
    world.pod("app")
    world.wait_until_running("app")
    assert pool.sizes == [1]
    assert not re.search(f"cannot read pool|secret|{ACCOUNT_TOKEN}|{auth.PASSPHRASE}", daemon.log())


@pytest.mark.slow
def test_a_key_that_the_service_does_not_know_sets_the_pool_aside(world, cloud):
    cloud.add(arm_pool("pool", "nodepool"))
    start(world, cloud, sign_in=lambda each: config_file(each, "key_file={}/key.pem"))
    world.wait_for_event(world.pod("app"), "NotTriggerScaleUp", "NotAuthenticated bad signature")


def test_discovery_by_tags_finds_both_kinds_and_pools_made_later(world, cloud):
    tags = {"freeformTags": {"scale": "yes", "maxSize": "1"}, "definedTags": {"ops": {"team": "a"}}}
    untagged = [
        cloud.add(x86_pool(f"other{i}", "nodepool", fields={"freeformTags": {"scale": "yes"}})) for i in range(2)
    ]
    oke = cloud.add(x86_pool("oke", "nodepool", fields=tags))
    common = f"--node-group-auto-discovery=compartmentId:{COMPARTMENT},min:0,max:2,"
    start(
        world,
        cloud,
        f"{common}clusterId:{CLUSTER},nodepoolTags:scale=yes&ops.team=a",
        f"{common}instancepoolTags:scale=yes",
    )
    world.deploy("app", 5, cpu="3")
    world.wait_for_nodes("", 1)
    later = cloud.add(x86_pool("later", "instancepool", fields=tags))
    world.wait_for_nodes("", 3)
    assert [pool.size for pool in (oke, later, *untagged)] == [1, 2, 0, 0]


@pytest.mark.slow
def test_discovery_that_finds_nothing_says_once_what_it_saw(world, cloud, monkeypatch):
    def filter_by_cluster(pools, path, query):
        wrong = path[-1] == "nodePools" and query.get("clusterId", CLUSTER) != CLUSTER
        return [] if wrong else serve_other(pools, path, query)

    monkeypatch.setattr("standin.oci.server.serve_other", filter_by_cluster)
    cloud.add(x86_pool("oke", "nodepool", fields={"name": "oke", "clusterId": CLUSTER, "freeformTags": {"a": "1"}}))
    plain = cloud.add(x86_pool("plain", "instancepool", fields={"displayName": "plain", "freeformTags": {"a": "2"}}))
    common = f"--node-group-auto-discovery=compartmentId:{COMPARTMENT},min:0,max:2,"
    daemon = start(world, cloud, f"{common}clusterId:typo,nodepoolTags:a=1", f"{common}instancepoolTags:a=1&b=1")
    wait_for("the gauge", lambda: 'plimsoll_node_groups{state="in_service"} 0' in daemon.fetch("/metrics"))
    asked = len(cloud.requests)
    wait_for("another search", lambda: len(cloud.requests) > asked + 3)
    plain.fields = {"freeformTags": {"a": "1", "b": "1"}}
    daemon.wait_for_log("a node group has been found")
    (warning,) = re.findall("no node group was found.*", daemon.log())
    assert f'Passed over: "oke" is of cluster "{CLUSTER}".' in warning
    assert 'Passed over: "plain" has "2" for the tag "a" and lacks the tag "b".' in warning


@pytest.mark.slow
def test_naming_no_pool_is_warned_of(world, cloud):
    assert "no node group was found. No flag names a pool" in start(world, cloud).log()


def test_nodes_without_a_provider_id_are_found_by_address_and_outsiders_are_marked(world, cloud):
    pool = cloud.add(x86_pool("bare", "instancepool", size=2, identity=Identity.ADDRESS))
    world.wait_for_nodes("bare", 2)
    outsider = world.api.create(objects.node("outsider", {"cpu": "1", "pods": "0"}))
    world.pod("app", cpu="3")
    (busy,) = world.wait_until_running("app")
    start(world, cloud, *SHRINK_QUICKLY, "--max-node-provision-time=0s", OCI_USE_NON_POOL_MEMBER_ANNOTATION="true")
    assert (world.wait_for_nodes("bare", 1), pool.sizes) == ([busy], [1])
    marks = wait_for("the mark", lambda: world.api.refresh(outsider)["metadata"].get("annotations"))
    assert marks == {"oci.oraclecloud.com/instancepool-id": "non_pool_member"}
    assert "annotations" not in world.nodes("bare")[0]["metadata"]


def busy_pool(world, cloud, kind, size=1, **options):
    """Its oldest instance, which is the one that a lower size takes, runs a pod that may not be evicted."""
    pool = cloud.add(arm_pool("pool", kind, size=size, **options))
    world.wait_for_nodes("pool", size)
    run_precious_pod(world, pool.instances[0])
    return pool


def run_precious_pod(world, instance):
    world.pod("precious", {SAFE_TO_EVICT: "false"}, cpu="3", nodeName=instance.name)
    world.wait_until_running("precious")


def first_to_go(pool):
    return wait_for("an instance to go", lambda: pool.removed)[0]


@pytest.mark.slow
def test_a_busy_node_with_an_instance_type_label_is_not_taken_for_an_idle_gpu_node(world, cloud):
    pool = cloud.add(arm_pool("pool", "nodepool", size=1))
    world.deploy("app", cpu="3432m")  # 88%
    (name,) = world.wait_until_running("app")
    world.api.create(objects.node("spare", {"cpu": "8", "memory": "8Gi", "pods": "110"}))
    daemon = start(world, cloud, *SHRINK_QUICKLY, "--v=4")
    wait_for("a verdict", lambda: pool.sizes or f"node {name} stays: 88% of its CPU" in daemon.log())
    assert pool.sizes == []


@pytest.mark.parametrize("replaced", ["before the start", pytest.param("while it runs", marks=pytest.mark.slow)])
def test_an_instance_with_a_dead_nodes_address_is_not_terminated_for_that_node(world, cloud, replaced):
    pool = cloud.add(arm_pool("pool", "instancepool", size=1, identity=Identity.ADDRESS))
    world.wait_for_nodes("pool", 1)
    flags = (*SHRINK_QUICKLY, "--scale-down-unready-time=0s", "--max-node-startup-time=0s", "--leader-elect=false")
    if replaced == "while it runs":
        run_precious_pod(world, pool.instances[0])
        daemon = start(world, cloud, *flags)
        wait_for("its address to be read", lambda: any("/vnics/" in request["uri"] for request in cloud.requests))
        daemon.send(signal.SIGSTOP)
        world.api.delete(world.pods("precious")[0])
    (old,) = pool.instances
    old.dead = True
    new = wait_for("its replacement", lambda: next((i for i in pool.instances if i is not old and i.stage == 3), None))
    assert new.host == old.host
    run_precious_pod(world, new)
    if replaced == "while it runs":
        daemon.send(signal.SIGCONT)
    else:
        daemon = start(world, cloud, *flags)
    daemon.never("the pool shrank", lambda: pool.sizes, seconds=3)

    for item in (*world.pods("precious"), objects.make("v1", "Node", old.name)):
        world.api.delete(item)
    assert first_to_go(pool).name == new.name


@pytest.mark.parametrize(
    "identity",
    [
        Identity.ANNOTATION,
        *(
            pytest.param(each, marks=pytest.mark.slow)
            for each in (Identity.FOREIGN_ID, Identity.IPV6, Identity.SECOND_VNIC)
        ),
    ],
)
def test_an_instance_has_not_failed_to_join_while_a_node_may_be_its_own(world, cloud, identity):
    pool = busy_pool(world, cloud, "instancepool", size=2, identity=identity, hold_vnics=True)
    idle = pool.instances[1]
    daemon = start(world, cloud, *SHRINK_QUICKLY, "--max-node-provision-time=0s")
    if identity is Identity.SECOND_VNIC:
        daemon.never("the pool shrank", lambda: pool.sizes, seconds=4)
        pool.hold_vnics = False
    assert first_to_go(pool).name == idle.name
    wait_for(
        "it to count as a scale-down", lambda: daemon.metric("cluster_autoscaler_scaled_down_nodes_total", "empty")
    )
    assert pool.sizes == [1]


@pytest.mark.parametrize(
    ("kind", "identity"),
    [
        ("instancepool", Identity.PROVIDER_ID),
        pytest.param("instancepool", Identity.ANNOTATION, marks=pytest.mark.slow),
        pytest.param("instancepool", Identity.ADDRESS, marks=pytest.mark.slow),
        pytest.param("nodepool", Identity.PROVIDER_ID, marks=pytest.mark.slow),
    ],
)
def test_a_node_that_joins_just_as_it_is_cancelled_stays(world, cloud, kind, identity):
    pool = cloud.add(arm_pool("pool", kind, size=1, identity=identity, hold_joins=True))
    with contextlib.closing(Gateway(world.plane)) as gateway:
        world.kubeconfig = gateway.kubeconfig()
        gateway.watches_flow.clear()  # So only a fresh read shows the Node.
        daemon = start(world, cloud, "--max-node-provision-time=3s", "--leader-elect=false")
        daemon.send(signal.SIGSTOP)
        pool.hold_joins = False
        world.wait_for_nodes("pool", 1)
        run_precious_pod(world, pool.instances[0])
        gateway.requests.clear()
        daemon.send(signal.SIGCONT)

        def has_reread_the_nodes():
            return any(line.startswith("GET /api/v1/nodes") and "watch" not in line for line in gateway.requests)

        wait_for("the cancellation to be tried", lambda: pool.sizes or has_reread_the_nodes())
        daemon.never("the pool shrank", lambda: pool.sizes, seconds=1)
        gateway.watches_flow.set()
        world.let_it_plan()
        assert (pool.sizes, daemon.terminate()) == ([], 0)


@pytest.mark.parametrize("kind", [pytest.param("instancepool", marks=pytest.mark.slow), "nodepool"])
def test_a_removal_in_doubt_is_not_resent_once_a_pod_has_come(world, cloud, kind):
    pool = cloud.add(arm_pool("pool", kind, size=1))
    world.wait_for_nodes("pool", 1)
    cloud.write_faults = [503] * 10
    daemon = start(world, cloud, *SHRINK_QUICKLY)
    wait_for("the first try", lambda: len(cloud.write_faults) < 10)
    run_precious_pod(world, pool.instances[0])
    left = len(cloud.write_faults)
    daemon.wait_for_log("the pool may be removing it")
    assert left - len(cloud.write_faults) <= 1  # One may have been on its way.


def test_a_cancellation_on_oke_leaves_oracles_own_drain_on(world, cloud):
    pool = cloud.add(arm_pool("pool", "nodepool", size=1, hold_joins=True))
    start(world, cloud, "--max-node-provision-time=0s")
    first_to_go(pool)
    (deletion,) = (request["uri"] for request in cloud.requests if request["method"] == "DELETE")
    assert deletion.partition("?")[2] == "isDecrementSize=true"


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_the_size_is_not_lowered_while_a_launch_is_in_progress(world, cloud, kind):
    pool = busy_pool(world, cloud, kind)
    pool.hold_launches = True
    world.pod("app", cpu="3")
    daemon = start(world, cloud, "--max-node-provision-time=1s")
    wait_for("the order", lambda: pool.sizes)
    daemon.never("the order was withdrawn", lambda: pool.sizes[1:], seconds=4)


@pytest.mark.slow
@pytest.mark.parametrize("since", ["the start", "later"])
@pytest.mark.parametrize(("kind", "omits_nodes"), [("instancepool", False), ("nodepool", False), ("nodepool", True)])
def test_the_size_is_not_lowered_on_the_word_of_a_short_listing(world, cloud, kind, omits_nodes, since):
    pool = busy_pool(world, cloud, kind, size=2)
    flags = ("--max-node-provision-time=1s", "--leader-elect=false")
    if since == "later":
        daemon = start(world, cloud, *flags)
        world.let_it_plan()
    pool.unlisted, pool.omits_nodes = {pool.instances[1].name}, omits_nodes
    if since == "later":
        daemon.never("the pool shrank", lambda: pool.sizes, seconds=5)
        daemon.terminate()
    start(world, cloud, *flags).never("the pool shrank", lambda: pool.sizes, seconds=5)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_a_node_of_the_old_shape_is_not_the_template_after_a_restart(world, cloud, kind):
    pool = busy_pool(world, cloud, kind)
    daemon = start(world, cloud)
    world.let_it_plan()
    pool.reshape({"ocpus": 8.0, "memoryInGBs": 8.0}, Hardware(cpus=8, arch="arm64"))
    wait_for("the change to be recorded", lambda: "outdatedThrough" in json.dumps(world.api.get(STATUS)))
    daemon.terminate()
    start(world, cloud)
    pod = world.pod("big", cpu="6")
    wait_for("an answer", lambda: pool.sizes or world.events(pod, "NotTriggerScaleUp"))
    assert pool.sizes == [2]


@pytest.mark.slow
@pytest.mark.parametrize("sign_in", [config_file, instance_principal])
def test_a_host_clock_that_is_ahead_neither_spoils_signatures_nor_cancels_instances(world, cloud, sign_in):
    pool = cloud.add(arm_pool("pool", "instancepool", hold_joins=True))
    daemon = start(world, cloud, sign_in=sign_in, **clock_ahead(20))
    world.pod("app")
    wait_for("the order", lambda: pool.sizes)
    daemon.never("the order was cancelled", lambda: pool.sizes[1:], seconds=3)
    pool.hold_joins = False
    world.wait_until_running("app")


def ask_sdk(cloud, **job):
    directory = cloud.authority.directory
    job |= {"tenancy": auth.TENANCY, "user": auth.USER, "fingerprint": auth.FINGERPRINT, "url": cloud.url}
    job |= {"keyFile": str(directory / "user.pem"), "output": str(directory / "result.json")}
    environment = cloud.addresses() | {name: os.environ[name] for name in ("PATH", "NODE_PATH")}
    command = ["node", ROOT / "test/sdk/second_opinion.js"]
    subprocess.run(command, input=json.dumps(job), text=True, env=environment, check=True, timeout=120)
    return json.loads((directory / "result.json").read_text())


def test_oracles_sdk_signs_our_requests_as_we_do(world, cloud):
    pools = [cloud.add(arm_pool(kind, kind)) for kind in KINDS]
    for pool in pools:
        pool.resize(1)
    daemon = start(world, cloud, *SHRINK_QUICKLY)
    world.wait_for_nodes("", 2)
    world.wait_for_nodes("", 0)
    world.pod("app")
    world.wait_until_running("app")
    daemon.terminate()
    requests = list(cloud.requests)
    assert {request["method"] for request in requests} == {"GET", "PUT", "POST", "DELETE"}

    def fields(authorization):
        return dict(re.findall(r'(\w+)="([^"]*)"', authorization))

    theirs = ask_sdk(cloud, task="sign", requests=requests)
    assert [fields(header) for header in theirs] == [
        fields(request["headers"]["authorization"]) for request in requests
    ]


@pytest.mark.slow
def test_oracles_sdk_can_drive_the_stand_in(cloud):
    pools = [cloud.add(arm_pool(kind, kind)) for kind in KINDS]
    result = ask_sdk(
        cloud, task="drive", instancePoolId=pools[0].ocid, nodePoolId=pools[1].ocid, compartmentId=COMPARTMENT
    )
    wait_for("the instances to go", lambda: all(pool.removed for pool in pools))
    assert [ocid.rpartition(".")[2] for ocid in result["removed"]] == [pool.removed[0].name for pool in pools]
    assert (result["stale"], result["shapes"]) == (412, [shape["shape"] for shape in SHAPES])
    assert [pool.sizes for pool in pools] == [[3, 2], [3, 2]]


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_a_tag_gives_a_pool_its_devices(world, cloud, kind):
    def tagged(name, devices):
        return cloud.add(x86_pool(name, kind, fields={"freeformTags": {"plimsoll-devices": devices}}))

    pools = [tagged("mistyped", GPU_DRIVER), tagged("gpu", f"{GPU_DRIVER}=2")]
    world.device_class()
    world.deploy("train", 2, resourceClaims=world.claim_template("train"))
    world.wait_until_unschedulable(2)
    daemon = start(world, cloud)
    daemon.wait_for_log("mistyped.*ignoring tag plimsoll-devices")
    world.wait_for_nodes("gpu", 1)
    world.let_it_plan()
    world.api.create(*Devices(2).slices_for(*world.nodes()))
    world.wait_until_running("train", 2)
    assert [pool.sizes for pool in pools] == [[], [1]]


def test_a_tag_gives_a_pool_its_price(world, cloud):
    def priced(name, kind, price):
        return cloud.add(x86_pool(name, kind, fields={"freeformTags": {"plimsoll-hourly-price": price}}))

    pools = [priced("a", "instancepool", "0.3"), priced("b", "nodepool", "0.1"), priced("c", "instancepool", "0.2")]
    world.pod("app", cpu="3")
    start(world, cloud)
    world.wait_until_running("app")
    assert [pool.size for pool in pools] == [0, 1, 0]
