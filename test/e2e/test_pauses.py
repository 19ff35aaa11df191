"""plimsoll pause and resume, schedules, and the limit on evictions."""

import signal
from datetime import UTC, datetime, timedelta

import pytest

from harness import objects
from harness.api import name_of, wait_for
from harness.asking import ask, ask_for_json, run
from harness.shrinking import add_room, cordoned, tainted, wrongly_removed
from harness.world import SHRINK_QUICKLY
from standin.hardware import Fate, Hardware
from standin.kubelet import SLOW_TO_STOP
from standin.machines import is_deleting

ALONE = (*SHRINK_QUICKLY, "--leader-elect=false")
NO_SCALE_DOWN = "plimsoll.io/no-scale-down"
MINIMUM = "plimsoll.io/min-size-schedule"


def test_a_pause_ends_a_drain_outlives_a_kill_and_is_lifted(world, admin):
    group = world.group("workers", replicas=1)
    later = world.create(objects.make("scheduling.k8s.io/v1", "PriorityClass", "later", value=1000))
    world.deploy("first", annotations={SLOW_TO_STOP: ""}, cpu="100m")
    world.deploy("second", cpu="100m", priorityClassName=name_of(later))
    (node,) = world.wait_until_running("second")
    world.wait_until_running("first")
    add_room(world)
    flags = (*ALONE, "--drain-priority-config=1000:60,0:60")
    daemon = world.start(*flags)
    (stopping,) = wait_for("an eviction", lambda: [pod for pod in world.pods("first") if is_deleting(pod)])

    assert "scale-down is paused until" in ask("pause", admin, "--for=2h", "--reason=the sale")
    wait_for("the node to be given back", lambda: not tainted(world) and not cordoned(world))
    world.api.delete(stopping)
    daemon.stop(signal.SIGKILL)
    daemon = world.start(*flags)
    world.keep_planning(2, unless=lambda: tainted(world))
    assert world.wait_until_running("second") == [node]
    assert daemon.metric("plimsoll_paused", 'direction="scale-down"') == 1
    assert daemon.metric("plimsoll_pause_end_timestamp_seconds", 'reason="the sale"') > datetime.now(UTC).timestamp()
    assert "the sale" in ask("explain", "node", node, admin)
    events = world.api.list("v1", "Event", "kube-system", fieldSelector="reason=ScalingPaused")
    assert any("the sale" in event["message"] for event in events)

    assert "Resumed: scale-down" in ask("resume", admin)
    world.wait_for_replicas(group, 0)
    assert wrongly_removed(world) == []


def test_a_pause_of_scale_up_needs_no_daemon_and_ends_by_itself(world, admin):
    paused, other = world.group("paused"), world.group("other", Hardware(arch="arm64"))
    ask("pause", "scale-up", "--group=paused", admin)
    pod = world.pod("web", nodeSelector={objects.ARCH: "amd64"})
    world.pod("on-arm", nodeSelector={objects.ARCH: "arm64"})
    daemon = world.start()
    world.wait_for_event(pod, "NotTriggerScaleUp", "scale-up of paused is paused")
    world.wait_for_replicas(other, 1)
    assert world.replicas(paused) == 0
    ask("pause", "scale-up", "--group=paused", "--for=1s", admin)
    world.wait_for_replicas(paused, 1)
    daemon.wait_for_log("has run out")


@pytest.mark.slow
def test_a_pause_that_cannot_be_parsed_stops_scale_down_and_is_not_overwritten(world, admin):
    group = world.group("workers", replicas=1)
    data = {"version": "1", "pauses": "- scope: scaledown\n"}
    stored = world.api.create(objects.make("v1", "ConfigMap", "plimsoll-pause", "kube-system", data=data))
    daemon = world.start(*ALONE)
    daemon.wait_for_log("scale-down is stopped, because ConfigMap kube-system/plimsoll-pause cannot be read")
    world.keep_planning(2, unless=lambda: tainted(world))
    assert (world.replicas(group), daemon.metric("plimsoll_pause_invalid")) == (1, 1)
    refused = run("resume", admin)
    assert (refused.returncode, world.api.refresh(stored)["data"]) == (1, data)
    assert 'scope is "scaledown"' in refused.stderr
    world.api.delete(stored)
    world.wait_for_replicas(group, 0)


