"""Metrics under a real Prometheus, the status ConfigMap, events and the log."""

import json
import re
import subprocess
from urllib.parse import urlencode

import pytest
import yaml

from harness.api import wait_for
from harness.control_plane import ROOT
from harness.daemon import http_get
from harness.processes import Process, free_port
from harness.world import SHRINK_QUICKLY
from standin.hardware import GPU, Fate, Hardware

FILES = ROOT / "charts/plimsoll/files"
CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps/"


@pytest.fixture
def scrape(tmp_path):
    """Starts Prometheus on a daemon, and returns a function that evaluates a query."""
    started = []

    def start(daemon):
        job = {"job_name": "plimsoll", "scrape_interval": "250ms", "static_configs": [{"targets": [daemon.address()]}]}
        config = {"scrape_configs": [job], "rule_files": [str(FILES / "alerts.yaml")]}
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
    for expression in expressions:
        expect(expression)
    alerts = (FILES / "alerts.yaml").read_text()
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
    (tmp_path / "test.yaml").write_text(json.dumps({"rule_files": [str(FILES / "alerts.yaml")], "tests": tests}))
    subprocess.run(["promtool", "check", "rules", "--lint-fatal", FILES / "alerts.yaml"], check=True)
    subprocess.run(["promtool", "test", "rules", tmp_path / "test.yaml"], check=True)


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
