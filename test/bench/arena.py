"""A fresh control plane, and the autoscalers that take turns on it."""

import contextlib
import json
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.samples import Size
from harness.api import Object, name_of
from harness.control_plane import ControlPlane
from harness.daemon import BINARY, Daemon
from harness.world import CAPACITY, PRICE, World
from standin import crds
from standin.hardware import GPU, Hardware

ETCD_FLAGS = ("--quota-backend-bytes=8000000000",)  # The largest clusters outgrow the default.
PEER_ALWAYS = ("--kube-client-qps=1000", "--kube-client-burst=1000", "--max-nodes-per-scaleup=10000")
PEER_FOR_REACTION = ("--scan-interval=1s",)
PEER_FOR_SCALE = (
    "--salvo-scale-up",
    "--fastpath-binpacking-enabled",
    "--parallel-scale-up",
    "--balance-similar-node-groups",
)


@dataclass(frozen=True)
class Contender:
    program: str = BINARY
    flags: tuple[str, ...] = ()

    @contextlib.contextmanager
    def running(self, world: World, *flags: str) -> Iterator[Daemon]:
        """The peer signs in as the administrator, since it needs more than our role."""
        config = world.kubeconfig if self.program == BINARY else world.plane.admin_kubeconfig
        arguments = ["--cloud-provider=clusterapi", f"--kubeconfig={config}", *self.flags, *flags]
        daemon = world.launch(*arguments, program=self.program, environment={"CAPI_GROUP": world.dialect.group})
        try:
            yield daemon
        finally:
            daemon.stop()
            world.daemons.remove(daemon)
            world.forget_autoscaler()


def peer_with(program: str | None, flags: tuple[str, ...]) -> Contender | None:
    return Contender(program, PEER_ALWAYS + flags) if program else None


@contextlib.contextmanager
def fresh_world(*, scheduling: bool = False) -> Iterator[World]:
    """Without a scheduler no machine arrives either. The API server logs what Plimsoll reads."""
    rule = {"level": "Metadata", "users": ["system:serviceaccount:kube-system:plimsoll"], "verbs": ["get", "list"]}
    policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": [rule]}
    with tempfile.NamedTemporaryFile("w") as file:
        Path(file.name).write_text(json.dumps(policy))
        flags = (f"--audit-policy-file={file.name}", "--audit-log-path=-")
        with contextlib.closing(ControlPlane(scheduling=scheduling, api_flags=flags, etcd_flags=ETCD_FLAGS)) as plane:
            crds.install(plane.api, crds.Dialect())
            plane.install_shipped_role()
            world = World(plane)
            if not scheduling:
                world.standin.close()
            try:
                yield world
            finally:
                for daemon in world.daemons:
                    daemon.stop()
                world.standin.close()


def priced_groups(world: World, prices: dict[Size, float], boot_seconds: float = 0.4) -> Callable[[], float]:
    """Makes an empty group for each size. Returns what reads the hourly bill."""
    by_name = {}
    for index, (size, price) in enumerate(prices.items()):
        hardware = Hardware(size.millicores // 1000, size.mib, gpus=size.gpus, reserved_millicores=0, reserved_mib=0)
        hardware.seconds_per_stage = boot_seconds / (4 if size.gpus else 3)
        hints = {PRICE: str(price), CAPACITY + "maxPods": "110"}
        world.group(f"g{index}", hardware, kind="MachineSet", bounds=(0, 600), annotations=hints)
        by_name[f"g{index}"] = price

    def bill() -> float:
        groups = world.management.list(world.dialect.api_version, "MachineSet")
        return float(sum(group["spec"]["replicas"] * by_name[name_of(group)] for group in groups))

    return bill


def requests_of(size: Size) -> Object:
    return {
        "cpu": f"{size.millicores}m",
        "memory": f"{size.mib}Mi",
        "extra": {GPU: str(size.gpus)} if size.gpus else None,
    }


def reads(world: World) -> list[str]:
    """The path of each get and list so far, other than those of the Lease."""
    lines = (world.plane.directory / "kube-apiserver.log").read_text().splitlines()
    paths = [json.loads(line)["requestURI"] for line in lines if line.startswith('{"kind":"Event"')]
    return [path for path in paths if "/leases/" not in path]
