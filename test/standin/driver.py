"""What a DRA driver publishes of a node's devices."""

from dataclasses import dataclass, field

from harness.api import Object, name_of
from harness.objects import make

RESOURCE_API = "resource.k8s.io/v1"
GPU_DRIVER = "gpu.example.com"


@dataclass
class Devices:
    """One pool of alike devices."""

    count: int
    memory: str = "16Gi"
    driver: str = GPU_DRIVER
    attributes: Object = field(default_factory=lambda: {"type": {"string": "gpu"}})
    slices: int = 1  # They are published one by one, so the pool is incomplete until the last.

    def slices_for(self, node: Object) -> list[Object]:
        name = name_of(node)
        devices = [
            {
                "name": f"gpu-{index}",
                "attributes": self.attributes | {"index": {"int": index}, "uuid": {"string": f"{name}-{index}"}},
                "capacity": {"memory": {"value": self.memory}},
            }
            for index in range(self.count)
        ]
        owner = {"apiVersion": "v1", "kind": "Node", "name": name, "uid": node["metadata"]["uid"], "controller": True}
        pool = {"name": name, "generation": 1, "resourceSliceCount": self.slices}
        return [
            make(
                RESOURCE_API,
                "ResourceSlice",
                f"{name}-{self.driver}-{part}",
                metadata={"ownerReferences": [owner]},
                spec={"driver": self.driver, "nodeName": name, "pool": pool, "devices": devices[part :: self.slices]},
            )
            for part in range(self.slices)
        ]
