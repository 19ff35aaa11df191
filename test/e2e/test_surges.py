"""A pod with no spare replica gets its replacement before it is evicted."""

import signal
import subprocess

import pytest
import yaml

from harness import objects
from harness.api import collection, name_of, wait_for
from harness.asking import ask
from harness.control_plane import ROOT
from harness.shrinking import add_room, cordoned, tainted, wait_for_budget, wrongly_removed
from harness.world import SHRINK_QUICKLY
from standin.kubelet import SLOW_TO_START, is_ready
from standin.machines import is_deleting

SURGING = (*SHRINK_QUICKLY, "--leader-elect=false", "--surge-before-evict")
DETACHED = "plimsoll.io/detached"


class LonePod:
    """One replica under `minAvailable: 1`, beside a node on which its replacement starts only when that is allowed."""

    def __init__(self, world, *, may_patch=True, **spec):
        self.world = world
        for item in yaml.safe_load_all((ROOT / "deploy/surge/rbac.yaml").read_text()) if may_patch else ():
            world.create(item)
        self.group = world.group("workers", replicas=1)
        self.deployment = world.deploy("web", cpu="100m")
        if spec:
            self.deployment = world.api.patch(self.deployment, {"spec": spec})
        (self.node,) = world.wait_until_running("web")
        (self.pod,) = world.pods("web")
        budget = world.api.create(objects.budget("web", world.namespace, "web", minAvailable=1))
        wait_for("its status", lambda: world.api.refresh(budget)["status"].get("currentHealthy"))
        wait_for_budget(world, budget, 0)
        self.changes = world.api.watch(collection("v1", "Pod", world.namespace))
        add_room(world)
        self.let_pods_start(False)

    def let_pods_start(self, allowed):
        self.world.api.annotate(objects.make("v1", "Node", "spare"), {SLOW_TO_START: None if allowed else ""})

    def wait_until_detached(self):
        wait_for("a replacement", lambda: len(self.world.pods("web")) == 2)
        metadata = self.world.api.refresh(self.pod)["metadata"]
        assert DETACHED in metadata["labels"] and "pod-template-hash" not in metadata["labels"]

    def wait_until_undone(self):
        assert self.world.wait_until_running("web") == [self.node]
        now = self.world.api.refresh(self.pod)["metadata"]
        for field in ("labels", "ownerReferences"):
            assert now[field] == self.pod["metadata"][field]
        assert not now.get("annotations")

    def assert_no_outage(self):
        """Goes through every change to the pods, up to a last one of its own."""
        last = self.world.pod("last", schedulerName="nobody")
        ready = {name_of(self.pod)}
        for pod in self.changes:
            if name_of(pod) == name_of(last):
                break
            serves = pod["metadata"]["labels"]["app"] == "web" and is_ready(pod) and not is_deleting(pod)
            (ready.add if serves else ready.discard)(name_of(pod))
            assert ready
        assert (
            self.world.api.refresh(self.deployment)["metadata"]["generation"]
            == self.deployment["metadata"]["generation"]
        )


def test_a_pinned_pod_moves_without_an_outage_though_the_daemon_is_killed(world):
    lone = LonePod(world)
    daemon = world.start(*SURGING)
    lone.wait_until_detached()
    daemon.stop(signal.SIGKILL)
    replacements = {name_of(pod) for pod in world.pods("web")} - {name_of(lone.pod)}
    daemon = world.start(*SURGING)
    world.let_it_plan()
    lone.let_pods_start(True)
    world.wait_for_replicas(lone.group, 0)
    assert world.wait_until_running("web") == ["spare"]
    assert {name_of(pod) for pod in world.pods("web")} == replacements
    assert daemon.metric("cluster_autoscaler_evicted_pods_total", "succeeded") == 1
    assert wrongly_removed(world) == []
    lone.assert_no_outage()


@pytest.mark.parametrize(
    "cause", ["timeout", *(pytest.param(c, marks=pytest.mark.slow) for c in ("kill", "pause", "flag"))]
)
def test_a_surge_that_cannot_end_is_undone(world, admin, cause):
    lone = LonePod(world)
    flags = (*SURGING, "--surge-timeout=3s") if cause in ("timeout", "kill") else SURGING
    daemon = world.start(*flags)
    lone.wait_until_detached()
    if cause == "pause":
        ask("pause", admin)
    elif cause != "timeout":
        daemon.stop(signal.SIGKILL)
        daemon = world.start(*(flag for flag in flags if cause != "flag" or "surge" not in flag))
    lone.wait_until_undone()
    wait_for("the node to be given back", lambda: not tainted(world) and not cordoned(world))
    world.keep_planning(2, unless=lambda: tainted(world))
    assert (world.replicas(lone.group), tainted(world)) == (1, [])
    lone.assert_no_outage()


@pytest.mark.slow
def test_the_documented_clean_up_gives_the_pod_back(world):
    lone = LonePod(world)
    daemon = world.start(*SURGING)
    lone.wait_until_detached()
    world.daemons.remove(daemon)
    daemon.stop(signal.SIGKILL)
    script = (ROOT / "docs/control.md").read_text().split("### Cleaning up by hand")[1].split("\n\n")[2]
    kubeconfig = f"export KUBECONFIG={world.plane.admin_kubeconfig}\n"
    listed = (
        subprocess.check_output(["bash", "-ec", kubeconfig + script.splitlines()[0]], text=True).splitlines()[1].split()
    )
    for placeholder, value in {"NAMESPACE": listed[0], "NAME": listed[1], "HASH": listed[-1]}.items():
        script = script.replace(placeholder, value)
    subprocess.run(["bash", "-ec", kubeconfig + script], check=True)
    lone.wait_until_undone()
    lone.assert_no_outage()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("obstacle", "words"),
    [
        ("recreate", "the strategy Recreate"),
        ("service", "selects it by pod-template-hash"),
        ("quota", "ResourceQuota"),
        ("role", "patch"),
    ],
)
def test_a_pod_that_cannot_have_a_twin_is_left_alone(world, obstacle, words):
    spec = {"strategy": {"type": "Recreate", "rollingUpdate": None}} if obstacle == "recreate" else {}
    lone = LonePod(world, may_patch=obstacle != "role", **spec)
    if obstacle == "service":
        terms = {"selector": lone.pod["metadata"]["labels"], "clusterIP": "None"}
        world.create(objects.make("v1", "Service", "canary", world.namespace, spec=terms))
    if obstacle == "quota":
        quota = world.create(
            objects.make("v1", "ResourceQuota", "few", world.namespace, spec={"hard": {"requests.cpu": "150m"}})
        )
        wait_for("its status", lambda: world.api.refresh(quota)["status"].get("used"))
    daemon = world.start(*SURGING)
    daemon.wait_for_log(f"{lone.node}.*{words}")
    assert world.api.refresh(lone.pod)["metadata"]["resourceVersion"] == lone.pod["metadata"]["resourceVersion"]
    assert (world.replicas(lone.group), tainted(world)) == (1, [])
