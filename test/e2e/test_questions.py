"""plan, explain and --dry-run, with an account that cannot write."""

import json
import re
import subprocess

import yaml

from harness import objects
from harness.api import wait_for
from harness.asking import ask
from harness.control_plane import ROOT
from harness.daemon import BINARY
from harness.objects import ARCH
from harness.world import PRICE, SHRINK_QUICKLY
from standin.hardware import Hardware


def changes(*arguments, text=None):
    plan = json.loads(ask("plan", "-o", "json", *arguments, text=text))
    return {group["id"].rpartition("/")[2]: (group["from"], group["to"]) for group in plan["groups"]}


def test_the_readmes_example_needs_no_cluster():
    shown = (ROOT / "README.md").read_text().split("    $ build/plimsoll plan -f examples/shop\n")[1].split("\n\n#")[0]
    assert ask("plan", "-f", "examples/shop").split() == shown.split()


def test_kubeconfig_lists_are_merged_and_a_mistyped_one_is_not_passed_over(world, tmp_path):
    whole = yaml.safe_load(world.kubeconfig.read_text())
    (tmp_path / ".kube").mkdir()
    (tmp_path / ".kube/config").write_text(yaml.safe_dump(whole))
    (tmp_path / "b").write_text(yaml.safe_dump({"clusters": whole.pop("clusters")}))
    (tmp_path / "a").write_text(yaml.safe_dump(whole))

    def plan(paths):
        environment = {"HOME": str(tmp_path), "KUBECONFIG": paths}
        command = [BINARY, "plan"]
        return subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=60)

    assert plan("a:b").returncode == plan("").returncode == 0
    assert 'KUBECONFIG is "typo", and no such file exists' in plan("typo").stderr


def test_the_plan_is_what_the_daemon_then_does_and_files_are_a_what_if(world, read_only):
    intel = world.group("intel", Hardware(), replicas=1, annotations={PRICE: "0.2"})
    arm = world.group("arm", Hardware(arch="arm64"), annotations={PRICE: "0.15"})
    world.deploy("web", 2, cpu="3", nodeSelector={ARCH: "arm64"})
    world.pod("resident", cpu="3", nodeSelector={ARCH: "amd64"})
    world.pod("huge", cpu="64")
    world.wait_until_running("resident")
    world.wait_until_unschedulable(3)

    plan = json.loads(ask("plan", read_only, "-o", "json"))
    assert (plan["version"], plan["hourlyCost"]) == (
        1,
        {"before": 0.2, "after": 0.5, "change": 0.3, "isEstimate": False},
    )
    assert [unserved["pods"] for unserved in plan["unserved"]] == [[f"{world.namespace}/huge"]]
    expected = {"intel": (1, 1), "arm": (0, 2)}
    assert changes(read_only) == expected

    spec = objects.pod_spec("3", nodeSelector={ARCH: "amd64"})
    what_if = yaml.safe_dump(objects.workload("StatefulSet", "db", world.namespace, spec, replicas=3))
    assert changes(read_only, "-f", "-", text=what_if) == expected | {"intel": (1, 4)}

    kinds = "machinedeployments,machinesets,machines,devmachinetemplates,nodes,pods,deployments,replicasets"
    for form in ("yaml", "json"):
        command = ["kubectl", f"--kubeconfig={world.plane.admin_kubeconfig}", "get", kinds, "-A", "-o", form]
        dump = subprocess.check_output([*command, f"--cache-dir={world.plane.directory}/cache"], text=True)
        assert changes("-f", "-", text=dump) == expected

    assert (world.replicas(intel), world.replicas(arm)) == (1, 0)
    world.start()
    world.wait_until_running("web", 2)
    assert (world.replicas(intel), world.replicas(arm)) == (1, 2)


def test_explain_names_the_rule_the_values_and_their_source(world, read_only):
    intel = world.group("intel", Hardware())
    world.group("kept", Hardware(), replicas=1)
    world.pod("bare")
    world.pod("picky", nodeSelector={ARCH: "arm64"})
    [node] = world.wait_until_running("bare")
    world.wait_until_unschedulable(1)

    about_pod = ask("explain", "pod", f"{world.namespace}/picky", read_only)
    [line] = [line for line in about_pod.splitlines() if world.group_id(intel) in line]
    assert all(word in line for word in ("arm64", "amd64", "nodeInfo")), line
    assert f"{world.namespace}/bare" in ask("explain", "node", node, read_only)
    about_group = ask("explain", "group", world.group_id(intel), read_only)
    assert all(word in about_group for word in ("nodeInfo", "8Gi", "estimate")), about_group


def test_a_dry_run_says_what_it_would_do_and_needs_no_write(world, read_only):
    idle = world.group("idle", Hardware(), replicas=1)
    arm = world.group("arm", Hardware(arch="arm64"))
    daemon = world.launch(read_only, "--dry-run", *SHRINK_QUICKLY)
    wait_for("the removal", lambda: daemon.metric("plimsoll_dry_run_nodes_to_remove", "/idle") == 1)
    web = world.deploy("web", 2, cpu="3", nodeSelector={ARCH: "arm64"})
    wait_for("the purchase", lambda: daemon.metric("plimsoll_dry_run_nodes_to_add", "/arm") == 2)
    daemon.wait_for_log("dry run, so not done: .*/arm")
    world.scale(web, 0)
    wait_for("the purchase to lapse", lambda: daemon.metric("plimsoll_dry_run_nodes_to_add") == 0)

    assert (world.replicas(idle), world.replicas(arm)) == (1, 0)
    # Its access reviews are POSTs that store nothing. Any other would be refused to this account.
    assert set(re.findall(r'plimsoll_api_requests_total{.*method="(\w+)"', daemon.fetch("/metrics"))) == {"GET", "POST"}
    assert daemon.metric("plimsoll_api_requests_total", '"403"') == 0
