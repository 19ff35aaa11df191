"""The drop-in mode under Cluster Proportional Autoscaler's permissions, and rules inside the node autoscaler."""

import json
import re
import subprocess
import urllib.error

import pytest
import yaml

from harness import objects
from harness.api import name_of, wait_for
from harness.control_plane import ROOT
from harness.daemon import BINARY
from harness.world import SHRINK_QUICKLY

POOL = "node.cluster.x-k8s.io/pool"
NO_POLLS = "--poll-period-seconds=3600"


def add_nodes(world, count, first=0, cpu="4", **labels):
    resources = {"cpu": cpu, "memory": "1Gi", "pods": "10"}
    return [world.api.create(objects.node(f"node-{i}", resources, labels)) for i in range(first, first + count)]


def target(world, name="dns", kind="Deployment"):
    spec = objects.pod_spec(schedulerName="nobody")
    item = objects.workload(kind, name, world.namespace, spec, replicas=1)
    if kind == "ReplicationController":
        item["apiVersion"] = "v1"
        item["spec"]["selector"] = {"app": name}
    return world.create(item)


def parameters(world, name="params", annotations=None, **modes):
    data = {mode: json.dumps(fields) for mode, fields in modes.items()}
    rule = {"labels": {"plimsoll.io/proportional": ""}, "annotations": annotations} if annotations else {}
    return world.api.create(objects.make("v1", "ConfigMap", name, world.namespace, metadata=rule, data=data))


def start(world, *flags, account="plimsoll-proportional"):
    config = world.plane.kubeconfig(account, {"token": world.plane.token_for(account)})
    common = ["--configmap=params", "--target=deployment/dns", "--poll-period-seconds=1", f"--kubeconfig={config}"]
    return world.launch("proportional", *common, f"--namespace={world.namespace}", *flags)


def last_poll(daemon):
    """The error, or the empty string."""
    try:
        return daemon.fetch("/last-poll")
    except urllib.error.HTTPError as error:
        assert error.code == 500
        return error.read().decode()


def failing(daemon):
    return daemon.metric("plimsoll_proportional_failing_rules")


def wait_for_polls(daemon, count=2):
    polls = daemon.metric("plimsoll_proportional_polls_total")
    wait_for("further polls", lambda: daemon.metric("plimsoll_proportional_polls_total") >= polls + count)


def may(resource, verbs):
    group = "apps" if resource.endswith("/scale") else ""
    return {"apiGroups": [group], "resources": [resource], "verbs": verbs.split()}


def change_role(world, *rules):
    role = objects.make("rbac.authorization.k8s.io/v1", "ClusterRole", world.namespace)
    world.api.patch(role, {"rules": list(rules)})


def test_under_upstreams_name_every_kind_of_target_follows_the_nodes_at_once(world, plane, tmp_path):
    kinds = ("Deployment", "ReplicaSet", "StatefulSet", "ReplicationController")
    targets = [target(world, kind.lower(), kind) for kind in kinds]
    add_nodes(world, 3, cpu="7910m", pool="a")
    add_nodes(world, 2, first=10, pool="b")
    program = tmp_path / "cluster-proportional-autoscaler"
    program.symlink_to(BINARY)
    config = plane.kubeconfig("drop-in", {"token": plane.token_for("plimsoll-proportional")})
    daemon = world.launch(
        "--target=" + ",".join(f"{kind}/{kind}" for kind in kinds),
        "--configmap=params",
        '--default-params={"linear": {"coresPerReplica": 8}}',
        "--nodelabels=pool in (a),!absent",
        "--logtostderr=true",
        NO_POLLS,
        program=str(program),
        environment={"MY_POD_NAMESPACE": world.namespace, "KUBECONFIG": f"{tmp_path}/absent:{config}"},
    )
    for each in targets:
        world.wait_for_replicas(each, 3)
    add_nodes(world, 1, first=3, pool="a")
    for each in targets:
        world.wait_for_replicas(each, 4)
    for line in (
        "Nodes: 3, Cores: 24, Replicas: 3",
        "Nodes: 4, Cores: 28, Replicas: 4",
        f"Created ConfigMap params in namespace {world.namespace}",
        "Cluster status: SchedulableNodes[4], TotalNodes[4], SchedulableCores[28], TotalCores[28]",
        "Replicas are not as expected : updating deployment/deployment from 3 to 4",
    ):
        assert line in daemon.log()
    wait_for("a good poll", lambda: last_poll(daemon) == "")
    assert daemon.fetch("/healthz") == ""
    assert daemon.metric("plimsoll_proportional_replicas") == 4
    assert "forbidden" not in daemon.log()


