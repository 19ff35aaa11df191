"""The sets. Unless one says otherwise it starts from one empty group, `workers`, of up to ten nodes with 4 CPUs.

No outcome may hang on a race or a tie. Pods that share nodes are of one size, or fit in only one way.
"""

from dataclasses import replace
from typing import Any

from harness.objects import ARCH, HOSTNAME, ZONE, mounts, one_per, spread
from harness.world import CAPACITY, PRICE
from standin.hardware import GPU, Hardware
from whatifs.manifests import (
    HALF,
    QUARTER,
    THIRD,
    WHOLE,
    Group,
    WhatIf,
    autoscaler,
    claim,
    cron_job,
    daemon_set,
    deployment,
    disks,
    job,
    limit_range,
    limited,
    pod,
    priority_class,
    quota,
    replication_controller,
    rolling,
    runtime_class,
    spec,
    stateful_set,
)

TOO_BIG = "64"
ARM = Group("arm", hardware=Hardware(arch="arm64"))
WITH_DISKS = Group(hardware=Hardware(has_disk_driver=True))
SANDBOX_TAINT = {"key": "sandbox", "value": "yes", "effect": "NoSchedule"}
SANDBOXES = Group(
    "sandboxes",
    hardware=Hardware(labels={"sandbox": "yes"}, taints=[SANDBOX_TAINT]),
    annotations={CAPACITY + "labels": "sandbox=yes", CAPACITY + "taints": "sandbox=yes:NoSchedule"},
)

SOURCES = [
    WhatIf("deployment", [deployment("web", 5, spec(HALF))], {"workers": 3}),
    WhatIf(
        "deployment-uses-free-room-first",
        [deployment("api", 5, spec(THIRD))],
        {"workers": 2},
        groups=[Group(replicas=1)],
        live=[deployment("web", 1, spec(THIRD))],
    ),
    WhatIf(
        "bare-pods-and-one-too-big",
        [pod("a", spec(WHOLE)), pod("b", spec(WHOLE)), pod("huge", spec(TOO_BIG))],
        {"workers": 2},
        pending=1,
    ),
    WhatIf("replication-controller", [replication_controller("old", 3, spec(HALF))], {"workers": 2}),
    WhatIf("ordered-stateful-set", [stateful_set("db", 3, spec(WHOLE))], {"workers": 3}),
    WhatIf(
        "ordered-stateful-set-whose-first-pod-never-runs",
        [stateful_set("db", 3, spec(TOO_BIG))],
        {"workers": 0},
        pending=1,
    ),
    WhatIf(
        "ordered-stateful-set-stops-at-the-maximum",
        [stateful_set("db", 5, spec(WHOLE))],
        {"workers": 2},
        pending=1,
        groups=[Group(maximum=2)],
    ),
    WhatIf(
        "parallel-stateful-set-passes-the-maximum",
        [stateful_set("db", 5, spec(WHOLE), parallel=True)],
        {"workers": 2},
        pending=3,
        groups=[Group(maximum=2)],
    ),
    WhatIf("job-with-fewer-completions", [job("batch", spec(WHOLE), parallelism=5, completions=3)], {"workers": 3}),
    WhatIf(
        "suspended-job-beside-one-that-runs",
        [job("queued", spec(WHOLE), parallelism=4, suspend=True), job("batch", spec(WHOLE))],
        {"workers": 1},
    ),
    WhatIf(
        "live-job-is-resumed",
        [job("queued", spec(WHOLE), parallelism=2, suspend=False)],
        {"workers": 2},
        live=[job("queued", spec(WHOLE), parallelism=2, suspend=True)],
    ),
    WhatIf(
        "cron-job-beside-a-suspended-one",
        [
            cron_job("report", job("report", spec(WHOLE), parallelism=3)),
            cron_job("resting", job("resting", spec(WHOLE)), suspend=True),
        ],
        {"workers": 3},
    ),
    WhatIf("autoscalers-minimum", [deployment("web", None, spec(WHOLE)), autoscaler("web", 4, 8)], {"workers": 4}),
    WhatIf(
        "autoscalers-maximum-takes-pending-pods-away",
        [autoscaler("web", 1, 3)],
        {"workers": 2},
        pending=1,
        groups=[Group(replicas=2, maximum=2)],
        live=[deployment("web", 6, spec(WHOLE))],
    ),
    # An autoscaler first acts after 15 seconds, and by then the nodes have been bought.
    WhatIf(
        "autoscalers-maximum-comes-too-late",
        [deployment("web", 5, spec(WHOLE)), autoscaler("web", 1, 2)],
        {"workers": 5},
    ),
    WhatIf(
        "daemon-set-takes-room-on-new-nodes",
        [daemon_set("agent", HALF), deployment("web", 3, spec(HALF))],
        {"workers": 3},
    ),
    WhatIf(
        "daemon-set-stays-pending-on-full-nodes",
        [daemon_set("agent", HALF)],
        {"workers": 3},
        pending=2,
        groups=[Group(replicas=3)],
        live=[deployment("web", 2, spec(WHOLE))],
    ),
    WhatIf(
        "critical-daemon-set-pushes-pods-off-full-nodes",
        [priority_class("agents", 1000), daemon_set("agent", HALF, priorityClassName="agents")],
        {"workers": 4},
        groups=[Group(replicas=2)],
        live=[deployment("web", 4, spec(HALF))],
    ),
    WhatIf(
        "daemon-set-for-one-architecture",
        [
            daemon_set("agent", HALF, nodeSelector={ARCH: "arm64"}),
            deployment("web", 2, spec(HALF, nodeSelector={ARCH: "amd64"})),
            deployment("api", 2, spec(HALF, nodeSelector={ARCH: "arm64"})),
        ],
        {"workers": 1, "arm": 2},
        groups=[Group(), ARM],
    ),
]

