"""What the chart makes of Cluster Autoscaler's values. test_manifests.py installs it."""

import itertools
import json
import re
import subprocess

import pytest
import yaml
from test_manifests import CHART, DEFAULTS, EDITS, FIXTURES, GROUPS, OWN, REAL_VALUES, UPSTREAM_CHART

from harness.api import name_of
from harness.control_plane import ROOT

POD = "Deployment.spec.template.spec"
CONTAINER = f"{POD}.containers.0"

needs_upstream = pytest.mark.skipif(not REAL_VALUES, reason="PLIMSOLL_UPSTREAM_VALUES is not set")


def template(values, *files, chart=CHART):
    command = ["helm", "template", "test", chart, "-n", "kube-system", *(f"--values={each}" for each in (*files, "-"))]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True, check=False)


def manifests(values, *files, chart=CHART):
    result = template(values, *files, chart=chart)
    assert result.returncode == 0, result.stderr
    assert result.stderr == "" or chart != CHART
    return [item for item in yaml.safe_load_all(result.stdout) if item]


def render(values, *files, chart=CHART):
    return {item["kind"]: item for item in manifests(values, *files, chart=chart)}


def refusal(values, *files):
    result = template(values, *files)
    assert result.returncode != 0
    return result.stderr


def at(tree, path):
    for step in path.split("."):
        tree = tree[int(step)] if isinstance(tree, list) else tree.get(step)
    return tree


def leaves(tree, prefix=""):
    found = {}
    for key, value in tree.items():
        found |= leaves(value, f"{prefix}{key}.") if isinstance(value, dict) and value else {prefix + key: value}
    return found


def holds(whole, part):
    """Whether the part is in the whole, where maps and lists may have more."""
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(holds(whole.get(key), value) for key, value in part.items())
    if isinstance(part, list):
        return isinstance(whole, list) and all(any(holds(each, wanted) for each in whole) for wanted in part)
    return whole == part


# Where each key of edits.yaml must show unchanged.
COPIED = {
    "image.pullPolicy": f"{CONTAINER}.imagePullPolicy",
    "priorityConfigMapAnnotations": "ConfigMap.metadata.annotations",
    "deployment.selector": "Deployment.spec.selector.matchLabels",
    "deployment.annotations": "Deployment.metadata.annotations",
    "replicaCount": "Deployment.spec.replicas",
    "revisionHistoryLimit": "Deployment.spec.revisionHistoryLimit",
    "updateStrategy": "Deployment.spec.strategy",
    "podLabels": "Deployment.spec.template.metadata.labels",
    "podAnnotations": "Deployment.spec.template.metadata.annotations",
    **{key: f"{POD}.{key}" for key in ("nodeSelector", "affinity", "tolerations", "topologySpreadConstraints")},
    **{key: f"{POD}.{key}" for key in ("priorityClassName", "securityContext", "initContainers")},
    **{key: f"{POD}.{key}" for key in ("hostNetwork", "dnsPolicy", "dnsConfig")},
    "resources": f"{CONTAINER}.resources",
    "containerSecurityContext": f"{CONTAINER}.securityContext",
    "extraVolumes": f"{POD}.volumes",
    "extraVolumeMounts": f"{CONTAINER}.volumeMounts",
    "fullnameOverride": "Deployment.metadata.name",
    "additionalLabels": "Deployment.spec.template.metadata.labels",
    "rbac.additionalRules": "ClusterRole.rules",
    "rbac.serviceAccount.name": f"{POD}.serviceAccountName",
    "rbac.serviceAccount.automountServiceAccountToken": "ServiceAccount.automountServiceAccountToken",
    "podDisruptionBudget.selector": "PodDisruptionBudget.spec.selector.matchLabels",
    "podDisruptionBudget.annotations": "PodDisruptionBudget.metadata.annotations",
    "vpa.updateMode": "VerticalPodAutoscaler.spec.updatePolicy.updateMode",
    "vpa.recommender": "VerticalPodAutoscaler.spec.recommenders.0.name",
    "vpa.containerPolicy": "VerticalPodAutoscaler.spec.resourcePolicy.containerPolicies.0",
    **{f"service.{key}": f"Service.spec.{key}" for key in ("type", "selector", "clusterIP", "externalIPs")},
    **{f"service.{key}": f"Service.spec.{key}" for key in ("loadBalancerIP", "loadBalancerSourceRanges")},
    **{f"service.{key}": f"Service.metadata.{key}" for key in ("labels", "annotations")},
    "service.servicePort": "Service.spec.ports.0.port",
    "service.portName": "Service.spec.ports.0.name",
    **{f"serviceMonitor.{key}": f"ServiceMonitor.metadata.{key}" for key in ("namespace", "annotations")},
    **{
        f"serviceMonitor.{key}": f"ServiceMonitor.spec.endpoints.0.{key}" for key in ("interval", "path", "relabelings")
    },
    "serviceMonitor.selector": "ServiceMonitor.metadata.labels",
    "prometheusRule.namespace": "PrometheusRule.metadata.namespace",
    "prometheusRule.additionalLabels": "PrometheusRule.metadata.labels",
    "prometheusRule.interval": "PrometheusRule.spec.groups.0.interval",
}

