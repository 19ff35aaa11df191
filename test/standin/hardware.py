"""What a group's machines really are and how they behave, which its template and annotations only claim."""

from dataclasses import dataclass, field
from enum import Enum

from harness.api import Object
from harness.objects import ARCH, OS
from standin.driver import Devices

GPU = "nvidia.com/gpu"
DISK_DRIVER = "disk.example.com"
DRIVER_ZONE = "topology.disk.example.com/zone"


class Fate(Enum):
    BOOTS = "boots"
    NO_INSTANCE = "never gets an instance"
    COMPLAINS = "shows an error message and keeps provisioning"
    FAILS = "fails for good"
    NEVER_JOINS = "gets an instance that never joins"
    NEVER_READY = "joins and stays NotReady"
    NO_GPUS = "becomes Ready and never offers its GPUs"
    NEVER_AVAILABLE = "becomes Ready and reports no pressure conditions, which stalls a rollout"

    def failure(self) -> Object:
        """What a provider on Cluster API's old contract reports. A newer one only stays unready."""
        if self is Fate.FAILS:
            return {"failureReason": "CreateError", "failureMessage": "out of capacity"}
        return {"failureMessage": "the cloud is slow; retrying"} if self is Fate.COMPLAINS else {}


@dataclass
class Hardware:
    cpus: int = 4
    memory_mib: int = 8192
    arch: str = "amd64"
    os: str = "linux"
    gpus: int = 0
    gpu_resource: str = GPU  # The name under which its device plugin offers them.
    devices: list[Devices] = field(default_factory=list)  # Those that a DRA driver publishes.
    reserved_millicores: int = 100
    reserved_mib: int = 256
    labels: dict[str, str] = field(default_factory=dict)
    taints: list[Object] = field(default_factory=list)
    has_disk_driver: bool = False
    attach_limit: int | None = None
    joins_uninitialized: bool = True  # Whether its bootstrap provider adds Cluster API's start-up taint.
    # Tests change these while machines boot.
    fate: Fate = Fate.BOOTS
    seconds_per_stage: float = 0.1
    most_slices: int | None = None  # Its drivers get no further than this.

    def capacity(self, *, with_gpus: bool) -> Object:
        resources = {"cpu": str(self.cpus), "memory": f"{self.memory_mib}Mi", "pods": "110"}
        return resources | ({self.gpu_resource: str(self.gpus)} if with_gpus and self.gpus else {})

    def allocatable(self, *, with_gpus: bool) -> Object:
        return self.capacity(with_gpus=with_gpus) | {
            "cpu": f"{self.cpus * 1000 - self.reserved_millicores}m",
            "memory": f"{self.memory_mib - self.reserved_mib}Mi",
        }

    def node_labels(self) -> dict[str, str]:
        return {ARCH: self.arch, OS: self.os} | self.labels

    def template_status(self) -> Object:
        return {
            "capacity": self.capacity(with_gpus=True),
            "nodeInfo": {"architecture": self.arch, "operatingSystem": self.os},
        }