@pytest.mark.slow
def test_resuming_a_group_clears_its_back_off(world, admin):
    group = world.group("workers", Hardware(fate=Fate.FAILS))
    world.pod("web")
    world.start()
    wait_for("the back-off", lambda: "in back-off until" in run("explain", "group", "workers", admin).stdout)
    world.wait_for_replicas(group, 0)
    world.standin.hardware["workers"] = Hardware()
    assert "names 0 groups" in run("resume", "--group=wrokers", admin).stderr
    ask("resume", "--group=workers", admin)
    world.wait_until_running("web")


def test_a_scheduled_minimum_grows_a_group_and_a_bad_schedule_only_holds_it(world, read_only):
    today = datetime.now(UTC)
    days = f"{today - timedelta(days=1):%F}..{today + timedelta(days=1):%F} Asia/Tokyo"
    days_later = f"--at={today + timedelta(days=3):%FT%TZ}"
    group = world.group("workers", bounds=(0, 2), annotations={MINIMUM: f"{days}=5"})
    assert [each["to"] for each in ask_for_json("plan", read_only)["groups"]] == [2]
    assert [each["to"] for each in ask_for_json("plan", read_only, days_later)["groups"]] == [0]
    daemon = world.start(*ALONE)
    world.wait_for_replicas(group, 2)
    daemon.stop(signal.SIGKILL)
    daemon = world.start(*ALONE)
    world.wait_for_nodes("workers", 2)

    world.api.annotate(group, {MINIMUM: None, NO_SCALE_DOWN: "Mon-Fri 8-18"})
    daemon.wait_for_log(r"workers does not shrink.*Mon-Fri 8-18.*DAYS HH:MM-HH:MM ZONE")
    world.api.annotate(group, {NO_SCALE_DOWN: days})
    daemon.wait_for_log("workers does not shrink until")
    world.keep_planning(2, unless=lambda: tainted(world))
    assert (world.replicas(group), tainted(world)) == (2, [])
    world.api.annotate(group, {NO_SCALE_DOWN: None})
    world.wait_for_replicas(group, 0)


@pytest.mark.slow
def test_a_window_opens_with_no_change_in_the_cluster(world):
    group = world.group("workers")
    opens = datetime.now(UTC) + timedelta(seconds=70)
    daemon = world.start(
        "--scan-interval=1h", f"--min-size-schedule={opens:%H:%M}-{opens + timedelta(hours=1):%H:%M} UTC=1"
    )
    wait_for("the window", lambda: world.replicas(group) == 1, timeout=120)
    assert datetime.now(UTC) >= opens.replace(second=0, microsecond=0) - timedelta(seconds=1)
    daemon.wait_for_log("its scheduled minimum of 1")


def two_light_nodes(world):
    group = world.group("workers", replicas=2)
    world.deploy("web", 2, cpu="100m", affinity=objects.one_per(objects.HOSTNAME, "web"))
    world.wait_until_running("web", 2)
    for name in ("spare-1", "spare-2"):
        world.api.create(objects.node(name, {"cpu": "4", "memory": "8Gi", "pods": "110"}))
    return group


@pytest.mark.slow
def test_no_pod_is_evicted_under_a_limit_before_the_count_is_stored(world):
    group = two_light_nodes(world)
    before = {name_of(pod) for pod in world.pods("web")}
    name = "cluster-autoscaler-status"
    rule = {"apiGroups": [""], "operations": ["CREATE", "UPDATE"], "resources": ["configmaps"]}
    path = f"/api/v1/namespaces/{world.namespace}/configmaps"
    world.deny(rule, f"object.metadata.name != '{name}'", "POST", path, objects.make("v1", "ConfigMap", name))
    daemon = world.start(*ALONE, "--max-evictions-per-hour=1")
    daemon.wait_for_log("is called off: it must first be noted in ConfigMap")
    assert ({name_of(pod) for pod in world.pods("web")}, world.replicas(group)) == (before, 2)


@pytest.mark.slow
def test_the_limit_on_evictions_outlives_a_kill(world):
    group = two_light_nodes(world)
    flags = (*ALONE, "--max-evictions-per-hour=1")
    daemon = world.start(*flags)
    wait_for("an eviction", lambda: "evicted pod" in daemon.log() or world.replicas(group) == 1)
    daemon.stop(signal.SIGKILL)
    daemon = world.start(*flags)
    world.wait_for_replicas(group, 1)
    daemon.wait_for_log("--max-evictions-per-hour=1 leaves 0")
    world.keep_planning(3, unless=lambda: world.replicas(group) == 0)
    assert world.replicas(group) == 1
