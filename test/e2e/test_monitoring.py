"""Metrics under a real Prometheus, the status ConfigMap, events and the log."""

import json
import re
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml

from harness import objects
from harness.api import wait_for
from harness.control_plane import ROOT
from harness.daemon import BINARY, http_get
from harness.processes import Process, free_port
from harness.world import SHRINK_QUICKLY
from standin import crds
from standin.hardware import GPU, Fate, Hardware

FILES = ROOT / "charts/plimsoll/files"
ALERTS = FILES / "alerts.yaml"
CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps/"


@pytest.fixture
def scrape(tmp_path):
    """Starts Prometheus on a daemon, and returns a function that evaluates a query."""
    started = []

    def start(daemon):
        job = {"job_name": "plimsoll", "scrape_interval": "250ms", "static_configs": [{"targets": [daemon.address()]}]}
        config = {"scrape_configs": [job], "rule_files": [str(ALERTS)]}
        (tmp_path / "config.yaml").write_text(json.dumps(config))
        address = f"127.0.0.1:{free_port()}"
        flags = [f"--config.file={tmp_path}/config.yaml", f"--storage.tsdb.path={tmp_path}/data"]
        started.append(Process(["prometheus", *flags, f"--web.listen-address={address}"], tmp_path / "log", None))
        wait_for("Prometheus", lambda: "Server is ready" in started[0].log())
        return lambda query: json.loads(http_get(address, "/api/v1/query?" + urlencode({"query": query})))["data"][
            "result"
        ]

    yield start
    for process in started:
        process.stop()


def alerts_due(daemon):
    """The alerts that Prometheus would fire if the daemon's own series kept their present values for an hour.

    Left out are the two that judge by the time of the last pass, which cannot be held still.
    """
    text = ALERTS.read_text()
    samples = [line.rsplit(" ", 1) for line in daemon.fetch("/metrics").splitlines() if not line.startswith("#")]
    series = [{"series": name, "values": f"{value}+0x60"} for name, value in samples if name.split("{")[0] in text]
    rules = [rule for group in yaml.safe_load(text)["groups"] for rule in group["rules"]]
    # No alert is expected, so promtool names each one that fires.
    checks = [{"eval_time": "1h", "alertname": rule["alert"]} for rule in rules if "last_activity" not in rule["expr"]]
    tests = [{"interval": "1m", "input_series": series, "alert_rule_test": checks}]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "test.yaml"
        path.write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": tests}))
        done = subprocess.run(["promtool", "test", "rules", path], capture_output=True, text=True, check=False)
    fired = set(re.findall(r"alertname: ?(\w+), time", done.stdout + done.stderr))
    if done.returncode != 0 and not fired:
        raise RuntimeError(done.stdout + done.stderr)
    return fired


def test_prometheus_scrapes_it_and_the_dashboard_and_alerts_use_only_series_that_exist(world, scrape):
    group = world.group("workers", Hardware(gpus=1))
    daemon = world.start("--emit-per-nodegroup-metrics", "--cores-total=0:4", *SHRINK_QUICKLY)
    query = scrape(daemon)

    def expect(expression):
        wait_for(expression, lambda: query(re.sub(r"\bca_", "cluster_autoscaler_", expression)))

    app = world.deploy("app", 1, extra={GPU: "1"})
    world.wait_until_running("app")
    world.scale(app, 2)
    expect(f'ca_node_group_target_count{{node_group="{world.group_id(group)}"}} == 1')
    expect("plimsoll_pending_to_ready_seconds_count == 1 and plimsoll_pending_to_decision_seconds_count == 1")
    expect("ca_cluster_cpu_current_cores == 4 and ca_max_nodes_count == 10")
    expect(f'ca_scaled_up_gpu_nodes_total{{gpu_resource_name="{GPU}"}} == 1')
    expect('ca_skipped_scale_events_count{direction="up", reason="CpuResourceLimit"} > 0')
    expect('count(ca_function_duration_seconds_bucket{function="main"}) == 151')
    expect('plimsoll_api_requests_total{method="PATCH", code="200"} > 0')

    panels = json.loads((FILES / "dashboard.json").read_text())["panels"]
    expressions = [target["expr"].replace("$job", "plimsoll") for panel in panels for target in panel["targets"]]
    dry_run = world.start("--dry-run")
    wait_for("the dry run's first pass", lambda: "plimsoll_dry_run_decisions_total" in dry_run.fetch("/metrics"))
    for expression in expressions:
        if name := re.search(r"plimsoll_dry_run_\w+", expression):
            assert f"\n{name[0]}{{" in dry_run.fetch("/metrics")
        else:
            expect(expression)
    alerts = ALERTS.read_text()
    for name in re.findall(r"(?:cluster_autoscaler|plimsoll)_\w+", alerts):
        expect(name)

    world.scale(app, 0)
    expect('ca_scaled_down_nodes_total{reason="empty"} == 1')
    expect("sum(ca_nodes_count) + sum(ca_unremovable_nodes_count) + sum(ca_node_taints_count) == 0")
    world.management.delete(group)
    expect('absent({__name__=~"ca_node_group_.*"})')


