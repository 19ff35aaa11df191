"""Small Cluster API CRDs with no schema. PLIMSOLL_E2E_CRDS names a folder of real ones to use instead."""

import os
from dataclasses import dataclass
from pathlib import Path

import yaml

from harness.api import Api, Object, collection, name_of, wait_for
from harness.objects import make

SCALABLE_KINDS = ("MachineDeployment", "MachineSet", "MachinePool")
TEMPLATE_KIND = "DevMachineTemplate"


@dataclass(frozen=True)
class Dialect:
    group: str = "cluster.x-k8s.io"
    version: str = "v1beta2"

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}"

    @property
    def template_version(self) -> str:
        return f"infrastructure.{self.api_version}"

    @property
    def scalable_kinds(self) -> tuple[str, ...]:
        return ("MachineSet",) if self == MACHINE_API else SCALABLE_KINDS

    def template_reference(self, name: str) -> Object:
        if self.version == "v1beta1":
            return {"apiVersion": self.template_version, "kind": TEMPLATE_KIND, "name": name}
        return {"apiGroup": f"infrastructure.{self.group}", "kind": TEMPLATE_KIND, "name": name}


MACHINE_API = Dialect("machine.openshift.io", "v1beta1")


def definition(api_version: str, kind: str) -> Object:
    group, version = api_version.split("/")
    subresources: Object = {"status": {}}
    if kind in SCALABLE_KINDS:
        subresources["scale"] = {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = {"name": version, "served": True, "storage": True, "schema": schema, "subresources": subresources}
    plural = kind.lower() + "s"
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [served]}
    return make("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec)


def install(api: Api, dialect: Dialect) -> None:
    folder = os.environ.get("PLIMSOLL_E2E_CRDS")
    real = [yaml.safe_load(path.read_text()) for path in Path(folder).glob("*.yaml")] if folder else []
    if folder and not real:
        raise FileNotFoundError(f"PLIMSOLL_E2E_CRDS is {folder}, which holds no .yaml file")
    by_name = {name_of(item): {key: value for key, value in item.items() if key != "status"} for item in real}
    kinds = [(dialect.api_version, kind) for kind in (*dialect.scalable_kinds, "Machine")]
    if dialect != MACHINE_API:
        kinds += [(dialect.api_version, "Cluster"), (dialect.template_version, TEMPLATE_KIND)]
    for api_version, kind in kinds:
        own = definition(api_version, kind)
        api.create(by_name.get(name_of(own), own))
    wait_for("the CRDs to be served", lambda: all(api.get(collection(*kind)) for kind in kinds))
