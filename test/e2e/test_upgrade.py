"""This build takes over from the first release. PLIMSOLL_FIRST_RELEASE names its program, or else it is built."""

import json
import os
import re
import signal
import subprocess

import pytest
from test_scale_down import SHORT_LEASE, SOFT_TAINT, one_light_pod_on_each

from harness.api import wait_for
from harness.asking import ask_for_json
from harness.control_plane import ROOT
from harness.daemon import BINARY
from harness.shrinking import cordoned, marked, occupy, tainted, wrongly_removed
from harness.world import SHRINK_QUICKLY
from standin.kubelet import SLOW_TO_STOP

pytestmark = pytest.mark.slow
RELEASE = "c2a491f"
STATUS = "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status"


@pytest.fixture(scope="module")
def released():
    if program := os.environ.get("PLIMSOLL_FIRST_RELEASE"):
        return program
    folder = ROOT / "build" / RELEASE
    if not (folder / "build/plimsoll").exists():
        folder.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        subprocess.run(["hack/build"], cwd=folder, check=True)
    return str(folder / "build/plimsoll")


def start_released(world, released, *flags):
    daemon = world.launch("--cloud-provider=clusterapi", f"--kubeconfig={world.kubeconfig}", *flags, program=released)
    daemon.wait_until_leading()
    return daemon


def output_of(*command):
    return subprocess.check_output(command, text=True, cwd=ROOT)


def series_of(daemon):
    """Each metric, with the names of its labels."""
    lines = (line for line in daemon.fetch("/metrics").splitlines() if not line.startswith("#"))
    return {(re.split("[{ ]", line)[0], *sorted(re.findall(r'(\w+)="', line))) for line in lines}


def fields_of(value, path=""):
    if isinstance(value, dict):
        return {field for key, each in value.items() for field in fields_of(each, f"{path}.{key}")}
    if isinstance(value, list):
        return {field for each in value for field in fields_of(each, path + "[]")}
    return {(path, "number" if type(value) in (int, float) else type(value).__name__)}


def test_a_drain_that_it_began_is_undone_and_made_again_with_the_same_metrics(world, released):
    group = world.group("workers", replicas=2)
    one_light_pod_on_each(world, 2, annotations={SLOW_TO_STOP: ""})
    old = start_released(world, released, *SHRINK_QUICKLY, *SHORT_LEASE)
    (stopping,) = wait_for(
        "an eviction", lambda: [pod for pod in world.pods("app") if "deletionTimestamp" in pod["metadata"]]
    )
    series = series_of(old)
    old.stop(signal.SIGKILL)
    assert tainted(world) == cordoned(world) == [stopping["spec"]["nodeName"]]

    new = world.start(*SHRINK_QUICKLY, *SHORT_LEASE)
    new.wait_for_log("undid an unfinished removal")
    world.api.annotate(stopping, {SLOW_TO_STOP: None})
    world.wait_for_nodes("workers", 1)
    world.wait_until_running("app", 2)
    assert (world.replicas(group), cordoned(world), tainted(world), wrongly_removed(world)) == (1, [], [], [])
    assert len(series) > 20
    assert series - series_of(new) == set()


def test_a_machine_that_it_marked_costs_the_group_one_machine(world, released):
    group = world.group("workers", replicas=2)
    occupy(world, world.wait_for_nodes("workers", 2)[:1])
    go_on = world.stall(world.machines()[0], None)
    old = start_released(world, released, *SHRINK_QUICKLY, *SHORT_LEASE)
    world.wait_for_replicas(group, 1)
    old.stop(signal.SIGKILL)
    going = marked(world)
    assert len(going) == 1
    assert tainted(world) == going

    world.start(*SHRINK_QUICKLY, *SHORT_LEASE)
    world.let_it_plan()
    assert (world.replicas(group), marked(world), tainted(world)) == (1, going, going)
    go_on()
    world.wait_for_nodes("workers", 1)
    world.let_it_plan()
    assert (world.replicas(group), tainted(world), wrongly_removed(world), len(world.standin.removed)) == (1, [], [], 1)


def test_the_timers_in_its_record_run_on(world, released):
    world.group("workers", replicas=2, bounds=(1, 5))
    old = start_released(world, released)
    (unneeded,) = wait_for("a soft taint", lambda: tainted(world, SOFT_TAINT))
    words = f"node {unneeded} stays: it is unneeded, and may go at (.*)"
    due = old.wait_for_log(words)[1]
    wait_for("the record", lambda: "unneededSince" in json.dumps(world.api.get(STATUS)))
    assert old.terminate() == 0
    assert world.start().wait_for_log(words)[1] == due


@pytest.mark.parametrize("command", [(), ("plan",), ("explain",), ("proportional",)])
def test_each_of_its_flags_is_still_known(released, command):
    def flags_of(program):
        return set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", output_of(program, *command, "--help"), re.MULTILINE))

    assert flags_of(released)
    assert flags_of(released) - flags_of(BINARY) == set()


def test_each_field_of_its_plan_is_still_there(released):
    fields = fields_of(json.loads(output_of(released, "plan", "-f", "examples/shop", "-o", "json")))
    assert len(fields) > 15
    assert fields - fields_of(ask_for_json("plan", "-f", "examples/shop")) == set()
