"""The external gRPC provider, against a server made with gRPC's own library."""

import json
import signal
import subprocess

import grpc
import pytest
from test_chart import POD, at, render

from harness.api import name_of, path_of, wait_for
from harness.asking import ask, ask_for_json, run
from harness.objects import ARCH
from harness.world import SHRINK_QUICKLY
from standin.boot import set_ready
from standin.external.groups import Group, Machine
from standin.external.schema import DECREASE, DELETE, INCREASE
from standin.external.server import Server
from standin.hardware import Hardware

STATUS = "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status"


@pytest.fixture
def make_server(world):
    servers = []

    def make(**options):
        servers.append(Server(world.api, **options))
        return servers[-1]

    yield make
    for server in servers:
        server.close()
        assert [
            gone for group in server.groups.values() for gone in group.removed if gone.pods or not gone.marked
        ] == []
        assert server.count("Cleanup") == 0


@pytest.fixture
def server(make_server):
    return make_server()


def provider_flags(world, server, **keys):
    path = world.plane.directory / f"{world.namespace}-cloud-config"
    keys = {"address": f"127.0.0.1:{server.port}"} | keys
    path.write_text("".join(f"{key}: {value}\n" for key, value in keys.items()))
    return "--cloud-provider=externalgrpc", f"--cloud-config={path}"


def start(world, server, *flags, **keys):
    return world.start(*provider_flags(world, server, **keys), "--scan-interval=300ms", *flags)


def wait_for_scans(server, count=3):
    before = server.count("NodeGroups")
    wait_for(f"{count} more scans", lambda: server.count("NodeGroups") > before + count)


def problems(world):
    daemon = json.loads((world.api.get(STATUS) or {}).get("data", {}).get("plimsoll-daemon", "{}"))
    return " ".join(problem["what"] for problem in daemon.get("problems", []))


@pytest.mark.parametrize(("old", "known_by_label"), [(False, False), (True, False), (False, True)])
def test_up_from_zero_on_arm64_and_down_again_by_the_groups_own_options(world, make_server, old, known_by_label):
    server = make_server(old=old)
    arm = server.add(Group("arm", Hardware(arch="arm64"), options={"unneeded": 1}, known_by_label=known_by_label))
    x86 = server.add(Group("x86"))
    pods = [world.pod(f"app-{i}", cpu="3", nodeSelector={ARCH: "arm64"}) for i in range(3)]
    world.wait_until_unschedulable(3)
    start(world, server, *SHRINK_QUICKLY, "--scale-down-unneeded-time=1h")
    nodes = {world.wait_until_running(name_of(pod))[0]: pod for pod in pods}
    world.api.delete(nodes.pop(second := arm.machines[1].name))
    assert wait_for("one machine to go", lambda: arm.removed)[0].name == second
    for pod in nodes.values():
        world.api.delete(pod)
    world.wait_for_nodes("", 0)
    assert (arm.sizes, x86.sizes) == ([3, 2, 1, 0], [])


@pytest.mark.parametrize("old", [False, True])
def test_questions_and_a_dry_run_see_prices_options_and_what_a_template_reserves(world, make_server, read_only, old):
    server = make_server(old=old)
    server.add(Group("dear", Hardware(cpus=8), price=0.5))
    server.add(Group("cheap", Hardware(cpus=8), price=0.25))
    server.add(Group("tight", Hardware(cpus=8, reserved_millicores=2000), price=0.01))
    server.add(Group("fixed", size=1, has_template=False, price=0.125, options={}))
    (node,) = world.wait_for_nodes("fixed", 1)
    world.pod("light", cpu="1500m", nodeName=node)
    world.pod("big", cpu="7")
    world.wait_until_unschedulable(1)
    flags = (*provider_flags(world, server), "--expander=price")
    plan = ask_for_json("plan", read_only, *flags)
    assert {group["id"]: group["to"] for group in plan["groups"]} == {"cheap": 1, "dear": 0, "fixed": 1, "tight": 0}
    assert "0.125" in ask("explain", "group", "fixed", read_only, *flags)
    assert "threshold of 30%" in ask(
        "explain", "node", node, read_only, *flags, "--scale-down-utilization-threshold=0.3"
    )
    daemon = start(world, server, "--dry-run", "--expander=price")
    wait_for("its finding", lambda: daemon.metric("plimsoll_dry_run_nodes_to_add") == 1)
    assert server.writes() == []