def test_promtool_accepts_the_alerts_and_they_fire(tmp_path):
    series = [{"series": "cluster_autoscaler_cluster_safe_to_autoscale", "values": "1x5 0x20"}]
    summary = "So many managed nodes are unready that none is removed."
    fired = [{"exp_labels": {"severity": "warning"}, "exp_annotations": {"summary": summary}}]
    checks = [
        {"eval_time": time, "alertname": "PlimsollRemovalsStopped", "exp_alerts": alerts}
        for time, alerts in (("10m", []), ("20m", fired))
    ]
    tests = [{"interval": "1m", "input_series": series, "alert_rule_test": checks}]
    (tmp_path / "test.yaml").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": tests}))
    subprocess.run(["promtool", "check", "rules", "--lint-fatal", ALERTS], check=True)
    subprocess.run(["promtool", "test", "rules", tmp_path / "test.yaml"], check=True)


def test_the_alert_for_a_long_pause_counts_through_a_change_of_leader(tmp_path):
    series = [
        {"series": 'plimsoll_paused{direction="scale-down", instance="a"}', "values": "1x600 stale"},
        {"series": 'plimsoll_paused{direction="scale-down", instance="b"}', "values": "_x605 1x900"},
        {"series": 'plimsoll_paused{direction="scale-up", instance="b"}', "values": "_x605 0x900"},
    ]
    summary = "There has been a pause of scale-down for over a day. Run plimsoll plan for its reason."
    fired = [
        {"exp_labels": {"severity": "warning", "direction": "scale-down"}, "exp_annotations": {"summary": summary}}
    ]
    checks = [
        {"eval_time": time, "alertname": "PlimsollStaysPaused", "exp_alerts": alerts}
        for time, alerts in (("23h", []), ("24h10m", fired))
    ]
    tests = [{"interval": "1m", "input_series": series, "alert_rule_test": checks}]
    (tmp_path / "test.yaml").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": tests}))
    subprocess.run(["promtool", "test", "rules", tmp_path / "test.yaml"], check=True)


@pytest.mark.slow
def test_a_pending_daemon_set_pod_does_not_raise_the_alert_for_pending_pods(world):
    world.group("workers", replicas=1)
    spec = objects.pod_spec(cpu="64", nodeSelector={objects.OS: "linux"})
    world.api.create(objects.workload("DaemonSet", "agent", world.namespace, spec))
    world.wait_until_unschedulable(1)
    daemon = world.start()
    wait_for("the pod to be counted", lambda: daemon.metric("cluster_autoscaler_unschedulable_pods_count") == 1)
    assert alerts_due(daemon) == set()
    world.pod("app", cpu="64")
    wait_for("the alert", lambda: alerts_due(daemon) == {"PlimsollPodsStayPending"})


def test_rules_that_may_not_be_read_raise_an_alert(world):
    world.group("workers")
    daemon = world.start(f"--proportional-namespace={world.namespace}")
    wait_for("the alert", lambda: alerts_due(daemon) == {"PlimsollProportionalRuleFails"})


def no_group_warnings(log):
    return re.findall("no node group was found.*", log)


def plan_warnings(world, *flags):
    command = [BINARY, "plan", f"--kubeconfig={world.kubeconfig}", *flags]
    warnings = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stderr
    return re.sub(r".*no daemon is running.*\n", "", warnings)


