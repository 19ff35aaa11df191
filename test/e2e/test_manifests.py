"""Installs deploy/ and the chart on the real API server, and starts the binary as their Deployments would."""

import contextlib
import json
import subprocess
from pathlib import Path

import pytest
import yaml

from harness import objects
from harness.api import wait_for
from harness.control_plane import ROOT, ControlPlane
from harness.daemon import BINARY
from harness.world import World
from standin import crds
from standin.hardware import Hardware
from standin.oci.pools import Pool
from standin.oci.server import Cloud
from standin.oci.sign_in import config_file

CHART = ROOT / "charts/plimsoll"


@pytest.fixture(scope="module")
def bare():
    """A control plane with none of our roles. It admits only restricted pods to kube-system."""
    with contextlib.closing(ControlPlane(scheduling=False)) as plane:
        for dialect in (crds.Dialect(), crds.MACHINE_API):
            crds.install(plane.api, dialect)
        for kind in ("ServiceMonitor", "PrometheusRule"):
            plane.api.create(crds.definition("monitoring.coreos.com/v1", kind))
        plane.api.create(objects.make("v1", "Namespace", "openshift-machine-api"))
        restricted = {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
        plane.api.request("PATCH", "/api/v1/namespaces/kube-system", restricted)
        yield plane


def run(plane, *command, check=True):
    command = [*command, f"--kubeconfig={plane.admin_kubeconfig}"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0 or not check, result.stderr
    return result


@contextlib.contextmanager
def applied(plane, base, **options):
    run(plane, "kubectl", "apply", "-k", ROOT / "deploy" / base)
    try:
        with contextlib.closing(World(plane, signed_in=False, **options)) as world:
            yield world
    finally:
        run(plane, "kubectl", "delete", "-k", ROOT / "deploy" / base, "--ignore-not-found")


def start_deployment(world, directory, environment=None):
    (deployment,) = [
        each
        for each in world.api.list("apps/v1", "Deployment", "kube-system")
        if "plimsoll" in each["metadata"]["name"]
    ]
    spec = deployment["spec"]["template"]["spec"]
    world.api.request(
        "POST", "/api/v1/namespaces/kube-system/pods?dryRun=All", objects.pod("admitted", "kube-system", spec)
    )
    (container,) = spec["containers"]
    program = directory / Path(container["command"][0]).name
    program.symlink_to(BINARY)
    variables = world.plane.pod_environment(directory, world.plane.token_for(spec["serviceAccountName"]))
    variables |= {each["name"]: each["value"] for each in container.get("env", [])}
    daemon = world.launch(*container["args"], program=str(program), environment=variables | (environment or {}))
    daemon.fetch(container["livenessProbe"]["httpGet"]["path"])
    return daemon


def test_the_cluster_api_base(bare, tmp_path):
    with applied(bare, "clusterapi") as world:
        world.namespace = "default"
        group = world.group("workers", bounds=None)
        world.unschedulable_pod("app")
        daemon = start_deployment(world, tmp_path)
        world.wait_for_replicas(group, 1)
        assert "forbidden" not in daemon.log()


def test_the_openshift_base(bare, tmp_path):
    with applied(bare, "openshift", dialect=crds.MACHINE_API) as world:
        world.standin.frozen.add("workers")
        size = {"annotations": {"machine.openshift.io/vCPU": "4", "machine.openshift.io/memoryMb": "8192"}}
        spec = {"replicas": 0, "selector": {"matchLabels": {"group": "workers"}}}
        version = crds.MACHINE_API.api_version
        group = world.api.create(
            objects.make(version, "MachineSet", "workers", "openshift-machine-api", metadata=size, spec=spec)
        )
        world.unschedulable_pod("app")
        start_deployment(world, tmp_path)
        world.wait_for_replicas(group, 1)


@pytest.mark.skipif(Path("~/.oci/config").expanduser().exists(), reason="it would win over the test's config")
@pytest.mark.parametrize("base", ["oci-principals", "oci-config-file", "oci-node-pools"])
def test_the_oci_bases(bare, tmp_path, base):
    with applied(bare, base) as world, contextlib.closing(Cloud(bare, tmp_path)) as cloud:
        kind = "nodepool" if base == "oci-node-pools" else "instancepool"
        pool = cloud.add(Pool("replaceme", kind, "VM.Standard2.2", None, Hardware()))
        daemon = start_deployment(world, tmp_path, cloud.addresses() | (config_file(cloud) if "file" in base else {}))
        world.unschedulable_pod("app")
        wait_for("the pool to grow", lambda: pool.size == 1)
        assert "forbidden" not in daemon.log()


def test_the_proportional_base(bare, tmp_path):
    with applied(bare, "proportional") as world:
        dns = world.api.create(objects.workload("Deployment", "coredns", "kube-system", objects.pod_spec(), replicas=1))
        start_deployment(world, tmp_path)
        world.wait_for_replicas(dns, 2)


def helm(plane, directory, verb, values, check=True):
    (directory / "values.json").write_text(json.dumps(values))
    return run(plane, "helm", verb, "test", CHART, "-n", "kube-system", "-f", directory / "values.json", check=check)


def rendered(plane, directory, **values):
    return {
        item["kind"]: item for item in yaml.safe_load_all(helm(plane, directory, "template", values).stdout) if item
    }


def test_the_chart_installs_and_its_arguments_work(bare, tmp_path):
    with contextlib.closing(World(bare, signed_in=False)) as world:
        small, large = world.group("small"), world.group("large", Hardware(cpus=8), bounds=None)
        values = {
            "autoDiscovery": {"namespace": world.namespace},
            "autoscalingGroups": [{"name": world.group_id(large), "minSize": 0, "maxSize": 3}],
            "extraArgs": {"expander": "priority", "v": 4, "logtostderr": None, "max-nodes-total": 1000000},
            "expanderPriorities": {"10": ["small"], "50": ["large"]},
        }
        enabled = {name: {"enabled": True} for name in ("serviceMonitor", "prometheusRule", "dashboard")}
        helm(bare, tmp_path, "install", values | enabled)
        world.unschedulable_pod("app")
        daemon = start_deployment(world, tmp_path)
        world.wait_for_replicas(large, 1)
        assert world.replicas(small) == 0
        assert "forbidden" not in daemon.log()
        (alerts,) = world.api.list("monitoring.coreos.com/v1", "PrometheusRule", "kube-system")
        assert alerts["spec"] == yaml.safe_load((CHART / "files/alerts.yaml").read_text())
        assert world.api.list("monitoring.coreos.com/v1", "ServiceMonitor", "kube-system")
        assert world.api.list("policy/v1", "PodDisruptionBudget", "kube-system")
        daemon.terminate()
        run(bare, "helm", "uninstall", "test", "-n", "kube-system")


@pytest.mark.parametrize(
    ("mode", "flags"),
    [
        ("incluster-kubeconfig", ["cloud-config"]),
        ("kubeconfig-incluster", ["clusterapi-cloud-config-authoritative", "kubeconfig"]),
        ("kubeconfig-kubeconfig", ["kubeconfig", "cloud-config"]),
        ("single-kubeconfig", ["kubeconfig"]),
    ],
)
def test_the_charts_cluster_api_modes(bare, tmp_path, mode, flags):
    found = rendered(
        bare, tmp_path, clusterAPIMode=mode, clusterAPIKubeconfigSecret="s", autoDiscovery={"clusterName": "a"}
    )
    (container,) = found["Deployment"]["spec"]["template"]["spec"]["containers"]
    assert [flag[2:].partition("=")[0] for flag in container["args"] if "config" in flag] == flags
    assert [mount["mountPath"] for mount in container["volumeMounts"]] == ["/etc/kubernetes"]


def machine_api_rules(rules):
    return [rule for rule in rules if rule["apiGroups"] == ["machine.openshift.io"]]


def test_the_chart_grants_what_the_bases_do_and_checks_its_values(bare, tmp_path):
    found = rendered(bare, tmp_path)
    assert "Deployment" not in found
    shipped = [
        item
        for base in ("base", "clusterapi")
        for item in yaml.safe_load_all((ROOT / "deploy" / base / "rbac.yaml").read_text())
    ]
    for kind in ("Role", "ClusterRole"):
        assert found[kind]["rules"] == [rule for item in shipped if item["kind"] == kind for rule in item["rules"]]
    role = next(yaml.safe_load_all((ROOT / "deploy/openshift/rbac.yaml").read_text()))
    granted = rendered(bare, tmp_path, cloudProvider="openshift")["ClusterRole"]["rules"]
    assert machine_api_rules(granted) == machine_api_rules(role["rules"]) != []
    assert "cloudProvider" in helm(bare, tmp_path, "template", {"cloudProvider": "aws"}, check=False).stderr