def test_a_dear_node_is_replaced_by_the_servers_prices(world, server):
    dear = server.add(Group("dear", size=1, price=1))
    cheap = server.add(Group("cheap", price=0.5))
    world.deploy("web", 3)
    world.wait_until_running("web", 3)
    daemon = start(world, server, "--consolidate", *SHRINK_QUICKLY)
    daemon.wait_for_log("the replacement is complete")
    assert set(world.wait_until_running("web", 3)) == set(world.wait_for_nodes("cheap", 1))
    world.wait_for_nodes("dear", 0)
    assert (dear.sizes, cheap.sizes) == ([0], [1])


def test_a_group_that_is_out_of_stock_gives_way_to_the_next(world, server):
    full, roomy = server.add(Group("full", has_stock=False)), server.add(Group("roomy"))
    world.set_priorities("2: [full]\n1: [roomy]")
    world.deploy("app", 2, cpu="3")
    world.wait_until_unschedulable(2)
    daemon = start(world, server, "--expander=priority", "--scan-interval=1h")
    world.wait_until_running("app", 2)
    wait_for("the failed launches to be cancelled", lambda: not full.machines)
    assert (full.sizes, roomy.sizes) == ([2, 1, 0], [2])
    daemon.wait_for_log("full backs off for 5m: .*out of resources: NoStock: sold out")


@pytest.mark.slow
def test_a_failed_launch_is_not_named_while_it_may_be_one_too_many(world, server):
    failed = [Machine(name, failed=True) for name in ("first", "second")]
    group = server.add(Group("pool", size=1, machines=failed, launches=False, trims=False))
    start(world, server)
    wait_for_scans(server, 10)
    assert server.writes() == []
    group.resize(1)
    wait_for("the failed launches to be cancelled", lambda: not group.machines)
    assert group.sizes == [2, 1, 0]


def cause_write(world, server, method):
    """Returns the group, its sizes once that write has been made, and the flags under which it is."""
    if method == INCREASE:
        world.pod("app")
        return server.add(Group("pool")), [1], ()
    if method == DECREASE:
        return server.add(Group("pool", size=2, launches=False)), [0], ("--max-node-provision-time=1s",)
    group = server.add(Group("pool", size=2))
    world.pod("app", cpu="3", nodeName=world.wait_for_nodes("pool", 2)[0])
    return group, [1], SHRINK_QUICKLY


@pytest.mark.parametrize("method", [INCREASE, DECREASE, DELETE])
@pytest.mark.parametrize("is_killed", [False, True], ids=["late", "killed"])
def test_a_write_is_not_repeated_while_its_outcome_is_unknown(world, server, method, is_killed):
    group, sizes, flags = cause_write(world, server, method)
    flags += ("--leader-elect=false",)
    with server.holding(method) as arrived:
        daemon = start(world, server, *flags, grpc_timeout="1m" if is_killed else "2s")
        wait_for("the write", arrived.is_set)
        if is_killed:
            daemon.stop(signal.SIGKILL)
            daemon = start(world, server, *flags)
        else:
            daemon.wait_for_log("is unknown: .*|may be removing it")
        daemon.never("it was sent again", lambda: server.writes()[1:], 2)
        if method == DELETE:
            assert sum("ToBeDeleted" in str(node["spec"]) for node in world.nodes()) == 1
    wait_for("its effect", lambda: group.sizes)
    if method == DELETE:
        world.wait_for_nodes("pool", 1)
    if method != DECREASE:
        world.wait_until_running("app")
    wait_for_scans(server)
    assert (group.sizes, server.writes()) == (sizes, [method])
    assert method == DECREASE or "backs off" not in daemon.log()