def test_edits_and_manual_scaling_are_followed_and_an_invalid_config_map_scales_nothing(world):
    dns = target(world)
    add_nodes(world, 4)
    config = parameters(world, linear={"nodesPerReplica": 1})
    daemon = start(world)
    world.wait_for_replicas(dns, 4)
    daemon.wait_for_log("the pool will grow to its maximum")
    world.scale(dns, 0)
    world.wait_for_replicas(dns, 4)
    world.api.patch(config, {"data": {"linear": None, "ladder": '{"nodesToReplicas": [[4, 0]]}'}})
    world.wait_for_replicas(dns, 0)

    world.api.patch(config, {"data": {"ladder": '{"nodesToReplicas": [[4, "two"]]}'}})
    assert 'nodesToReplicas[0][1] is "two"' in wait_for("a failed poll", lambda: last_poll(daemon))
    world.scale(dns, 7)
    add_nodes(world, 1, first=4)
    wait_for_polls(daemon)
    assert world.replicas(dns) == 7


def test_a_ladder_with_a_misspelt_key_scales_nothing(world):
    dns = target(world)
    add_nodes(world, 2)
    config = parameters(world, ladder={"nodeToReplicas": [[1, 3]]})
    daemon = start(world)
    wait_for_polls(daemon, 1)
    assert (world.replicas(dns), "nodeToReplicas" in last_poll(daemon)) == (1, True)
    world.api.patch(config, {"data": {"ladder": '{"nodesToReplicas": [[1, 3]]}'}})
    world.wait_for_replicas(dns, 3)


def test_one_failing_target_stops_no_other_and_failures_can_end_it(world):
    dns = target(world)
    parameters(world, ladder={"nodesToReplicas": [[0, 2]]})
    daemon = start(world, "--target=deployment/absent,deployment/dns", "--max-sync-failures=2")
    assert daemon.wait() == 1
    assert world.replicas(dns) == 2
    assert 'Update failure: deployment/absent: deployments.apps "absent" not found' in daemon.log()