STORAGE = [
    WhatIf(
        "claim-templates-with-their-class-in-the-files",
        [
            disks("fast"),
            stateful_set("db", 3, spec(HALF), parallel=True, volumeClaimTemplates=[claim("data", "fast")]),
        ],
        {"workers": 2},
        groups=[WITH_DISKS],
    ),
    WhatIf(
        "claim-templates-with-a-live-default-class",
        [stateful_set("db", 2, spec(WHOLE), volumeClaimTemplates=[claim("data", None)])],
        {"workers": 2},
        groups=[WITH_DISKS],
        live=[disks("standard", default=True)],
    ),
    WhatIf(
        "storage-class-is-missing",
        [stateful_set("db", 2, spec(WHOLE), parallel=True, volumeClaimTemplates=[claim("data", "absent")])],
        {"workers": 0},
        pending=2,
        groups=[WITH_DISKS],
    ),
    WhatIf(
        "claim-is-missing",
        [deployment("web", 2, spec(WHOLE, volumes=mounts("absent"))), deployment("api", 1, spec(WHOLE))],
        {"workers": 1},
        pending=2,
        groups=[WITH_DISKS],
    ),
]

SANDBOXED = runtime_class("sandboxed", scheduling={"nodeSelector": {"sandbox": "yes"}, "tolerations": [SANDBOX_TAINT]})
HEAVY = runtime_class("heavy", overhead={"podFixed": {"cpu": "1"}})

