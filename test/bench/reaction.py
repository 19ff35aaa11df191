"""How long from a pod being marked unschedulable until its group's replicas rise."""

import random
import time

from harness.api import collection
from harness.world import World
from standin.hardware import Hardware

PODS = 12


def measure(world: World) -> list[float]:
    """A full two-node cluster. Each pod needs a new node, and comes 0.5 to 5 s after the last one was served."""
    group = world.group("workers", Hardware(), kind="MachineSet", replicas=2, bounds=(0, 100))
    for node in world.wait_for_nodes("workers", 2):
        world.pod(f"on-{node}", cpu="3900m", nodeName=node)
    # No ordered machine arrives, and nothing but the autoscaler keeps the API server busy.
    world.standin.close()
    world.start()
    changes = world.api.watch(collection(group["apiVersion"], group["kind"], world.namespace))
    pauses = random.Random(1)
    times = []
    for served in range(PODS):
        pod = world.pod(f"pending-{served}", cpu="3")
        time.sleep(pauses.uniform(0.5, 5))
        began = time.monotonic()
        world.mark_unschedulable(pod)
        replicas = next(change["spec"]["replicas"] for change in changes if change["spec"]["replicas"] > 2 + served)
        times.append(time.monotonic() - began)
        if replicas != 3 + served:
            raise RuntimeError(f"one pod raised the replicas from {2 + served} to {replicas}")
    return times