def test_a_wrong_cluster_name_is_an_alert_and_a_warning_that_is_repeated_only_on_change(world):
    workers = world.group("workers")
    daemon = world.start("--node-group-auto-discovery=clusterapi:clusterName=tset")
    wait_for("the alert", lambda: alerts_due(daemon) == {"PlimsollHasNoNodeGroups"})
    world.management.patch(workers, {"spec": {"replicas": 1}})
    world.wait_for_nodes("workers", 1)
    (warning,) = no_group_warnings(daemon.log())
    assert f'Clusters seen: "test" in namespace "{world.namespace}".' in warning
    assert f'Passed over: {world.group_id(workers)} is of cluster "test", not "tset". Correct' in warning

    world.group("more")
    daemon.wait_for_log("no node group was found.*/more ")
    assert len(no_group_warnings(daemon.log())) == 2


@pytest.mark.slow
def test_the_alert_for_no_groups_ends_with_the_first_group_in_service(world):
    workers = world.group("workers", bounds=None)
    daemon = world.start()
    daemon.wait_for_log("workers needs the annotation cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size")
    world.management.annotate(workers, world.size_annotations((5, 1)))
    wait_for("the group", lambda: daemon.metric("plimsoll_node_groups", "set_aside") == 1)
    assert alerts_due(daemon) == {"PlimsollHasNoNodeGroups"}
    world.management.annotate(workers, world.size_annotations((0, 1)))
    wait_for("the alert to end", lambda: not alerts_due(daemon))
    daemon.wait_for_log("a node group has been found")


def test_plan_says_why_it_found_no_group(world):
    assert "Saw no MachineDeployment, MachineSet or MachinePool" in plan_warnings(world)
    workers = world.group_id(world.group("workers"))
    assert plan_warnings(world) == ""
    discover = "--node-group-auto-discovery=clusterapi:"
    for flags, reason in (
        ([discover + "namespace=typo"], 'is not in namespace "typo"'),
        ([discover + "namespace=typo,team=b", discover + "team=a"], 'lacks the label "team=a"'),
        (["--nodes=0:5:MachineDeployment/typo/workers"], "is not named by --nodes"),
    ):
        (warning,) = no_group_warnings(plan_warnings(world, *flags))
        assert f"Passed over: {workers} {reason}. Correct" in warning


@pytest.mark.slow
def test_openshift_warns_only_if_neither_of_its_two_apis_has_a_group(world, second_plane):
    crds.install(second_plane.api, crds.MACHINE_API)
    spec = {"replicas": 0, "selector": {"matchLabels": {"a": "b"}}}
    second_plane.api.create(objects.make(crds.MACHINE_API.api_version, "MachineSet", "stray", "default", spec=spec))
    flags = ("--cloud-provider=openshift", f"--cloud-config={second_plane.admin_kubeconfig}")
    (warning,) = no_group_warnings(plan_warnings(world, *flags, "--node-group-auto-discovery=clusterapi:"))
    assert 'MachineSet/default/stray is not in namespace "openshift-machine-api" and needs the annotation' in warning
    assert 'cluster.x-k8s.io objects in namespace "openshift-cluster-api"' in warning
    assert not no_group_warnings(plan_warnings(world, *flags, "--nodes=0:5:MachineSet/default/stray"))


@pytest.mark.slow
def test_a_namespaced_role_is_told_that_it_sees_no_other_namespace(world):
    world.create(objects.make("v1", "ServiceAccount", "narrow", "kube-system"))
    read = {"resources": ["*"], "verbs": ["get", "list", "watch"]}
    world.grant("narrow", [read | {"apiGroups": ["", "apps", "batch", "policy", "storage.k8s.io"]}])
    world.grant("narrow", [read | {"apiGroups": [world.dialect.group]}], world.namespace)
    world.kubeconfig = world.plane.kubeconfig("narrow", {"token": world.plane.token_for("narrow")})
    (warning,) = no_group_warnings(plan_warnings(world, "--node-group-auto-discovery=clusterapi:namespace=typo"))
    assert re.search('Could not list .*machinedeployments in namespace "typo".*other namespaces', warning)