@pytest.mark.slow
def test_a_removal_that_was_never_made_ends_with_the_node_given_back(world, server):
    group, _, flags = cause_write(world, server, DELETE)
    server.faults[DELETE] = grpc.StatusCode.UNAVAILABLE
    daemon = start(world, server, *flags)
    daemon.wait_for_log("may be removing it")
    wait_for("the node", lambda: all("ToBeDeleted" not in str(node["spec"]) for node in world.nodes()), 150)
    assert (group.sizes, server.writes()) == ([], [DELETE])


@pytest.mark.parametrize("code", ["RESOURCE_EXHAUSTED", pytest.param("UNKNOWN", marks=pytest.mark.slow)])
def test_a_refused_increase_is_tried_once_and_another_group_grows(world, server, code):
    server.add(Group("first"))
    second = server.add(Group("second"))
    server.faults[INCREASE, "first"] = grpc.StatusCode[code]
    world.set_priorities("2: [first]\n1: [second]")
    world.pod("app")
    daemon = start(world, server, "--expander=priority")
    world.wait_until_running("app")
    assert (second.sizes, server.writes()) == ([1], [INCREASE] * 2)
    assert "the cloud is unwell" in daemon.log()


def test_a_node_that_the_server_withholds_is_not_drained(world, server):
    group = server.add(Group("pool", size=2))
    busy, light = world.wait_for_nodes("pool", 2)
    heavy = world.pod("heavy", cpu="3900m", nodeName=busy)
    world.wait_until_running("heavy")
    world.deploy("light", cpu="100m")
    assert world.wait_until_running("light") == [light]
    world.pod("lasting", cpu="100m", nodeName=busy)
    world.api.delete(heavy)
    group.withheld.add(light)
    daemon = start(world, server, *SHRINK_QUICKLY)
    daemon.wait_for_log(f"does not manage {light}")
    assert (world.wait_until_running("light"), server.writes()) == ([light], [])


@pytest.mark.parametrize("ready", [pytest.param(True, marks=pytest.mark.slow), False])
def test_a_machine_that_is_listed_as_being_created_stays_while_a_node_may_be_its_own(world, server, ready):
    server.add(Group("pool", size=1, known_by_label=True, sees_boots=False))
    (node,) = world.wait_for_nodes("pool", 1)
    set_ready(world.api, node, ready=ready)
    daemon = start(world, server, "--max-node-provision-time=1s")
    wait_for("a verdict", lambda: server.writes() or f"node {node} is of this group" in daemon.log())
    assert server.writes() == []


def test_a_server_that_is_down_or_talks_nonsense_changes_nothing_and_is_picked_up_again(world, server, read_only):
    group = server.add(Group("pool", size=1))
    world.pod("first", cpu="3", nodeName=world.wait_for_nodes("pool", 1)[0])
    server.stop()
    flags = provider_flags(world, server)
    daemon = world.launch(*flags, f"--kubeconfig={world.kubeconfig}", "--scan-interval=300ms", *SHRINK_QUICKLY)
    wait_for("the status to say so", lambda: f"127.0.0.1:{server.port} cannot be read" in problems(world))
    assert daemon.metric("plimsoll_cloud_problems") == 1
    assert "cannot be read: Refresh: " in run("plan", read_only, *flags).stderr
    server.start()
    daemon.wait_until_leading()

    for method, fault, words in [
        ("NodeGroups", grpc.StatusCode.INTERNAL, "the cloud is unwell"),
        ("NodeGroups", b"\xff\xff\xff", "makes no sense"),
        ("NodeGroupNodes", b"\x0a\x00", "one instance has no id"),
        ("NodeGroupNodes", b"\x00" * (5 << 20), "larger than 4194309 bytes"),
        ("NodeGroupTargetSize", b"\x08" + b"\xff" * 9 + b"\x01", "not -1"),
    ]:
        server.faults = {method: fault}
        wait_for(f"the status to say {words!r}", lambda words=words: words in problems(world))
    world.pod("second", cpu="3")
    world.wait_until_unschedulable(1)
    wait_for_scans(server)
    assert daemon.metric("plimsoll_grpc_calls_total", 'code="Internal"', 'method="NodeGroups"') > 0
    assert server.writes() == []
    server.faults = {}
    world.wait_until_running("second")
    wait_for("the problem to go", lambda: not problems(world) and daemon.metric("plimsoll_cloud_problems") == 0)
    assert group.sizes == [2]


