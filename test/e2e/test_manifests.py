"""Installs deploy/ and the chart on the real API server, and starts the binary as their Deployments would."""

import contextlib
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from harness import objects
from harness.api import wait_for
from harness.control_plane import ROOT, ControlPlane
from harness.daemon import BINARY, http_get
from harness.processes import Process, free_port
from harness.world import World
from standin import crds
from standin.hardware import Hardware
from standin.oci.pools import Pool
from standin.oci.server import Cloud
from standin.oci.sign_in import config_file

CHART = ROOT / "charts/plimsoll"
FIXTURES = Path(__file__).parent / "chart"
# values.yaml in a checkout of Cluster Autoscaler's chart. That chart then also plays the incumbent.
REAL_VALUES = os.environ.get("PLIMSOLL_UPSTREAM_VALUES")
DEFAULTS = Path(REAL_VALUES or FIXTURES / "defaults.yaml")
UPSTREAM_CHART = DEFAULTS.parent if REAL_VALUES else None
EDITS = yaml.safe_load((FIXTURES / "edits.yaml").read_text())
GROUPS = {"cloudProvider": "clusterapi", "autoDiscovery": {"clusterName": "test"}}
OWN = {"app.kubernetes.io/name": "plimsoll", "app.kubernetes.io/instance": "test"}


@pytest.fixture(scope="module")
def bare():
    """A control plane with none of our roles. It admits only restricted pods to kube-system."""
    with contextlib.closing(ControlPlane(scheduling=False)) as plane:
        for dialect in (crds.Dialect(), crds.MACHINE_API):
            crds.install(plane.api, dialect)
        for kind in ("ServiceMonitor", "PrometheusRule"):
            plane.api.create(crds.definition("monitoring.coreos.com/v1", kind))
        vertical = crds.definition("autoscaling.k8s.io/v1", "VerticalPodAutoscaler")
        vertical["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved"}
        plane.api.create(vertical)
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


def start_deployment(world, directory, environment=None, named="plimsoll"):
    (deployment,) = [
        each for each in world.api.list("apps/v1", "Deployment", "kube-system") if named in each["metadata"]["name"]
    ]
    spec = deployment["spec"]["template"]["spec"]
    world.api.request(
        "POST", "/api/v1/namespaces/kube-system/pods?dryRun=All", objects.pod("admitted", "kube-system", spec)
    )
    (container,) = spec["containers"]
    program = directory / Path(container["command"][0]).name
    program.symlink_to(BINARY)
    variables = world.plane.pod_environment(directory, world.plane.token_for(spec["serviceAccountName"]))
    variables |= {each["name"]: each["value"] for each in container.get("env", []) if "value" in each}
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
@pytest.mark.parametrize(
    "base",
    [
        "oci-principals",
        pytest.param("oci-config-file", marks=pytest.mark.slow),
        pytest.param("oci-node-pools", marks=pytest.mark.slow),
    ],
)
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


@pytest.mark.slow
def test_the_batch_roles_beside_a_base(bare):
    question = ["kubectl", "auth", "can-i", "--as=system:serviceaccount:kube-system:plimsoll", "-A"]

    def may(*action):
        return run(bare, *question, *action, check=False).stdout.strip() == "yes"

    with applied(bare, "clusterapi"):
        wait_for("the base's role", lambda: may("watch", "resourceslices.resource.k8s.io"))
        assert not may("watch", "podtemplates")
        with applied(bare, "batch"):
            wait_for("the batch roles", lambda: may("get", "statefulsets.apps", "--subresource=scale"))
            assert may("watch", "podtemplates")
            assert not may("create", "pods")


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


