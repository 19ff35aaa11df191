"""status, history and snapshot, and the settings that the daemon publishes."""

import base64
import json
import signal

import pytest

from harness import objects
from harness.api import name_of, wait_for
from harness.asking import ask, ask_for_json, run
from harness.objects import ARCH
from harness.world import PRICE, SHRINK_QUICKLY
from standin.hardware import Hardware

STATUS = objects.make("v1", "ConfigMap", "cluster-autoscaler-status", "kube-system")
FIRST_SLOT = objects.make("v1", "ConfigMap", "cluster-autoscaler-status-history-0", "kube-system")


def entries(account, kind, *flags):
    return [entry for entry in ask_for_json("history", account, *flags)["entries"] if entry["kind"] == kind]


def ended(account, kind):
    return wait_for(f"the result of a {kind}", lambda: [entry for entry in entries(account, kind) if "result" in entry])


def test_the_history_tells_why_a_node_came_and_went_across_a_change_of_leader(world, read_only, admin):
    workers = world.group("workers", annotations={PRICE: "0.5"})
    arm = world.group("arm", Hardware(arch="arm64"), annotations={PRICE: "0.1"})
    assert "none has ever written" in run("status", read_only).stderr
    first = world.start(*SHRINK_QUICKLY)
    second = world.launch(f"--kubeconfig={world.kubeconfig}", *SHRINK_QUICKLY)
    web = world.deploy("web", cpu="3", nodeSelector={ARCH: "amd64"})
    (node,) = world.wait_until_running("web")
    (pod,) = (f"{world.namespace}/{name_of(each)}" for each in world.pods("web"))
    leader = wait_for("a leader", lambda: ask_for_json("status", read_only)["daemon"]["leader"])
    first.terminate()
    second.wait_until_leading()
    wait_for("the next leader", lambda: ask_for_json("status", read_only)["daemon"]["leader"] != leader)

    (order,) = ended(read_only, "order")
    assert (order["group"], order["pods"], order["result"]["outcome"]) == (world.group_id(workers), [pod], "running")
    assert [each["group"] for each in order["passedOver"]] == [world.group_id(arm)]
    world.scale(web, 0)
    world.wait_for_nodes("workers", 0)
    ask("pause", admin, "--reason=\x1b[2Jthe sale")
    world.management.patch(arm, {"spec": {"replicas": 1}})
    second.wait_for_log(r'history.*"kind":"resizedByOthers"')
    status = ask("status", read_only)
    assert "the sale" in status and "\x1b" not in status
    second.terminate()

    (removal,) = entries(read_only, "removal", f"--node={node}")
    assert (removal["utilization"], removal["hourlySaving"], removal["result"]["outcome"]) == (0, 0.5, "removed")
    assert (
        len(entries(read_only, "order", f"--pod={pod}"))
        == len(entries(read_only, "resizedByOthers", "--group=arm"))
        == 1
    )
    assert entries(read_only, "order", "--group=arm") == []
    told = run("history", read_only)
    assert "1 node in 1 order" in told.stdout and "the sale" in told.stdout and "\x1b" not in told.stdout
    assert "no daemon is running: the last one stopped at" in told.stderr
    assert "Plimsoll removed it at" in ask("explain", "node", node, read_only)


@pytest.mark.slow
def test_the_history_outlives_a_kill_under_upstreams_role(world, admin):
    """That role may write only the status ConfigMap."""
    role = objects.make("rbac.authorization.k8s.io/v1", "Role", "plimsoll", "kube-system")
    rules = world.api.refresh(role)["rules"]
    world.api.patch(
        role, {"rules": [rule for rule in rules if name_of(FIRST_SLOT) not in rule.get("resourceNames", [])]}
    )
    try:
        world.group("workers")
        daemon = world.start("--leader-elect=false")
        world.pod("web")
        ended(admin, "order")
        daemon.stop(signal.SIGKILL)
        world.start("--leader-elect=false")
        wait_for("both leaders", lambda: len(entries(admin, "leader")) == 2)
        assert len(entries(admin, "order")) == 1
        assert [
            name_of(each) for each in world.api.list("v1", "ConfigMap", "kube-system") if "history" in name_of(each)
        ] == []
    finally:
        world.api.patch(role, {"rules": rules})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("header", "words"), [('{"version":2}', "this release reads up to 1"), ('{"version":1,"turn":0}', "is damaged")]
)
def test_a_history_that_cannot_be_read_is_kept_and_stops_nothing(world, read_only, header, words):
    blocks = {"plimsoll-history.1": base64.b64encode(b"not gzip").decode()}
    world.api.create(FIRST_SLOT | {"data": {"plimsoll-history": header}, "binaryData": blocks})
    world.group("workers")
    world.start()
    world.pod("web")
    ended(read_only, "order")
    assert words in run("history", read_only, "--node=any").stderr
    kept = world.api.refresh(FIRST_SLOT)
    assert json.loads(kept["data"]["plimsoll-history"]) == json.loads(header)
    assert blocks.items() <= kept["binaryData"].items()


def test_questions_take_the_daemons_settings_and_a_snapshot_gives_the_same_answers(world, read_only, tmp_path):
    world.group("workers", replicas=2, annotations={PRICE: "0.5"})
    first, second = world.wait_for_nodes("workers", 2)
    container = objects.container({"cpu": "1"}, env=[{"name": "KEY", "value": "hunter2"}], args=["hunter2"])
    world.deploy("light", annotations={"example.com/note": "hunter2"}, containers=[container], nodeName=first)
    world.pod("heavy", cpu="2500m", nodeName=second)
    world.api.annotate(objects.make("v1", "Node", first), {"example.com/note": "hunter2"})
    world.wait_until_running("light")
    world.wait_until_running("heavy")
    # Only now, or the scheduler may give it a node before that node's own pod has been made.
    world.pod("waiting", cpu="3500m")
    world.wait_until_unschedulable(1)
    world.start("--max-nodes-total=2", "--scale-down-utilization-threshold=0.1")
    wait_for("its settings", lambda: ask_for_json("status", read_only)["daemon"]["settings"])
    assert str(world.kubeconfig) not in json.dumps(world.api.refresh(STATUS))

    snapshot = tmp_path / "snapshot.json"
    snapshot.write_text(ask("snapshot", read_only))
    assert json.loads(snapshot.read_text())["version"] == 1
    assert "hunter2" not in snapshot.read_text() and "example.com/note" not in snapshot.read_text()
    pod = f"{world.namespace}/waiting"
    for question in (["plan"], ["explain", "node", first], ["explain", "pod", pod], ["explain", "group", "workers"]):
        assert ask_for_json(*question, "-f", snapshot) == ask_for_json(*question, read_only)
    for source in ([read_only], ["-f", snapshot]):
        assert [group["to"] for group in ask_for_json("plan", *source)["groups"]] == [2]
        assert [group["to"] for group in ask_for_json("plan", *source, "--max-nodes-total=3")["groups"]] == [3]
        assert "above the threshold of 10%" in ask("explain", "node", first, *source)
        assert "threshold" not in ask("explain", "node", first, *source, "--scale-down-utilization-threshold=0.5")
    (reason,) = ask_for_json("status", read_only)["pendingPods"]
    assert reason["examples"] == [pod] and "--max-nodes-total" in reason["reason"]