def test_a_failing_group_leaves_the_others_working_and_keeps_its_nodes(world, server):
    broken, optionless = server.add(Group("broken")), server.add(Group("optionless", Hardware(cpus=1), size=1))
    sound = server.add(Group("sound"))
    server.faults["NodeGroupNodes", "broken"] = server.faults["NodeGroupGetOptions", "optionless"] = (
        grpc.StatusCode.INTERNAL
    )
    world.wait_for_nodes("optionless", 1)
    world.set_priorities("2: [broken]\n1: [sound]")
    pod = world.pod("app", cpu="3")
    start(world, server, "--expander=priority", *SHRINK_QUICKLY)
    world.wait_until_running("app")
    world.api.delete(pod)
    world.wait_for_nodes("sound", 0)
    assert (broken.sizes, optionless.sizes, sound.sizes) == ([], [], [1, 0])
    assert "node group broken: NodeGroupNodes: the cloud is unwell" in problems(world)


def test_a_write_that_blocks_leaves_the_other_groups_read(world, server):
    server.add(Group("slow"))
    world.pod("app", cpu="3")
    with server.holding(INCREASE) as arrived:
        start(world, server, grpc_timeout="5m")
        wait_for("the write", arrived.is_set)
        wait_for_scans(server)
    world.wait_until_running("app")


def test_a_machine_that_comes_back_under_its_old_id_counts_as_new(world, server):
    group = server.add(Group("metal", reuses_names=True))
    daemon = start(world, server, *SHRINK_QUICKLY)
    for name in ("first", "second"):
        pod = world.pod(name, cpu="3")
        world.wait_until_running(name)
        assert world.wait_for_nodes("metal", 1) == ["metal-0"]
        world.api.delete(pod)
        world.wait_for_nodes("metal", 0)
    assert group.sizes == [1, 0, 1, 0]
    assert "backs off" not in daemon.log()


def test_calls_grow_with_the_groups_and_pods_that_fit_cause_none(world, server):
    for name in ("a", "b"):
        server.add(Group(name, size=4))
    world.wait_for_nodes("", 8)
    daemon = start(world, server, "--scan-interval=1h", "--scale-down-enabled=false")
    scans = server.count("NodeGroups")
    once = {"GPULabel": 1, "NodeGroupTemplateNodeInfo": 2, "PricingNodePrice": 2}
    each_scan = {"Refresh": 1, "NodeGroups": 1, "NodeGroupTargetSize": 2, "NodeGroupNodes": 2, "NodeGroupGetOptions": 2}
    expected = once | {method: scans * count for method, count in each_scan.items()}
    world.deploy("app", 10, cpu="100m")
    world.unschedulable_pod("huge", cpu="100")
    world.wait_until_running("app", 10)
    wait_for("a pass", lambda: daemon.metric("cluster_autoscaler_unschedulable_pods_count") == 1)
    assert scans <= 2 and {method: server.count(method) for method, _ in server.calls} == expected


