"""Runs Cluster API's real controllers, CRDs and webhooks, from a program and a checkout that the caller provides."""

import base64
import http.client
import json
import os
import subprocess
from pathlib import Path

import yaml

from harness.api import Api, ApiError, Object, collection, name_of, wait_for
from harness.control_plane import ControlPlane
from harness.objects import make
from harness.processes import free_port
from standin import crds, provider

VERSION = crds.Dialect().api_version
# Owners come first, so that nothing is made again.
_CORE_KINDS = ("Cluster", "MachineHealthCheck", *crds.SCALABLE_KINDS, "Machine", "ClusterClass")


def require_only_loopback() -> None:
    """The webhook server binds every interface, and has no flag against it."""
    links = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "up"]))
    if [link["ifname"] for link in links if link] != ["lo"]:
        raise RuntimeError("the real controllers need a network with only loopback; use hack/test --controllers")


def start(plane: ControlPlane) -> None:
    require_only_loopback()
    config = Path(os.environ["PLIMSOLL_CAPI_CHECKOUT"]) / "config"
    port = free_port()
    definitions = [yaml.safe_load(path.read_text()) for path in sorted((config / "crd/bases").glob("*.yaml"))]
    if not definitions:
        raise FileNotFoundError(f"{config}/crd/bases holds no CRD; is PLIMSOLL_CAPI_CHECKOUT Cluster API's source?")
    for item in definitions:
        item.pop("status", None)
        webhook = {"conversionReviewVersions": ["v1"], "clientConfig": plane.webhook_address(port, "/convert")}
        item["spec"]["conversion"] = {"strategy": "Webhook", "webhook": webhook}
        plane.api.create(item)
    for kind in provider.KINDS:
        item = crds.definition(*kind)
        item["metadata"]["labels"] = {VERSION: "v1beta2"}
        plane.api.create(item)
    for item in filter(None, yaml.safe_load_all((config / "webhook/manifests.yaml").read_text())):
        for hook in item["webhooks"]:
            hook["clientConfig"] = plane.webhook_address(port, hook["clientConfig"]["service"]["path"])
        plane.api.create(item)
    kinds = [*provider.KINDS, *((VERSION, kind) for kind in _CORE_KINDS)]
    wait_for("the CRDs to be served", lambda: all(plane.api.get(collection(*kind)) for kind in kinds))

    flags = f"""--kubeconfig={plane.admin_kubeconfig} --health-addr=127.0.0.1:{free_port()} --diagnostics-address=0
        --webhook-port={port} --webhook-cert-dir={plane.directory} --webhook-cert-name=server.crt
        --webhook-key-name=server.key --feature-gates=ClusterTopology=true,MachineTaintPropagation=true
        --skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields"""
    manager = plane.start("cluster-api", [os.environ["PLIMSOLL_CAPI_PROGRAM"], *flags.split()])
    probe = make(VERSION, "Cluster", "probe", "default", spec=_references())

    def admitted() -> bool:
        manager.require_running()
        try:
            return bool(plane.api.request("POST", collection(VERSION, "Cluster", "default") + "?dryRun=All", probe))
        except (OSError, http.client.HTTPException, ApiError):
            return False

    wait_for("Cluster API's webhooks", admitted, timeout=180)
    plane.has_real_controllers = True


def _references() -> Object:
    parts = {"infrastructureRef": provider.CLUSTER, "controlPlaneRef": provider.CONTROL_PLANE}
    return {
        field: {"apiGroup": version.split("/")[0], "kind": kind, "name": "test"}
        for field, (version, kind) in parts.items()
    }


def _connect(api: Api, namespace: str, cluster: str, workload: ControlPlane) -> None:
    data = {"value": base64.b64encode(workload.admin_kubeconfig.read_bytes()).decode()}
    metadata = {"labels": {provider.CLUSTER_NAME: cluster}}
    api.create(make("v1", "Secret", f"{cluster}-kubeconfig", namespace, metadata=metadata, data=data))


def create_cluster(api: Api, namespace: str, workload: ControlPlane) -> None:
    _connect(api, namespace, "test", workload)
    for kind in (provider.CLUSTER, provider.CONTROL_PLANE):
        api.create(make(*kind, "test", namespace, spec={}, status=provider.READY[kind]))
    api.create(make(VERSION, "Cluster", "test", namespace, spec=_references()))


def create_topology(api: Api, namespace: str, workload: ControlPlane, name: str, replicas: int) -> Object:
    """A ClusterClass and a Cluster with one MachineDeployment, which is returned. All take the template's name."""

    def template(version: str, kind: str) -> Object:
        if (version, kind) != provider.MACHINE:
            api.create(make(version, kind + "Template", name, namespace, spec={"template": {"spec": {"made": True}}}))
        return {"templateRef": {"apiVersion": version, "kind": kind + "Template", "name": name}}

    workers = {
        "class": name,
        "naming": {"template": name},
        "bootstrap": template(*provider.BOOTSTRAP),
        "infrastructure": template(*provider.MACHINE),
    }
    spec = {
        "infrastructure": template(*provider.CLUSTER),
        "controlPlane": template(*provider.CONTROL_PLANE),
        "workers": {"machineDeployments": [workers]},
    }
    cluster_class = api.create(make(VERSION, "ClusterClass", name, namespace, spec=spec))
    wait_for("the ClusterClass", lambda: "observedGeneration" in api.refresh(cluster_class).get("status", {}))
    _connect(api, namespace, name, workload)
    topology = {
        "classRef": {"name": name},
        "version": provider.KUBERNETES_VERSION,
        "workers": {"machineDeployments": [{"class": name, "name": name, "replicas": replicas}]},
    }
    api.create(make(VERSION, "Cluster", name, namespace, spec={"topology": topology}))
    return wait_for(
        "the topology's MachineDeployment",
        lambda: next(
            (item for item in api.list(VERSION, "MachineDeployment", namespace) if name_of(item) == name), None
        ),
    )


def clear(api: Api) -> None:
    """Without waiting for the controllers to wind anything down."""

    def nothing_left() -> bool:
        empty = True
        for kind in (*((VERSION, kind) for kind in _CORE_KINDS), *provider.KINDS):
            for item in api.list(*kind):
                empty = False
                try:
                    api.delete(item)
                    api.patch(item, {"metadata": {"finalizers": None}})
                except ApiError as error:
                    # It has gone, or a webhook still sees something that uses it.
                    if error.status not in (403, 404):
                        raise
        return empty

    wait_for("Cluster API's objects to go", nothing_left)
