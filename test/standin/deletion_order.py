"""Which Machines a MachineSet deletes when it has too many."""

import math
from datetime import UTC, datetime

from harness.api import Object, name_of
from standin.crds import MACHINE_API, Dialect
from standin.machines import is_deleting, is_marked

TEN_DAYS = 864000


def age(item: Object) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(item["metadata"]["creationTimestamp"])).total_seconds()


def is_healthy(machine: Object) -> bool:
    status = machine.get("status", {})
    failing = any(c["type"] == "NodeHealthy" and c["status"] == "False" for c in status.get("conditions", []))
    return "nodeRef" in status and not failing


def victims(group: Object, machines: list[Object], dialect: Dialect) -> list[Object]:
    """All of them, the first to go first."""
    policy = group["spec"].get("deletePolicy") or group["spec"].get("deletion", {}).get("order")
    openshift = dialect == MACHINE_API
    # Version v1beta1 stands for the releases before Cluster API put a mark above ill health.
    unhealthy_ranks_level = dialect.version == "v1beta1" and not openshift

    def rank(machine: Object) -> float:
        if is_deleting(machine):
            return 200
        if is_marked(machine) or (openshift and machine.get("status", {}).get("errorMessage")):
            return 100
        if not is_healthy(machine):
            return 100 if unhealthy_ranks_level else 50
        # This rounds to 1 at 375 days, which on OpenShift is level with a mark.
        oldness = 1 - math.exp(-max(age(machine), 0) / TEN_DAYS)
        if policy == "Oldest":
            return oldness * (100 if openshift else 50)
        return 49 * (1 - oldness) if policy == "Newest" else 20

    return sorted(machines, key=lambda machine: (-rank(machine), name_of(machine)))