ADMISSION = [
    WhatIf(
        "live-limit-range-gives-requests",
        [deployment("web", 4, spec(None))],
        {"workers": 2},
        live=[limit_range(defaultRequest={"cpu": HALF})],
        quick=True,
    ),
    WhatIf(
        "limit-range-in-the-files-gives-limits-and-so-requests",
        [limit_range(default={"cpu": WHOLE}), deployment("web", 3, spec(None))],
        {"workers": 3},
    ),
    WhatIf(
        "limit-ranges-maximum-refuses-pods",
        [deployment("big", 3, limited(HALF, "3")), deployment("web", 2, spec(HALF))],
        {"workers": 1},
        refused=3,
        live=[limit_range(max={"cpu": "2"})],
    ),
    WhatIf(
        "limit-ranges-default-limit-is-below-the-request",
        [limit_range(default={"cpu": "2"}), deployment("big", 2, spec(WHOLE))],
        {"workers": 0},
        refused=2,
    ),
    WhatIf(
        "limit-ranges-minimum-for-a-pod-refuses-a-bare-one",
        [limit_range("Pod", min={"cpu": "2"}), pod("small", spec(HALF)), pod("big", spec(WHOLE))],
        {"workers": 1},
        refused=1,
    ),
    WhatIf(
        "live-runtime-class-selects-and-tolerates",
        [deployment("web", 2, spec(WHOLE, runtimeClassName="sandboxed"))],
        {"workers": 0, "sandboxes": 2},
        groups=[Group(), SANDBOXES],
        live=[SANDBOXED],
    ),
    WhatIf(
        "runtime-class-in-the-files-adds-overhead",
        [HEAVY, deployment("web", 3, spec(HALF, runtimeClassName="heavy"))],
        {"workers": 3},
    ),
    WhatIf(
        "runtime-class-is-missing",
        [deployment("web", 2, spec(WHOLE, runtimeClassName="absent"))],
        {"workers": 0},
        refused=2,
    ),
    WhatIf(
        "live-priority-class-is-expendable",
        [deployment("filler", 2, spec(WHOLE, priorityClassName="spare")), deployment("web", 1, spec(WHOLE))],
        {"workers": 1},
        pending=2,
        live=[priority_class("spare", -100)],
        uncounted_pending=2,
        caveat="buy no node and may stay pending",
    ),
    WhatIf(
        "priority-class-in-the-files-wins-under-a-limit",
        [
            priority_class("urgent", 1000),
            deployment("api", 2, spec(WHOLE, priorityClassName="urgent")),
            deployment("web", 3, spec(HALF)),
        ],
        {"workers": 2},
        pending=3,
        groups=[Group(maximum=2)],
    ),
    WhatIf(
        "expendable-pods-give-way-and-stay-pending",
        [deployment("web", 3, spec(WHOLE))],
        {"workers": 3},
        pending=2,
        groups=[Group(replicas=2)],
        live=[priority_class("spare", -100), deployment("filler", 2, spec(WHOLE, priorityClassName="spare"))],
        uncounted_pending=2,
        caveat="2 running pods below --expendable-pods-priority-cutoff may give way",
    ),
    WhatIf(
        "urgent-pod-preempts-two-at-the-maximum",
        [deployment("api", 1, spec(WHOLE, priorityClassName="urgent"))],
        {"workers": 1},
        pending=2,
        groups=[Group(replicas=1, maximum=1)],
        live=[priority_class("urgent", 1000), deployment("web", 2, spec(HALF))],
    ),
    WhatIf(
        "priority-class-is-missing",
        [deployment("web", 3, spec(WHOLE, priorityClassName="absent"))],
        {"workers": 0},
        refused=3,
    ),
    WhatIf(
        "live-quota-is-partly-used",
        [deployment("api", 5, spec(WHOLE))],
        {"workers": 3},
        refused=3,
        groups=[Group(replicas=1)],
        live=[quota({"requests.cpu": "10"}), deployment("web", 1, spec(WHOLE))],
    ),
    WhatIf(
        "quota-in-the-files-counts-pods-that-run",
        [quota({"pods": "3"}), job("batch", spec(WHOLE), parallelism=4)],
        {"workers": 3},
        refused=2,
        groups=[Group(replicas=1)],
        live=[deployment("web", 1, spec(WHOLE))],
    ),
    WhatIf(
        "quota-requires-limits",
        [quota({"limits.cpu": "100"}), deployment("web", 2, spec(WHOLE))],
        {"workers": 0},
        refused=2,
    ),
    WhatIf(
        "quota-requires-requests-that-a-limit-range-gives",
        [limit_range(defaultRequest={"cpu": WHOLE}), deployment("web", 4, spec(None))],
        {"workers": 2},
        refused=2,
        live=[quota({"cpu": "7"})],
    ),
    WhatIf(
        "quota-for-one-priority-class",
        [deployment("api", 3, spec(WHOLE, priorityClassName="urgent")), deployment("web", 2, spec(WHOLE))],
        {"workers": 3},
        refused=2,
        live=[
            priority_class("urgent", 1000),
            quota(
                {"pods": "1"},
                scopeSelector={
                    "matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["urgent"]}]
                },
            ),
        ],
    ),
    WhatIf(
        "quota-for-terminating-pods",
        [
            quota({"pods": "1"}, scopes=["Terminating"]),
            job("batch", spec(WHOLE, activeDeadlineSeconds=3600), parallelism=3),
            deployment("web", 2, spec(WHOLE)),
        ],
        {"workers": 3},
        refused=2,
    ),
    WhatIf(
        "raised-quota-lets-a-scale-up-through",
        [quota({"pods": "4"}), deployment("web", 5, spec(WHOLE))],
        {"workers": 4},
        refused=1,
        groups=[Group(replicas=2)],
        live=[quota({"pods": "2"}), deployment("web", 2, spec(WHOLE))],
    ),
]


ONE_MORE_NODE: dict[str, Any] = {"uncounted_nodes": 1, "caveat": "while they linger, up to 1 more pod may buy"}


