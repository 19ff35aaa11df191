"""Shows Plimsoll growing empty amd64, arm64 and Windows groups, and shrinking them back to zero."""

import argparse
import contextlib
import os
import signal
import sys
import threading
import time

from harness.api import Object, name_of
from harness.control_plane import ControlPlane
from harness.daemon import Daemon
from harness.objects import ARCH, OS
from harness.world import SHRINK_QUICKLY, World
from standin import crds
from standin.hardware import Hardware

PLATFORMS = {"amd64": ("amd64", "linux"), "arm64": ("arm64", "linux"), "windows": ("amd64", "windows")}
PODS = 4


def say(text: str) -> None:
    print(f"\n==> {text}", flush=True)


def echo_decisions(daemon: Daemon) -> None:
    with daemon.log_file.open() as log:
        while daemon.running():
            line = log.readline()
            if "scale-" in line:
                print(f"    plimsoll: {line.partition('] ')[2]}", end="", flush=True)
            elif not line:
                time.sleep(0.02)


def show_sizes(world: World, groups: list[Object]) -> None:
    print("    groups: " + ", ".join(f"{name_of(group)} has {world.replicas(group)}" for group in groups), flush=True)


def play(world: World, *, shrink: bool) -> None:
    say("Creating three empty MachineDeployments. Only their templates say what they are.")
    groups = [
        world.group(name, Hardware(arch=arch, os=system, seconds_per_stage=0.3))
        for name, (arch, system) in PLATFORMS.items()
    ]
    show_sizes(world, groups)
    daemon = world.start(*SHRINK_QUICKLY, "--scale-down-unneeded-time=3s")
    threading.Thread(target=echo_decisions, args=(daemon,), daemon=True).start()

    workloads = []
    for name, (arch, system) in PLATFORMS.items():
        say(f"Deploying {PODS} pods of 1.5 CPUs that need {system}/{arch}.")
        workloads.append(world.deploy(f"{name}-app", PODS, cpu="1500m", nodeSelector={ARCH: arch, OS: system}))
        nodes = world.wait_until_running(f"{name}-app", PODS)
        print(f"    all {PODS} are running, on {' and '.join(sorted(set(nodes)))}", flush=True)

    say("Creating a pod that no group can serve.")
    misfit = world.pod("misfit", cpu="6", nodeSelector={ARCH: "arm64"})
    world.wait_for_event(misfit, "NotTriggerScaleUp")
    world.api.delete(misfit)
    say(f"Every pod is running: {PODS * len(workloads)} pods on {len(world.nodes())} nodes.")
    show_sizes(world, groups)
    if not shrink:
        return

    say("Scaling the workloads to one pod each, and then to none.")
    for replicas in (1, 0):
        for workload in workloads:
            world.scale(workload, replicas)
        world.wait_for_nodes("", replicas * len(workloads))
        show_sizes(world, groups)


def run(*, keep: bool, report_ready: int | None) -> None:
    say("Starting etcd, kube-apiserver, kube-scheduler and kube-controller-manager. Only the machines are stand-ins.")
    with contextlib.closing(ControlPlane()) as plane:
        crds.install(plane.api, crds.Dialect())
        plane.install_shipped_role()
        with contextlib.closing(World(plane)) as world:
            play(world, shrink=not keep)
            if report_ready is not None:
                page = world.serve_page(f"--kubeconfig={plane.admin_kubeconfig}")
                say(f"It is all still running. The page is at {page}")
                print(f"    export KUBECONFIG={plane.admin_kubeconfig}")
                print(f"    kubectl -n {world.namespace} get machinedeployments,nodes,pods")
                print(f"    tail -f {world.daemons[0].log_file}")
                print(f"    kill {os.getpid()}    # stops it and cleans up", flush=True)
                detach(report_ready)
    say("Cleaned up.")


def detach(report_ready: int) -> None:
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    os.write(report_ready, b"ready")
    while True:
        signal.pause()


def main() -> int:
    parser = argparse.ArgumentParser(prog="hack/demo", description=__doc__)
    parser.add_argument(
        "--keep", action="store_true", help="once every pod runs, leave it all up and print the kubeconfig"
    )
    keep = parser.parse_args().keep
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    report_ready = None
    if keep:
        # The stand-in is a thread, so a process must stay behind to run it.
        hear_ready, report_ready = os.pipe()
        if os.fork():
            os.close(report_ready)
            return 0 if os.read(hear_ready, 5) else 1
    try:
        run(keep=keep, report_ready=report_ready)
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