def certify(directory, name, authority=None):
    """Makes NAME.crt and NAME.key, and returns the first. Without an authority it is one."""
    files = [directory / f"{name}.{kind}" for kind in ("crt", "key")]
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    command += ["-subj", f"/CN={name}", "-days", "1", "-out", files[0], "-keyout", files[1]]
    if authority:
        command += ["-CA", authority, "-CAkey", authority.with_suffix(".key"), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, check=True, capture_output=True)
    return files[0]


def secure_server(make_server, authority, *, mutual):
    own = certify(authority.parent, "server", authority)
    pairs = [(own.with_suffix(".key").read_bytes(), own.read_bytes())]
    return make_server(credentials=grpc.ssl_server_credentials(pairs, authority.read_bytes(), mutual))


def test_mutual_tls_takes_up_a_renewed_certificate_once_both_its_files_are_there(world, make_server, tmp_path):
    authority = certify(tmp_path, "authority")
    server = secure_server(make_server, authority, mutual=True)
    group = server.add(Group("pool"))
    first, renewed = certify(tmp_path, "first", authority), certify(tmp_path, "renewed", authority)
    daemon = start(world, server, cacert=authority, cert=first, key=first.with_suffix(".key"))
    renewed.replace(first)
    daemon.wait_for_log("is not the key of the certificate .* using the earlier certificates")
    world.pod("one", cpu="3")
    world.wait_until_running("one")
    assert server.clients == {"first"}
    renewed.with_suffix(".key").replace(first.with_suffix(".key"))
    wait_for("the new certificate", lambda: "renewed" in server.clients)
    world.pod("two", cpu="3")
    world.wait_until_running("two")
    assert group.sizes == [1, 2] and "PRIVATE KEY" not in daemon.log()


@pytest.mark.parametrize("mutual", [False, True])
def test_an_authority_alone_checks_the_server(world, make_server, read_only, tmp_path, mutual):
    authority = certify(tmp_path, "authority")
    server = secure_server(make_server, authority, mutual=mutual)
    server.add(Group("pool"))

    def plan(**keys):
        return run("plan", read_only, *provider_flags(world, server, **keys))

    assert (plan(cacert=authority).returncode == 0) != mutual
    assert "certificate" in plan(cacert=certify(tmp_path, "stranger")).stderr
    assert "cannot be read" in plan(cacert=authority, address=f"localhost:{server.port}").stderr
    assert "cannot be read" in plan().stderr


def test_the_chart_runs_a_server_as_a_sidecar_and_writes_a_file_that_reaches_it(world, make_server, tmp_path):
    authority = certify(tmp_path, "ca")
    server = secure_server(make_server, authority, mutual=True)
    group = server.add(Group("pool"))
    certify(tmp_path, "tls", authority)
    sidecar = {"image": "images.example/server", "args": [f"--address=127.0.0.1:{server.port}"]}
    own = {"address": f"127.0.0.1:{server.port}", "tlsSecret": "client", "sidecar": sidecar}
    made = render({"cloudProvider": "externalgrpc", "externalGrpc": own})
    for kind in ("ConfigMap", "Deployment"):
        world.api.request("POST", path_of(made[kind]).rpartition("/")[0] + "?dryRun=All", made[kind])
    ours, theirs = at(made, f"{POD}.containers")
    assert theirs == sidecar | {"name": "provider"}
    assert at(made, f"{POD}.volumes") == [
        {"name": "grpc-config", "configMap": {"name": name_of(made["ConfigMap"])}},
        {"name": "grpc-tls", "secret": {"secretName": "client"}},
    ]

    def mounted(text):
        for mount in reversed(ours["volumeMounts"]):
            text = text.replace(mount["mountPath"], str(tmp_path))
        return text

    (tmp_path / "cloud-config").write_text(mounted(made["ConfigMap"]["data"]["cloud-config"]))
    world.start(*map(mounted, ours["args"]))
    world.pod("app")
    world.wait_until_running("app")
    assert (group.sizes, server.clients) == ([1], {"tls"})