def test_the_whole_file_installs_and_the_role_and_probes_follow_the_flags(bare, tmp_path):
    with contextlib.closing(World(bare, signed_in=False)) as world:
        group = world.group("workers")
        target = world.deploy("dns")
        metadata = {"labels": {"plimsoll.io/proportional": ""}, "annotations": {"plimsoll.io/target": "deployment/dns"}}
        rule = {"linear": '{"nodesPerReplica": 10, "min": 3}'}
        world.create(objects.make("v1", "ConfigMap", "dns", world.namespace, metadata=metadata, data=rule))
        # The tests listen only on loopback, which a probe reaches only on the host's network.
        values = GROUPS | {"hostNetwork": True, "expanderPriorities": {"1": ["workers"]}}
        values["extraArgs"] = {"proportional-namespace_1": world.namespace, "namespace": "default"}
        values["customArgs"] = ["--address", f"127.0.0.1:{free_port()}", "--status_config_map_name", "state"]
        values["customArgs"] += ["--leader-elect-resource-name=turn", "--expander=priority"]
        (tmp_path / "edits.json").write_text(json.dumps(values))
        files = ["-f", DEFAULTS, "-f", tmp_path / "edits.json"]
        notes = run(bare, "helm", "install", "test", CHART, "-n", "kube-system", *files).stdout
        assert "The image is plimsoll:0.1.0, since v1.35.0 is a version of Cluster Autoscaler" in notes
        (budget,) = world.api.list("policy/v1", "PodDisruptionBudget", "kube-system")
        assert budget["spec"]["selector"] == {"matchLabels": OWN}

        (deployment,) = world.api.list("apps/v1", "Deployment", "kube-system")
        spec = deployment["spec"]["template"]["spec"]
        (container,) = spec["containers"]
        assert container["image"] == "plimsoll:0.1.0"
        variables = bare.pod_environment(tmp_path, bare.token_for(spec["serviceAccountName"]))
        daemon = Process([BINARY, *container["args"]], tmp_path / "log", variables)
        try:
            world.unschedulable_pod("app")
            world.wait_for_replicas(group, 1)
            world.wait_for_replicas(target, 3)
            wait_for("the status", lambda: world.api.get("/api/v1/namespaces/default/configmaps/state"))
            ports = {port["name"]: port["containerPort"] for port in container["ports"]}
            for probe in (container["livenessProbe"]["httpGet"], container["readinessProbe"]["httpGet"]):
                assert http_get(f"{probe['host']}:{ports[probe['port']]}", probe["path"]) == "OK"
            assert not re.search("forbidden|may not|does not exist", daemon.log())
        finally:
            daemon.terminate()
            print(daemon.log())
            run(bare, "helm", "uninstall", "test", "-n", "kube-system")


def test_the_migration_guide_runs_beside_the_incumbent_and_then_takes_over(bare, tmp_path):
    guide = (ROOT / "docs/migration.md").read_text().partition("## With Helm")[2].partition("\n## ")[0]
    try_it, take_over = re.findall(r"(?:^    .*\n)+", guide, re.MULTILINE)
    (tmp_path / "charts").symlink_to(CHART.parent)

    def shell(commands):
        variables = os.environ | {"KUBECONFIG": str(bare.admin_kubeconfig)}
        subprocess.run(["bash", "-ec", commands], cwd=tmp_path, env=variables, check=True)

    def start(name):
        (tmp_path / name).mkdir()
        return start_deployment(world, tmp_path / name, named=name)

    with contextlib.closing(World(bare, signed_in=False)) as world:
        small, large = world.group("small"), world.group("large", Hardware(cpus=8))
        # This namespace admits only restricted pods, and the groups of edits.yaml do not exist.
        values = EDITS | {"hostNetwork": False, "initContainers": [], "autoscalingGroups": []}
        values["autoDiscovery"] = {"namespace": world.namespace}
        (tmp_path / "incumbent.json").write_text(json.dumps(values))
        files = ["-f", DEFAULTS, "-f", tmp_path / "incumbent.json"]
        run(bare, "helm", "install", "cluster-autoscaler", UPSTREAM_CHART or CHART, "-n", "kube-system", *files)

        shell(try_it)
        world.unschedulable_pod("app")
        daemon = start("plimsoll-dry-run")
        # Only the incumbent's priority table would choose the large group.
        wait_for("a plan", lambda: daemon.metric("plimsoll_dry_run_nodes_to_add", world.group_id(large)) == 1)
        daemon.wait_for_log("this account may not update nodes")
        assert "cluster_autoscaler_" not in daemon.fetch("/metrics")
        assert "forbidden" not in daemon.log()
        assert world.replicas(large) == 0
        daemon.terminate()

        shell(take_over)
        daemon = start("cluster-autoscaler")
        world.wait_for_replicas(large, 1)
        assert world.replicas(small) == 0
        assert "cluster_autoscaler_" in daemon.fetch("/metrics")
        assert "forbidden" not in daemon.log()
        daemon.terminate()
        run(bare, "helm", "uninstall", "plimsoll", "-n", "kube-system")