# What the other keys must turn into.
ALERT = {
    "expr": 'absent(up{job="cluster-autoscaler", namespace="kube-system"})',
    "annotations": {"summary": "{{ $labels.job }} is down"},
}
DERIVED = {
    "image.repository image.tag": (f"{CONTAINER}.image", "images.example/scaler:7"),
    "image.pullSecrets": (f"{POD}.imagePullSecrets", [{"name": "pull"}]),
    "cloudProvider": ("words", ["--cloud-provider=clusterapi"]),
    "autoDiscovery.clusterName autoDiscovery.namespace autoDiscovery.labels": (
        "words",
        ["--node-group-auto-discovery=clusterapi:clusterName=test,namespace=fleet,team=a"],
    ),
    "autoscalingGroups": ("words", ["--nodes=0:3:MachineDeployment/fleet/big"]),
    "extraArgs customArgs": ("words", ["--v=4", "--expander=priority", "--scan-interval=20s"]),
    "expanderPriorities": ("priorities", {10: ["small"], 50: ["large"]}),
    "extraEnv": (f"{CONTAINER}.env", [{"name": "PLAIN", "value": "text"}, {"name": "POD_NAMESPACE"}]),
    "extraEnvSecrets": (
        f"{CONTAINER}.env",
        [{"name": "SECRET", "valueFrom": {"secretKeyRef": {"name": "cluster-autoscaler", "key": "a"}}}],
    ),
    "extraEnvConfigMaps": (
        f"{CONTAINER}.env",
        [{"name": "SETTING", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "b"}}}],
    ),
    "envFromSecret": (f"{CONTAINER}.envFrom", [{"secretRef": {"name": "secrets"}}]),
    "envFromConfigMap": (f"{CONTAINER}.envFrom", [{"configMapRef": {"name": "settings"}}]),
    "extraVolumeSecrets": (
        f"{POD}.volumes",
        [{"name": "kubeconfig", "secret": {"items": [{"key": "a", "path": "b"}]}}],
    ),
    "clusterAPIKubeconfigSecret": (
        f"{POD}.volumes",
        [{"name": "cluster-api-kubeconfig", "secret": {"secretName": "workload"}}],
    ),
    "kubeTargetVersionOverride": ("PodDisruptionBudget.apiVersion", "policy/v1"),
    "extraObjects": ("Secret", {"metadata": {"name": "cluster-autoscaler"}, "stringData": {"a": "test"}}),
    "rbac.annotations": ("RoleBinding.metadata.annotations", {"release": "test"}),
    "rbac.serviceAccount.annotations": ("ServiceAccount.metadata.annotations", {"release": "test"}),
    "vpa.enabled": ("VerticalPodAutoscaler.spec.targetRef.name", "cluster-autoscaler"),
    "serviceMonitor.enabled": ("ServiceMonitor.spec.endpoints.0.port", "metrics"),
    "serviceMonitor.metricRelabelings": ("ServiceMonitor.spec.endpoints.0.metricRelabelings.0.replacement", "test"),
    "prometheusRule.enabled prometheusRule.rules": ("PrometheusRule.spec.groups", [{"rules": [ALERT]}]),
}

# Those that edits.yaml cannot hold as well, and that test_the_switches_and_the_paths sets.
SWITCHES = """clusterAPIMode clusterAPIConfigMapsNamespace clusterAPICloudConfigPath clusterAPIWorkloadKubeconfigPath
    nameOverride rbac.create rbac.clusterScoped rbac.serviceAccount.create service.create
    podDisruptionBudget.maxUnavailable"""


