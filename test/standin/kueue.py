"""Plays Kueue's admission check for one suspended Job: asks for its room with a ProvisioningRequest, and acts on that.

Quota is always there, a retry does not wait, and the Job stands for its own Workload.
"""

import copy
from dataclasses import dataclass, field
from enum import Enum

from harness import batch
from harness.api import Object, name_of, wait_for
from harness.objects import make
from harness.world import World
from standin.crds import REQUEST
from standin.machines import reference_to

RETRIES = 3


class State(Enum):
    WAITING = "waiting"
    ADMITTED = "admitted"
    REJECTED = "rejected"
    FINISHED = "finished"


@dataclass
class Flavor:
    node_labels: dict[str, str] = field(default_factory=dict)
    tolerations: list[Object] = field(default_factory=list)


@dataclass
class Workload:
    world: World
    job: Object
    flavor: Flavor = field(default_factory=Flavor)
    class_name: str = batch.ATOMIC
    parameters: dict[str, str] = field(default_factory=dict)
    state: State = State.WAITING
    attempts: int = 0
    message: str = ""  # What the user is shown while it waits.
    request: Object = field(default_factory=dict)
    _template: Object = field(default_factory=dict)

    def run_until(self, state: State, showing: str = "") -> None:
        def reached() -> bool:
            self.world.check_on_helpers()
            self.reconcile()
            return self.state is state and showing in self.message

        wait_for(f"the workload to be {state.value} {showing}", reached)

    def reconcile(self) -> None:
        if self.state in (State.REJECTED, State.FINISHED):
            return
        if not self.request:
            self._ask()
        if "Complete" in batch.true_conditions(self.world, self.job):
            self._end(State.FINISHED)
            return
        conditions = batch.conditions(self.world, self.request)
        ranked = ("Failed", "CapacityRevoked", "BookingExpired", "Provisioned", "Accepted")
        first = next((name for name in ranked if conditions.get(name, {}).get("status") == "True"), None)
        waiting = self.state is State.WAITING
        if first == "Failed" or (first == "BookingExpired" and waiting):
            self._suspend()
            self._end(State.WAITING if self.attempts <= RETRIES else State.REJECTED)
        elif first == "CapacityRevoked":
            self._suspend()
            self._end(State.REJECTED)
        elif first == "Provisioned" and waiting:
            self._admit()
        elif first == "Accepted":
            self.message = conditions.get("Provisioned", {}).get("message", "")

    def _placement(self) -> Object:
        return {"nodeSelector": self.flavor.node_labels, "tolerations": self.flavor.tolerations}

    def _ask(self) -> None:
        self.attempts += 1
        name, namespace = f"job-{name_of(self.job)}-capacity-{self.attempts}", self.world.namespace
        template = copy.deepcopy(self.job["spec"]["template"])
        template["spec"] |= self._placement()
        for container in template["spec"]["containers"]:
            resources = container["resources"]
            resources["requests"] = resources.get("limits", {}) | resources.get("requests", {})
        metadata = {"labels": {"kueue.x-k8s.io/managed": "true"}, "ownerReferences": [reference_to(self.job)]}
        self._template = self.world.create(
            make("v1", "PodTemplate", f"ppt-{name}-main", namespace, metadata=metadata, template=template)
        )
        counts = {name_of(self._template): self.job["spec"]["parallelism"]}
        spec = batch.request_spec(counts, self.class_name, self.parameters)
        self.request = self.world.create(
            make(REQUEST.api_version, REQUEST.kind, name, namespace, metadata=metadata, spec=spec)
        )

    def _admit(self) -> None:
        metadata = {"annotations": batch.consuming(name_of(self.request), self.class_name)}
        template = {"metadata": metadata, "spec": self._placement()}
        self.world.api.patch(self.job, {"spec": {"suspend": False, "template": template}})
        self.state = State.ADMITTED

    def _suspend(self) -> None:
        self.world.api.patch(self.job, {"spec": {"suspend": True}})

    def _end(self, state: State) -> None:
        for item in (self.request, self._template):
            self.world.api.delete(item)
        self.request, self.state = {}, state