def test_thresholds_above_one_are_warned_of(world):
    annotation = "cluster.x-k8s.io/autoscaling-options-scaledowngpuutilizationthreshold"
    world.group("workers", annotations={annotation: "70"})
    flag = "--scale-down-utilization-threshold"
    daemon = world.start(f"{flag}=50")
    for log in (daemon.log(), plan_warnings(world, f"{flag}=50")):
        assert re.findall(r"(\S+) is (\d+), which is above 1", log) == [(flag, "50"), (annotation, "70")]


@pytest.mark.parametrize(
    ("flags", "prefixes"),
    [([], {"cluster", "plimsoll", "process"}), (["--cluster-autoscaler-metrics=false"], {"plimsoll", "process"})],
)
def test_a_dry_run_serves_upstreams_series_unless_told_not_to(world, flags, prefixes):
    world.group("workers")
    world.unschedulable_pod("app")
    daemon = world.start("--dry-run", "--emit-per-nodegroup-metrics", *flags)
    wait_for("a plan", lambda: daemon.metric("plimsoll_dry_run_nodes_to_add") == 1)
    assert set(re.findall(r"^(?:# \w+ )?([a-z]+)_", daemon.fetch("/metrics"), re.MULTILINE)) == prefixes


def test_the_status_has_upstreams_shape_and_is_written_only_on_change(world):
    workers = world.group("workers", replicas=2, bounds=(1, 5))
    world.group("broken", Hardware(cpus=8, fate=Fate.FAILS))
    world.start()
    world.pod("big", cpu="6")

    def settled():
        stored = world.api.get(CONFIG_MAPS + "cluster-autoscaler-status")
        status = yaml.safe_load(stored["data"]["status"]) if stored else {}
        states = [group["scaleUp"]["status"] for group in status.get("nodeGroups", [])]
        return states == ["Backoff", "NoActivity"] and len(world.machines()) == 2 and (stored, status)

    wait_for("a back-off in the status", settled)
    world.let_it_plan()
    world.let_it_plan()
    stored, status = settled()
    broken, healthy = status["nodeGroups"]
    assert status["autoscalerStatus"] == "Running"
    assert status["time"] == stored["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/last-updated"]
    assert "out of capacity" in broken["scaleUp"]["backoffInfo"]["errorMessage"]
    assert (healthy["name"], healthy["scaleUp"]["backoffInfo"]) == (world.group_id(workers), {})
    assert [healthy["health"][key] for key in ("minSize", "cloudProviderTarget", "maxSize")] == [1, 2, 5]
    assert status["clusterWide"]["health"]["nodeCounts"] == {
        "longUnregistered": 0,
        "unregistered": 0,
        "registered": {
            "notStarted": 0,
            "ready": 2,
            "suspended": 0,
            "total": 2,
            "unready": {"resourceUnready": 0, "total": 0},
        },
    }
    assert [status["clusterWide"]["scaleDown"][key] for key in ("status", "candidates")] == ["CandidatesPresent", 1]

    world.let_it_plan()
    assert settled()[0] == stored
    world.api.delete(stored)
    world.pod("small")
    world.management.patch(workers, {"spec": {"replicas": 3}})
    wait_for("it to be made again", lambda: world.api.get(CONFIG_MAPS + "cluster-autoscaler-status"))


def test_the_log_can_be_json_and_the_flags_choose_how_much(world):
    world.group("workers", replicas=1, annotations={"capacity.cluster-autoscaler.kubernetes.io/labels": 'a"\nb'})
    world.pod("app", cpu="3")
    world.wait_until_running("app")
    daemon = world.start("--logging-format=json", "--v=4", "--enable-proactive-scaleup")
    daemon.wait_for_log("stays: .* of its CPU is requested")
    daemon.terminate()
    lines = [json.loads(line) for line in daemon.log().splitlines()]
    assert lines[0]["level"] == "warning"
    assert lines[0]["msg"].startswith("--enable-proactive-scaleup is ignored")
    assert all(line["ts"] > 1e12 and ".cpp:" in line["caller"] for line in lines)
    assert world.api.list("v1", "Event", fieldSelector="reason=LeaderElection,involvedObject.kind=Lease")

    quiet = world.launch(f"--kubeconfig={world.kubeconfig}", "--stderrthreshold=warning")
    world.let_it_plan()
    assert {line[0] for line in quiet.log().splitlines()} == {"W"}