def rollout(
    name: str,
    replicas: int,
    strategy: dict[str, object] | None,
    to: dict[str, object],
    *,
    nodes: int,
    pending: int = 0,
    maximum: int = 10,
    grace: int = 0,
) -> WhatIf:
    """Of a Deployment whose pods each fill a node, with no node to spare."""
    stopping = {"terminationGracePeriodSeconds": grace}
    return WhatIf(
        name,
        [deployment("web", replicas, to | stopping, strategy)],
        {"workers": nodes},
        pending=pending,
        groups=[Group(replicas=replicas, maximum=maximum)],
        live=[deployment("web", replicas, spec(WHOLE) | stopping, strategy)],
    )


NEW_IMAGE = spec(WHOLE, image="app:2")

ROLLOUTS = [
    rollout("unchanged-manifest", 2, None, spec(WHOLE), nodes=2),
    rollout("new-image-with-the-default-surge", 3, None, NEW_IMAGE, nodes=4),
    rollout("new-image-with-a-full-surge", 3, rolling("100%", 0), NEW_IMAGE, nodes=6),
    rollout("new-image-with-a-surge-that-rounds-up", 3, rolling("50%", 0), NEW_IMAGE, nodes=5),
    rollout("new-image-with-no-surge", 3, rolling(0, 1), NEW_IMAGE, nodes=3),
    rollout("new-image-with-surge-and-unavailability", 4, rolling(2, 1), NEW_IMAGE, nodes=6),
    rollout("new-image-recreated", 3, {"type": "Recreate"}, NEW_IMAGE, nodes=3),
    # A pod holds its room while it stops, and its replacement is pending by then.
    replace(rollout("slow-to-stop-with-the-default-surge", 3, None, NEW_IMAGE, nodes=5, grace=30), **ONE_MORE_NODE),
    replace(rollout("slow-to-stop-with-no-surge", 3, rolling(0, 1), NEW_IMAGE, nodes=4, grace=30), **ONE_MORE_NODE),
    rollout("slow-to-stop-and-recreated", 3, {"type": "Recreate"}, NEW_IMAGE, nodes=3, grace=30),
    rollout("surge-is-stuck-at-the-maximum", 3, None, NEW_IMAGE, nodes=3, pending=1, maximum=3),
    rollout("rollout-to-pods-that-fit-nowhere", 4, None, spec(TOO_BIG), nodes=4, pending=2),
    WhatIf(
        "anti-affinity-is-added",
        [deployment("web", 3, spec("500m", affinity=one_per(HOSTNAME, "web")))],
        {"workers": 4},
        groups=[Group(replicas=1)],
        live=[deployment("web", 3, spec("500m"))],
    ),
    WhatIf(
        "bigger-requests",
        [deployment("web", 3, spec("3500m"))],
        {"workers": 4},
        groups=[Group(replicas=1)],
        live=[deployment("web", 3, spec(THIRD))],
    ),
    WhatIf(
        "bigger-requests-recreated",
        [deployment("web", 3, spec(WHOLE), {"type": "Recreate"})],
        {"workers": 3},
        groups=[Group(replicas=1)],
        live=[deployment("web", 3, spec(THIRD), {"type": "Recreate"})],
    ),
    WhatIf(
        "rollout-to-another-architecture",
        [deployment("web", 3, spec(HALF, nodeSelector={ARCH: "arm64"}))],
        {"workers": 2, "arm": 2},
        groups=[Group(replicas=2), ARM],
        live=[deployment("web", 3, spec(HALF))],
    ),
    WhatIf(
        "quota-refuses-the-surge",
        [deployment("web", 2, NEW_IMAGE)],
        {"workers": 2},
        refused=1,
        groups=[Group(replicas=2)],
        live=[quota({"pods": "2"}), deployment("web", 2, spec(WHOLE))],
    ),
    WhatIf(
        "unchanged-manifest-whose-pods-got-defaults",
        [deployment("web", 2, spec(None))],
        {"workers": 2},
        groups=[Group(replicas=2)],
        live=[limit_range(defaultRequest={"cpu": WHOLE}), deployment("web", 2, spec(None))],
    ),
    WhatIf(
        "stateful-set-gets-a-new-image-in-place",
        [stateful_set("db", 2, NEW_IMAGE)],
        {"workers": 2},
        groups=[Group(replicas=2)],
        live=[stateful_set("db", 2, spec(WHOLE))],
    ),
    WhatIf(
        "more-replicas",
        [deployment("web", 5, spec(HALF))],
        {"workers": 3},
        groups=[Group(replicas=1)],
        live=[deployment("web", 2, spec(HALF))],
    ),
    WhatIf(
        "fewer-replicas-make-room-for-another",
        [deployment("web", 1, spec(WHOLE)), deployment("api", 3, spec(WHOLE))],
        {"workers": 4},
        groups=[Group(replicas=3)],
        live=[deployment("web", 3, spec(WHOLE))],
    ),
    WhatIf(
        "fewer-replicas-take-pending-pods-first",
        [deployment("web", 3, spec(WHOLE))],
        {"workers": 2},
        pending=1,
        groups=[Group(replicas=2, maximum=2)],
        live=[deployment("web", 5, spec(WHOLE))],
    ),
]