@pytest.mark.parametrize("chart", [CHART, pytest.param(UPSTREAM_CHART, marks=needs_upstream)], ids=["ours", "theirs"])
def test_each_key_has_upstreams_effect(chart):
    found = render(EDITS, DEFAULTS, chart=chart)
    container = at(found, CONTAINER)
    found["words"] = container["command"] + container.get("args", [])
    found["priorities"] = yaml.safe_load(found["ConfigMap"]["data"]["priorities"])
    wanted = {key: (path, at(EDITS, key)) for key, path in COPIED.items()} | DERIVED
    assert {key: at(found, path) for key, (path, part) in wanted.items() if not holds(at(found, path), part)} == {}


def test_the_switches_and_the_paths():
    values = GROUPS | {"nameOverride": "scaler", "clusterAPIMode": "kubeconfig-incluster"}
    values |= {"clusterAPIConfigMapsNamespace": "state", "clusterAPIWorkloadKubeconfigPath": "/w/value"}
    values |= {"rbac": {"clusterScoped": False, "serviceAccount": {"create": False}}, "service": {"create": False}}
    found = render(values | {"podDisruptionBudget": {"maxUnavailable": "50%"}}, DEFAULTS)
    assert sorted(found) == ["Deployment", "PodDisruptionBudget", "Role", "RoleBinding"]
    assert {(name_of(item), item["metadata"]["namespace"]) for item in found.values()} == {
        ("test-scaler", "kube-system")
    }
    assert holds(at(found, f"{CONTAINER}.args"), ["--namespace=state", "--kubeconfig=/w/value"])
    assert at(found, f"{POD}.serviceAccountName") == "default"
    assert found["PodDisruptionBudget"]["spec"]["maxUnavailable"] == "50%"

    values = GROUPS | {"clusterAPIMode": "incluster-kubeconfig", "clusterAPICloudConfigPath": "/m/value"}
    found = render(values | {"rbac": {"create": False}, "podDisruptionBudget": None})
    assert sorted(found) == ["Deployment", "Service", "ServiceAccount"]
    assert "--cloud-config=/m/value" in at(found, f"{CONTAINER}.args")


def test_every_other_key_is_refused_by_name_with_a_way_out():
    working = [*COPIED, *" ".join(DERIVED).split(), *SWITCHES.split()]
    others = {
        key: default
        for key, default in leaves(yaml.safe_load(DEFAULTS.read_text())).items()
        if not any(f"{key}.".startswith(f"{known}.") for known in working)
    }
    values = {}
    for key, default in others.items():
        *parents, last = key.split(".")
        changed = {bool: True, str: "s3cret", list: ["s3cret"]}[type(default)]
        (values.setdefault(parents[0], {}) if parents else values)[last] = changed
    message = refusal(values)
    assert "awsSecretAccessKey" in others
    assert [key for key in others if not re.search(rf"{key.replace('.', '[./]')}\b.*removed", message)] == []
    assert "s3cret" not in message


def test_a_misspelt_key_is_refused_in_every_section():
    sections = "image autoDiscovery rbac deployment updateStrategy resources podDisruptionBudget vpa service"
    sections += " serviceMonitor prometheusRule dashboard"
    values = {section: {f"typo-{section}": 1} for section in sections.split()} | {"typo-top": 1}
    values["rbac"]["serviceAccount"] = {"typo-account": 1}
    values["extraEnvConfigMaps"] = {"A": {"key": "a", "typo-variable": 1}}
    values["autoscalingGroups"] = [{"name": "a", "minSize": 0, "maxSize": 1, "typo-group": 1}]
    named = re.findall(r"typo-(\w+)", refusal(values))
    assert sorted(named) == sorted([*sections.split(), "top", "account", "variable", "group"])


@needs_upstream
def test_the_fixture_has_the_real_files_keys_and_defaults():
    real, ours = (leaves(yaml.safe_load(path.read_text())) for path in (DEFAULTS, FIXTURES / "defaults.yaml"))
    assert real.pop("image.repository").partition("/")[2] == ours.pop("image.repository").partition("/")[2]
    assert real == ours


