"""The plan's word on each eviction, against the real Eviction API, for generated pods and budgets."""

import json
import random
import subprocess

import pytest

from harness import objects
from harness.api import ApiError, name_of, path_of, timestamp
from harness.daemon import BINARY

NAMESPACE = "evictions"
APPS = 50
PHASES = ("Running",) * 7 + ("Pending", "Unknown", "Succeeded", "Failed")
ROOM = {"cpu": "4", "memory": "8Gi", "pods": "200"}
MOVABLE = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}
ALL_AT_ONCE = (
    "--scale-down-unneeded-time=0s",
    "--max-scale-down-parallelism=1000",
    "--max-drain-parallelism=1000",
)


@pytest.fixture
def api(second_plane):
    """No controller runs there, so each status stays as it is written."""
    second_plane.api.create(objects.make("v1", "Namespace", NAMESPACE))
    yield second_plane.api
    for path in (
        f"/api/v1/namespaces/{NAMESPACE}/pods?gracePeriodSeconds=0",
        f"/apis/policy/v1/namespaces/{NAMESPACE}/poddisruptionbudgets",
        f"/api/v1/nodes?labelSelector={NAMESPACE}",
    ):
        second_plane.api.request("DELETE", path)


def add_node(api, name):
    api.create(objects.node(name, ROOM, {NAMESPACE: "yes"}, providerID=f"lab://{name}"))


def add_pod(api, rng, name, app):
    """On a node of the same name, so that the node's fate is the pod's."""
    add_node(api, name)
    spec = objects.pod_spec(cpu="1m", memory="1Mi", nodeName=name)
    ready = rng.choice(("True", "True", "False", "False", "Unknown", None))
    status = {"phase": rng.choice(PHASES), "conditions": objects.ready_condition(ready) if ready else []}
    pod = api.create(objects.pod(name, NAMESPACE, spec, labels={"app": app}, annotations=MOVABLE) | {"status": status})
    if rng.random() < 0.08 and status["phase"] not in ("Succeeded", "Failed"):  # Those would go at once.
        api.delete(pod, grace=3600)
    return pod


def add_budget(api, rng, name, app):
    policy = rng.choice((None, "IfHealthyBudget", "AlwaysAllow"))
    budget = objects.budget(name, NAMESPACE, app, minAvailable=1, unhealthyPodEvictionPolicy=policy)
    if rng.random() < 0.05:
        budget["spec"]["selector"] = None
    budget["status"] = {
        "observedGeneration": int(rng.random() > 0.2),
        "disruptionsAllowed": rng.choice((0, 0, 1, 1, 2)),
        "currentHealthy": rng.randrange(3),
        "desiredHealthy": rng.randrange(3),
        "expectedPods": 2,
    }
    api.create(budget)


def add_swamped_budget(api, app):
    """It has more unconfirmed evictions than the server accepts."""
    unconfirmed = {f"pod-{i}": timestamp() for i in range(2001)}
    status = {"observedGeneration": 1, "disruptionsAllowed": 5, "disruptedPods": unconfirmed}
    api.create(objects.budget(app, NAMESPACE, app, minAvailable=1) | {"status": status})


def group_of(nodes):
    version = "cluster.x-k8s.io/v1beta2"
    bounds = {"annotations": {"cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size": "1000"}}
    owned = {"ownerReferences": [{"kind": "MachineSet", "name": "all", "controller": True}]}
    items = [objects.make(version, "MachineSet", "all", metadata=bounds, spec={"replicas": len(nodes)})]
    items += [objects.make(version, "Machine", n, metadata=owned, spec={"providerID": f"lab://{n}"}) for n in nodes]
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items})


def is_evicted(api, pod, query=""):
    try:
        api.request("POST", f"{path_of(pod)}/eviction{query}", objects.make("policy/v1", "Eviction", name_of(pod)))
    except ApiError as error:
        assert error.status in (403, 429, 500) and "isruption" in str(error), error
        return False
    return True


def test_the_plan_evicts_exactly_the_pods_that_the_server_lets_go(second_plane, api):
    rng = random.Random(1)
    add_node(api, "destination")
    pods = {}
    for app in (f"app-{i}" for i in range(APPS)):
        pods |= {name: add_pod(api, rng, name, app) for name in (f"{app}-a", f"{app}-b")}
        for i in range(rng.choice((0, 1, 1, 1, 1, 1, 1, 2))):
            add_budget(api, rng, f"{app}-{i}", app)
    pods |= {name: add_pod(api, rng, name, "swamped") for name in ("swamped-a", "swamped-b", "swamped-c")}
    add_swamped_budget(api, "swamped")

    command = [BINARY, "plan", "-o", "json", f"--kubeconfig={second_plane.admin_kubeconfig}", "-f", "-", *ALL_AT_ONCE]
    done = subprocess.run(command, input=group_of(pods), capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    unneeded = {node["name"]: node["goesNow"] for node in json.loads(done.stdout)["unneededNodes"]}

    assert set(unneeded) == {name for name, pod in pods.items() if is_evicted(api, pod, "?dryRun=All")}
    # Those that may go together all do, and use up exactly what the others would need.
    going = [name for name, now in unneeded.items() if now]
    assert [name for name in going if not is_evicted(api, pods[name])] == []
    assert [name for name in pods if name not in going and is_evicted(api, pods[name], "?dryRun=All")] == []
    assert 0 < len(going) < len(unneeded) < len(pods), "the sample has too few kinds of answer"
