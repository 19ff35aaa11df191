"""The image's root, the Debian package and a fresh clone each do the main job, away from the checkout."""

import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.api import wait_for
from harness.control_plane import ROOT
from harness.daemon import BINARY
from standin.hardware import Hardware
from standin.oci.pools import Pool
from standin.oci.server import Cloud
from standin.oci.sign_in import config_file

pytestmark = pytest.mark.slow
ACCOUNT = "var/run/secrets/kubernetes.io/serviceaccount"


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def grows_a_group(world, program):
    group = world.group("workers")
    world.launch(f"--kubeconfig={world.kubeconfig}", program=str(program))
    world.pod("app")
    world.wait_until_running("app")
    assert world.replicas(group) == 1


@pytest.mark.skipif(os.geteuid() != 0, reason="chroot needs root")
def test_the_images_root_serves_a_user_who_is_not_root_and_cannot_write(world, plane, tmp_path):
    root = tmp_path / "root"
    output(ROOT / "hack/runtime-root", BINARY, root)
    dockerfile = (ROOT / "Dockerfile").read_text()
    environment = dict(pair.split("=") for pair in re.findall(r"^ENV (.*)", dockerfile, re.M)[0].split())
    enter = [shutil.which("chroot"), "--userspec=" + re.findall(r"^USER (.*)", dockerfile, re.M)[0], str(root)]
    for program in ("/cluster-autoscaler", "./cluster-autoscaler", "cluster-autoscaler", "/usr/bin/cluster-autoscaler"):
        assert "--scale-down-enabled" in output(*enter, program, "--help", env=environment)
    assert "--poll-period-seconds" in output(*enter, "/cluster-proportional-autoscaler", "--help", env=environment)
    assert "BEGIN CERTIFICATE" in (root / "etc/ssl/certs/ca-certificates.crt").read_text()
    assert not output("find", root, "-not", "-type", "l", "-perm", "/022")
    # Nine in the morning in Berlin is inside the window, and seven in UTC would not be.
    window = ["--no-scale-down=08:00-18:00 Europe/Berlin", "--at=2030-07-01T07:00:00Z"]
    shutil.copytree(ROOT / "examples/shop", root / "shop")
    answer = output(*enter, "plimsoll", "plan", "-f", "/shop", *window, env=environment)
    assert "does not shrink until 2030-07-01T16:00:00Z" in answer
    assert not output("find", root / "usr/share/zoneinfo", "-xtype", "l")

    with contextlib.closing(Cloud(plane, tmp_path)) as cloud:
        pool = cloud.add(Pool("pool", "instancepool", "VM.Standard2.2", None, Hardware()))
        for folder in (ACCOUNT, "root/.oci"):
            (root / folder).mkdir(parents=True)
        shutil.copyfile(
            config_file(cloud, "key_file=/root/.oci/user.pem")["OCI_CONFIG_FILE"], root / "root/.oci/config"
        )
        shutil.copyfile(tmp_path / "user.pem", root / "root/.oci/user.pem")
        variables = plane.pod_environment(root / ACCOUNT) | cloud.addresses()
        del variables["PLIMSOLL_SERVICE_ACCOUNT_DIR"]
        flags = ["/cluster-autoscaler", "--cloud-provider=oci", f"--nodes=0:3:{pool.ocid}"]
        daemon = world.launch(*enter[1:], *flags, program=enter[0], environment=variables)
        world.pod("app")
        wait_for("the pool to grow", lambda: daemon.require_running() or pool.size == 1)
        assert re.search(r"Uid:\s+65532", Path(f"/proc/{daemon.pid}/status").read_text())


def test_the_debian_package(world, tmp_path):
    output("cpack", "--config", Path(BINARY).parent / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("*.deb")
    assert {"libcurl4", "tzdata"} <= set(re.split(r"[\s,]+", output("dpkg-deb", "--field", package, "Depends")))
    output("dpkg-deb", "-x", package, tmp_path / "unpacked")
    assert "kubectl plimsoll plan" in output(tmp_path / "unpacked/usr/bin/kubectl-plimsoll")
    assert output(tmp_path / "unpacked/usr/bin/kubectl_complete-plimsoll", "pl").startswith("plan\t")
    grows_a_group(world, tmp_path / "unpacked/usr/bin/cluster-autoscaler")


def test_a_fresh_clone_builds_and_installs(world, tmp_path):
    output("git", "clone", "-q", f"file://{ROOT}", tmp_path / "clone")
    output(tmp_path / "clone/hack/build")
    output("cmake", "--install", tmp_path / "clone/build", "--prefix", tmp_path / "installed")
    shutil.rmtree(tmp_path / "clone")
    grows_a_group(world, tmp_path / "installed/bin/plimsoll")