def test_the_untouched_file_gives_no_deployment_as_upstream():
    kinds = {"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Service", "ServiceAccount"}
    assert set(render({}, DEFAULTS)) == kinds


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"cloudProvider": "aws"}, 'cloudProvider is "aws".*set it to clusterapi'),
        ({"kubeTargetVersionOverride": "1.20.4"}, "kubeTargetVersionOverride.*1.21 or later"),
        ({"extraArgs": {"address": ":0"}}, '--address is ":0", which gives the probes no port'),
        ({"extraArgs": {"address": "127.0.0.1:9000"}}, "probes cannot reach; write :9000"),
        ({"extraArgs": {"proportional-namespace": "a,b"}}, '"a,b".*repeat the flag'),
        ({"service": {"selector": {"app.kubernetes.io/name": "old"}}}, "service.selector has .*=old.*remove"),
        ({"dryRun": True, "customArgs": ["--dry_run=false"]}, "dryRun is true.*remove one"),
        ({"cloudProvider": "externalgrpc"}, "set either externalGrpc.address or extraArgs.cloud-config"),
        ({"externalGrpc": {"address": "a:1"}}, 'cloudProvider is "clusterapi"; set it to externalgrpc'),
        ({"cloudProvider": "externalgrpc", "externalGrpc": {"sidecar": {"name": "a"}}}, "sidecar.*image"),
    ],
)
def test_values_that_could_not_work_are_refused(values, message):
    assert re.search(message, refusal(GROUPS | values, DEFAULTS))


@pytest.mark.parametrize(
    ("files", "values", "path", "wanted"),
    [
        ([DEFAULTS], {"image": {"repository": "mine"}}, f"{CONTAINER}.image", "mine:0.1.0"),
        ([], {"image": {"repository": "mine", "tag": "v1.35.0"}}, f"{CONTAINER}.image", "mine:v1.35.0"),
        ([], {"extraArgs": {"address": "[::]:9000"}}, f"{CONTAINER}.ports.0.containerPort", 9000),
        (
            [],
            {"extraEnv": {"PORT": 9001}, "extraArgs": {"address": ":1"}, "customArgs": ["--address=:$(PORT)"]},
            f"{CONTAINER}.ports.0.containerPort",
            9001,
        ),
        (
            [],
            {"resources": {"requests": {"memory": "0.6G"}, "limits": {"cpu": "20m"}}},
            f"{CONTAINER}.resources",
            {"requests": {"memory": "0.6G", "cpu": "20m"}, "limits": {"cpu": "20m"}},
        ),
        (
            [],
            {"initContainers": [{"name": "maybe-root", "image": "a"}]},
            f"{POD}.securityContext",
            {"seccompProfile": {"type": "RuntimeDefault"}},
        ),
        (
            [DEFAULTS],
            {"podDisruptionBudget": {"minAvailable": 0, "unhealthyPodEvictionPolicy": "AlwaysAllow"}},
            "PodDisruptionBudget.spec",
            {"minAvailable": 0, "unhealthyPodEvictionPolicy": "AlwaysAllow", "selector": {"matchLabels": OWN}},
        ),
        (
            [],
            {"prometheusRule": {"enabled": True, "rules": [{"expr": "up", "labels": {"a": "{{ $labels.job }}"}}]}},
            "PrometheusRule.spec.groups.-1.rules.0.labels.a",
            "{{ $labels.job }}",
        ),
        (
            [],
            {"deployment": {"selector": OWN | {"app.kubernetes.io/name": "old"}}},
            "Service.spec.selector",
            OWN | {"app.kubernetes.io/name": "old"},
        ),
    ],
)
def test_a_value_reaches_all_that_depends_on_it(files, values, path, wanted):
    assert at(render(GROUPS | values, *files), path) == wanted


def rights(rules):
    return {
        (group, resource, verb)
        for rule in rules
        for group, resource, verb in itertools.product(rule["apiGroups"], rule["resources"], rule["verbs"])
    }


def rights_added_by(values):
    plain, changed = (render(each)["ClusterRole"]["rules"] for each in ({"dryRun": "dryRun" in values}, values))
    return rights(changed) - rights(plain)


def shipped_rights(folder, *features):
    items = yaml.safe_load_all((ROOT / "deploy" / folder / "rbac.yaml").read_text())
    names = {f"plimsoll-{feature}" for feature in features}
    return rights(rule for item in items if name_of(item) in names for rule in item.get("rules", []))


@pytest.mark.parametrize(
    ("values", "features"),
    [
        ({"extraArgs": {"enable-provisioning-requests": True}}, "requests"),
        ({"extraArgs": {"capacity-buffer-pod-injection-enabled": None}}, "buffers"),
        ({"customArgs": ["--capacity_buffer_controller_enabled=1"]}, "buffers buffer-controller"),
        ({"extraEnv": {"ON": True}, "customArgs": ["--capacity-quotas-enabled=$(ON)"]}, "quotas"),
        ({"rbac": {"podGroups": True}}, "pod-groups"),
        ({"extraArgs": {"enable-provisioning-requests": False, "capacity-buffer-pod-dry-run-enabled": True}}, ""),
        ({"extraArgs": {"capacity-quotas-enabled": True}, "customArgs": ["--capacity-quotas-enabled=False"]}, ""),
    ],
)
def test_a_batch_feature_has_its_permissions_only_when_it_is_on(values, features):
    assert rights_added_by(values) == shipped_rights("batch", *features.split()) - shipped_rights("base", "workload")