def test_a_missing_permission_is_logged_as_forbidden(world):
    world.create(objects.make("v1", "ServiceAccount", "blind", "kube-system"))
    daemon = start(world, account="blind")
    daemon.wait_for_log("nodes is forbidden")
    wait_for("the poll to say so", lambda: "forbidden" in last_poll(daemon))
    assert failing(daemon) == 1
    assert daemon.metric("plimsoll_proportional_polls_total", "failed") > 0
    world.grant("blind", [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list", "watch"]}])
    daemon.wait_for_log("Error syncing configMap with apiserver: .* is forbidden")


@pytest.mark.slow
def test_a_refused_watch_or_write_fails_the_poll_until_it_is_granted(world):
    dns = target(world)
    add_nodes(world, 2)
    parameters(world, ladder={"nodesToReplicas": [[2, 3]]})
    world.create(objects.make("v1", "ServiceAccount", "narrow", "kube-system"))
    rules = [may("nodes", "list"), may("configmaps", "get"), may("deployments/scale", "get")]
    world.grant("narrow", rules)
    daemon = start(world, account="narrow")
    for missing, refusal in (
        (may("deployments/scale", "update"), "cannot update"),
        (may("nodes", "watch"), "cannot watch"),
    ):
        wait_for(refusal, lambda refusal=refusal: refusal in last_poll(daemon))
        assert failing(daemon) == 1
        rules.append(missing)
        change_role(world, *rules)
    wait_for("a good poll", lambda: last_poll(daemon) == "")
    assert (failing(daemon), world.replicas(dns)) == (0, 3)


@pytest.mark.slow
def test_a_rule_of_the_daemon_fails_while_anything_is_forbidden(world):
    dns = target(world)
    add_nodes(world, 2)
    config = parameters(world, "dns", {"plimsoll.io/target": "deployment/dns"}, ladder={"nodesToReplicas": [[2, 3]]})
    daemon = world.start(f"--proportional-namespace={world.namespace}", "--proportional-poll-period=1s")
    daemon.wait_for_log(f"cannot list and watch configmaps in {world.namespace}")
    wait_for("it to count", lambda: failing(daemon) == 1)
    rules = [may("configmaps", "list watch")]
    world.grant("plimsoll", rules)
    for verb in ("get", "update"):
        world.wait_for_event(config, "ProportionalRuleFailed", f"cannot {verb} resource")
        assert failing(daemon) == 1
        rules.append(may("deployments/scale", verb))
        change_role(world, *rules)
    wait_for("the failure to end", lambda: failing(daemon) == 0)
    assert world.replicas(dns) == 3


@pytest.mark.slow
def test_a_selector_that_matches_no_node_is_warned_of_once_in_each_spell(world):
    world.grant("plimsoll", [may("deployments/scale", "get update"), may("configmaps", "list watch")])
    add_nodes(world, 1, pool="a")
    targets = [target(world), target(world, "cache")]
    ladder = {"nodesToReplicas": [[0, 2], [1, 3]], "includeUnschedulableNodes": True}
    parameters(world, ladder=ladder)
    parameters(
        world, "rule", {"plimsoll.io/target": "deployment/cache", "plimsoll.io/node-selector": "pool=b"}, ladder=ladder
    )
    drop_in = start(world, "--nodelabels=pool=b")
    daemon = world.start(f"--proportional-namespace={world.namespace}", "--proportional-poll-period=1s")
    wait_for_polls(drop_in)
    (node,) = add_nodes(world, 1, first=1, pool="b")
    for each in targets:
        world.wait_for_replicas(each, 3)
    world.api.delete(node)
    for each in targets:
        world.wait_for_replicas(each, 2)
    for process, choice in ((drop_in, '--nodelabels="pool=b"'), (daemon, 'plimsoll.io/node-selector "pool=b"')):
        assert process.terminate() == 0
        assert process.log().count(f"{choice} matches no node, which sets the replicas to 2") == 2


def test_a_dry_run_says_what_it_would_do_and_writes_nothing(world):
    dns = target(world)
    add_nodes(world, 4)
    world.create(objects.make("v1", "ServiceAccount", "reader", "kube-system"))
    world.grant("reader", [may("nodes", "list watch"), may("configmaps", "get"), may("deployments/scale", "get")])
    flags = ("--dry-run", '--default-params={"linear": {"nodesPerReplica": 2}}')
    allowed, reader = start(world, *flags), start(world, *flags, account="reader")
    wait_for_polls(allowed)
    add_nodes(world, 1, first=4)
    for daemon in (allowed, reader):
        daemon.wait_for_log("from 1 to 3")
        assert (last_poll(daemon), daemon.metric("plimsoll_proportional_replicas")) == ("", 3)
    assert re.findall("dry run, so not done: (.*)", allowed.log()) == [
        f"create ConfigMap params in namespace {world.namespace}",
        *(f"scale deployment/dns in namespace {world.namespace} from 1 to {count}" for count in (2, 3)),
    ]
    assert ["may not update deployments.apps/scale" in each.log() for each in (allowed, reader)] == [False, True]
    assert world.replicas(dns) == 1
    assert not world.api.list("v1", "ConfigMap", world.namespace, fieldSelector="metadata.name=params")


@pytest.mark.parametrize(("delay", "replicas"), [("0s", 1), ("1h", 4)])
def test_cordoning_most_nodes_lowers_the_replicas_unless_there_is_a_delay(world, delay, replicas):
    dns = target(world)
    nodes = add_nodes(world, 4)
    parameters(world, linear={"nodesPerReplica": 1})
    daemon = start(world, f"--scale-down-delay={delay}")
    world.wait_for_replicas(dns, 4)
    for node in nodes[1:]:
        world.api.patch(node, {"spec": {"unschedulable": True}})
    daemon.wait_for_log("Nodes: 1, Cores: 4, Replicas: 1")
    daemon.terminate()
    daemon = start(world, f"--scale-down-delay={delay}")
    wait_for_polls(daemon)
    assert world.replicas(dns) == replicas


@pytest.mark.parametrize(("may_read_pods", "replicas"), [(True, 2), (False, 4)])
def test_own_nodes_are_left_out_if_pods_can_be_read(world, may_read_pods, replicas):
    if may_read_pods:
        world.grant("plimsoll-proportional", [{"apiGroups": [""], "resources": ["pods"], "verbs": ["list", "watch"]}])
    add_nodes(world, 4)
    spare = world.deploy("dns", 1, cpu="3")
    for node in ("node-0", "node-1"):
        world.pod(f"load-on-{node}", cpu="3", nodeName=node)
    parameters(world, linear={"nodesPerReplica": 1})
    daemon = start(world, "--exclude-own-nodes")
    world.wait_for_replicas(spare, replicas)
    wait_for_polls(daemon)
    assert world.replicas(spare) == replicas
    assert daemon.log().count("pods is forbidden") == (not may_read_pods)
    assert ("pods is forbidden" in last_poll(daemon), failing(daemon) == 1) == (not may_read_pods,) * 2


def test_rules_are_off_by_default_and_a_faulty_one_stops_no_other(world):
    scale = {"apiGroups": ["apps"], "resources": ["deployments/scale"], "verbs": ["get", "update"]}
    world.grant("plimsoll", [scale, {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list", "watch"]}])
    add_nodes(world, 3, pool="a")
    add_nodes(world, 2, first=3, pool="b")
    dns, cache = target(world), target(world, "cache")
    each_node = {"nodesPerReplica": 1}

    def rule(name, scales, selector=""):
        annotations = {"plimsoll.io/target": scales, "plimsoll.io/node-selector": selector}
        return parameters(world, name, annotations, linear=each_node)

    faulty = {
        "is not a target": rule("abroad", "deployment/kube-system/coredns"),
        "not part of a label selector": rule("bad-selector", "deployment/other", "pool in a"),
        "already scaled by ConfigMap dns": rule("dns-again", "deployment/dns,deployment/cache"),
    }
    # The refused rule comes before this one, and must not keep its target from it.
    good = [rule("the-cache", "deployment/cache"), rule("dns", "deployment/dns", "pool=a")]
    for flags in ([], ["--proportional-namespace=default"]):
        daemon = world.start(*flags)
        world.wait_for_event(world.pod(f"probe-{len(flags)}", cpu="64"), "NotTriggerScaleUp")
        assert daemon.terminate() == 0
    assert [world.replicas(dns), world.replicas(cache)] == [1, 1]

    daemon = world.start(f"--proportional-namespace={world.namespace}", "--proportional-poll-period=1h")
    world.wait_for_replicas(dns, 3)
    world.wait_for_replicas(cache, 5)
    for complaint, config in faulty.items():
        world.wait_for_event(config, "ProportionalRuleFailed", complaint)
    world.api.delete(good[0])
    wait_for("its series to go", lambda: 'cache"' not in daemon.fetch("/metrics"))
    add_nodes(world, 1, first=5, pool="a")
    world.wait_for_replicas(dns, 4)
    assert world.replicas(cache) == 5


@pytest.mark.slow
def test_the_warm_spares_example(world):
    example = ROOT / "examples/warm-spares"
    subprocess.run(["kubectl", f"--kubeconfig={world.plane.admin_kubeconfig}", "apply", "-f", example], check=True)
    placeholders = next(
        item for item in yaml.safe_load_all((example / "placeholders.yaml").read_text()) if "spec" in item
    )
    pool = world.group("workers", labels={POOL: "workers"})
    daemon = world.start("--proportional-namespace=warm-spares", *SHRINK_QUICKLY)

    def settle_on(spares, nodes):
        def running():
            pods = world.api.list("v1", "Pod", "warm-spares")
            return [pod["status"]["phase"] for pod in pods] == ["Running"] * spares and len(world.nodes()) == nodes

        wait_for(f"{spares} placeholders on {nodes} nodes", running)
        assert (world.replicas(placeholders), world.replicas(pool)) == (spares, nodes)

    settle_on(1, 1)
    (warm,) = (name_of(node) for node in world.nodes())
    load = world.deploy("load", 1, cpu="3")
    assert world.wait_until_running("load") == [warm]
    settle_on(1, 2)

    world.scale(load, 4)
    world.wait_until_running("load", 4)
    settle_on(2, 6)

    world.scale(load, 0)
    settle_on(1, 1)
    machines = list(world.standin.created)
    for _ in range(8):
        world.let_it_plan()
    settle_on(1, 1)
    assert world.standin.created == machines
    assert "forbidden" not in daemon.log()