GROUPS = [
    WhatIf("group-gets-more-replicas", [Group(replicas=3)], {"workers": 3}, groups=[Group(replicas=1)]),
    WhatIf("group-gets-fewer-replicas", [Group(replicas=1)], {"workers": 1}, groups=[Group(replicas=3)]),
    WhatIf(
        "groups-new-replicas-are-room-for-pods",
        [Group(replicas=2), deployment("web", 3, spec(WHOLE))],
        {"workers": 3},
    ),
    WhatIf(
        "raised-maximum-serves-pods-that-were-pending",
        [Group(replicas=None, maximum=3)],
        {"workers": 3},
        pending=1,
        groups=[Group(replicas=1, maximum=1)],
        live=[deployment("web", 4, spec(WHOLE))],
    ),
    WhatIf(
        "lowered-maximum-stops-new-pods",
        [Group(replicas=None, maximum=2), deployment("web", 4, spec(WHOLE))],
        {"workers": 2},
        pending=2,
        groups=[Group(replicas=1)],
    ),
    WhatIf(
        "new-group-serves-pods-that-were-pending",
        [ARM],
        {"workers": 0, "arm": 2},
        live=[deployment("web", 3, spec(HALF, nodeSelector={ARCH: "arm64"}))],
    ),
    WhatIf(
        "pods-that-were-pending-are-served-anyway",
        [deployment("api", 3, spec(HALF))],
        {"workers": 3},
        pending=1,
        live=[deployment("web", 3, spec(HALF)), pod("huge", spec(TOO_BIG))],
        daemon_starts_late=True,
    ),
    WhatIf(
        "sixty-pods-at-ten-nodes-a-pass",
        [deployment("web", 60, spec(WHOLE))],
        {"workers": 60},
        groups=[Group(maximum=100)],
        flags=("--max-nodes-per-scaleup=10",),
    ),
    WhatIf(
        "several-passes-up-to-the-maximum",
        [deployment("web", 7, spec(WHOLE))],
        {"workers": 5},
        pending=2,
        groups=[Group(maximum=5)],
        flags=("--max-nodes-per-scaleup=2",),
        quick=True,
    ),
    WhatIf(
        "limit-on-the-clusters-cores",
        [deployment("web", 14, spec(QUARTER))],
        {"workers": 3},
        pending=2,
        flags=("--cores-total=0:12",),
    ),
    WhatIf(
        "three-kinds-of-node",
        [
            deployment("web", 3, spec(HALF, nodeSelector={ARCH: "arm64"})),
            stateful_set("db", 1, spec("14", nodeSelector={ARCH: "amd64"})),
            job("train", spec(WHOLE, {GPU: "1"}), parallelism=2),
        ],
        {"arm": 2, "large": 1, "gpu": 2},
        groups=[ARM, Group("large", hardware=Hardware(cpus=16)), Group("gpu", hardware=Hardware(gpus=1))],
    ),
    WhatIf(
        "cheap-group-fills-up-and-the-dear-one-takes-the-rest",
        [deployment("web", 5, spec(WHOLE))],
        {"cheap": 3, "dear": 2},
        groups=[Group("cheap", maximum=3, annotations={PRICE: "0.1"}), Group("dear", annotations={PRICE: "0.3"})],
    ),
    WhatIf(
        "spread-over-empty-zones",
        [deployment("web", 3, spec(QUARTER, topologySpreadConstraints=spread(ZONE, "web", minDomains=3)))],
        {"a": 1, "b": 1, "c": 1},
        groups=[Group(zone, zone=zone) for zone in "abc"],
    ),
    WhatIf(
        "spread-is-held-back-by-a-full-zone",
        [deployment("web", 7, spec(WHOLE, topologySpreadConstraints=spread(ZONE, "web")))],
        {"a": 2, "b": 2, "c": 1},
        pending=2,
        groups=[Group("a", 1, zone="a"), Group("b", 1, zone="b"), Group("c", 1, maximum=1, zone="c")],
    ),
]

SETS = [*SOURCES, *STORAGE, *ADMISSION, *ROLLOUTS, *GROUPS]