@pytest.mark.parametrize(
    ("values", "granted"),
    [
        ({"rbac": {"patchPods": True}}, True),
        ({"extraArgs": {"surge-before-evict": None}}, True),
        ({"extraArgs": {"surge-before-evict": False, "surge-timeout": "1m"}}, False),
        ({"extraArgs": {"surge-before-evict": True}, "rbac": {"patchPods": True}, "dryRun": True}, False),
    ],
)
def test_pods_may_be_patched_only_on_request_and_never_in_a_dry_run(values, granted):
    assert shipped_rights("surge", "surge") == {("", "pods", "patch")}
    assert rights_added_by(values) == (shipped_rights("surge", "surge") if granted else set())


def test_the_status_of_pods_may_be_patched_only_for_steering():
    assert (
        rights_added_by({"extraArgs": {"steer-pods": True}})
        == shipped_rights("steer", "steer")
        == {("", "pods/status", "patch")}
    )
    assert rights_added_by({"extraArgs": {"steer-pods": True}, "dryRun": True}) == set()


def test_no_batch_feature_creates_pods_and_a_dry_run_of_them_only_reads():
    flags = "enable-provisioning-requests capacity-buffer-controller-enabled capacity-quotas-enabled"
    values = {"extraArgs": dict.fromkeys(flags.split(), True), "rbac": {"podGroups": True}}
    granted = rights_added_by(values)
    assert [right for right in granted if right[1] in ("pods", "*") or right[2] in ("delete", "*")] == []
    reads = {right for right in granted if right[2] in ("get", "list", "watch")}
    assert rights_added_by(values | {"dryRun": True}) == reads != granted
    assert reads <= shipped_rights("read-only", "read-only")


def test_a_dry_run_shares_nothing_with_the_release_whose_values_it_has():
    incumbent = render(EDITS, DEFAULTS, chart=UPSTREAM_CHART or CHART)
    items = manifests(EDITS | {"dryRun": True, "dashboard": {"enabled": True}}, DEFAULTS)
    found = {item["kind"]: item for item in items}
    assert {name_of(item) for item in items} == {"test-plimsoll-dry-run"} == {at(found, f"{POD}.serviceAccountName")}
    verbs = {verb for item in items for rule in item.get("rules", []) for verb in rule["verbs"]}
    assert verbs == {"get", "list", "watch"}

    pod_labels = "Deployment.spec.template.metadata.labels"
    for selector, labels in [
        ("Deployment.spec.selector.matchLabels", pod_labels),
        ("PodDisruptionBudget.spec.selector.matchLabels", pod_labels),
        ("Service.spec.selector", pod_labels),
        ("ServiceMonitor.spec.selector.matchLabels", "Service.metadata.labels"),
    ]:
        assert holds(at(found, labels), at(found, selector))
        assert not holds(at(incumbent, labels), at(found, selector))
        assert not holds(at(found, labels), at(incumbent, selector))
    own = OWN | {"app.kubernetes.io/name": "plimsoll-dry-run", "owner": "platform"}
    assert at(found, pod_labels) == own | {"cluster": "test"}
    assert found["Service"]["metadata"] == {"name": "test-plimsoll-dry-run", "namespace": "kube-system", "labels": own}
    assert sorted(found["Service"]["spec"]) == ["ports", "selector"]

    assert at(found, "Deployment.spec.replicas") == 1
    assert at(found, f"{CONTAINER}.ports.0.containerPort") == 8086
    assert at(found, f"{CONTAINER}.args.-1") == "--address=:8086"
    assert at(found, "Deployment.spec.template.metadata.annotations") == {"prometheus.io/port": "8086"}
    assert holds(at(found, f"{CONTAINER}.env"), DERIVED["extraEnvSecrets"][1])
    job = {"targetLabel": "job", "replacement": "test-plimsoll-dry-run"}
    assert holds(at(found, "ServiceMonitor.spec.endpoints.0.relabelings.-1"), job)
    alerts = [rule["expr"] for group in found["PrometheusRule"]["spec"]["groups"] for rule in group["rules"]]
    assert alerts
    assert [expression for expression in alerts if re.search("cluster.autoscaler|unschedulable", expression)] == []
