"""Small CRDs: Cluster API's with no schema, and the batch kinds with the rules that a write can break.

PLIMSOLL_E2E_CRDS names a folder of real ones to use instead.
"""

import functools
import os
from dataclasses import dataclass
from pathlib import Path

import yaml

from harness.api import Api, Object, collection, name_of, path_of, wait_for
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


def _real_or(own: Object) -> Object:
    folder = os.environ.get("PLIMSOLL_E2E_CRDS")
    return _real_ones(folder).get(name_of(own), own) if folder else own


@functools.cache
def _real_ones(folder: str) -> dict[str, Object]:
    real = [yaml.safe_load(path.read_text()) for path in Path(folder).glob("*.yaml")]
    if not real:
        raise FileNotFoundError(f"PLIMSOLL_E2E_CRDS is {folder}, which holds no .yaml file")
    return {name_of(item): {key: value for key, value in item.items() if key != "status"} for item in real}


def install(api: Api, dialect: Dialect) -> None:
    kinds = [(dialect.api_version, kind) for kind in (*dialect.scalable_kinds, "Machine")]
    if dialect != MACHINE_API:
        kinds += [(dialect.api_version, "Cluster"), (dialect.template_version, TEMPLATE_KIND)]
    for api_version, kind in kinds:
        api.create(_real_or(definition(api_version, kind)))
    wait_for("the CRDs to be served", lambda: all(api.get(collection(*kind)) for kind in kinds))


@dataclass(frozen=True)
class BatchKind:
    api_version: str
    kind: str
    spec: Object
    status: Object
    scope: str = "Namespaced"

    def definition(self) -> Object:
        own = definition(self.api_version, self.kind)
        own["spec"]["scope"] = self.scope
        own["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = _record("spec", spec=self.spec, status=self.status)
        return _real_or(own)

    def is_served(self, api: Api) -> bool:
        return api.get(collection(self.api_version, self.kind)) is not None

    def install(self, api: Api) -> None:
        if not self.is_served(api):
            api.create(self.definition())
            wait_for(f"{self.kind} to be served", lambda: self.is_served(api))

    def uninstall(self, api: Api) -> None:
        item = self.definition()
        api.delete(item)
        wait_for(f"{self.kind} to go", lambda: not api.get(path_of(item)) and not self.is_served(api))


def _record(required: str = "", **fields: Object) -> Object:
    """The server drops any other field."""
    return {"type": "object", "properties": fields, "required": required.split()}


def _text(**rules: object) -> Object:
    return {"type": "string", **rules}


def _whole(**rules: object) -> Object:
    return {"type": "integer", "format": "int32", **rules}


def _list_of(item: Object, **rules: object) -> Object:
    return {"type": "array", "items": item, **rules}


def _map_of(value: Object, **rules: object) -> Object:
    return {"type": "object", "additionalProperties": value, **rules}


def _obeying(schema: Object, *rules: str) -> Object:
    return schema | {"x-kubernetes-validations": [{"rule": rule} for rule in rules]}


_QUANTITY = {"x-kubernetes-int-or-string": True, "pattern": r"^[-+]?\d+(\.\d+)?([KMGTPE]i|[numkMGTPE]|[eE]\d+)?$"}
_GENERATION = _whole(format="int64", minimum=0)
_REFERENCE = _record("name", name=_text(minLength=1))
_CONDITION = _record(
    "type status reason message lastTransitionTime",
    type=_text(maxLength=316, pattern=r"^([-.a-z0-9]+/)?[A-Za-z0-9]([-.\w]*[A-Za-z0-9])?$"),
    status=_text(enum=["True", "False", "Unknown"]),
    reason=_text(maxLength=1024, pattern=r"^[A-Za-z]([\w,:]*\w)?$"),
    message=_text(maxLength=32768),
    lastTransitionTime=_text(format="date-time"),
    observedGeneration=_GENERATION,
)
_CONDITIONS = _list_of(_CONDITION) | {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}

_POD_SET = _record("count podTemplateRef", count=_whole(minimum=1), podTemplateRef=_REFERENCE)
_REQUEST_SPEC = _record(
    "podSets provisioningClassName",
    podSets=_list_of(_POD_SET, minItems=1, maxItems=32),
    provisioningClassName=_text(maxLength=253),
    parameters=_map_of(_text(maxLength=255), maxProperties=100),
)
REQUEST = BatchKind(
    "autoscaling.x-k8s.io/v1",
    "ProvisioningRequest",
    _obeying(_REQUEST_SPEC, "self == oldSelf"),
    _record(conditions=_CONDITIONS, provisioningClassDetails=_map_of(_text(), maxProperties=64)),
)

_BUFFER_SPEC = _record(
    provisioningStrategy=_text(default="buffer.x-k8s.io/active-capacity"),
    podTemplateRef=_REFERENCE,
    scalableRef=_record("kind name", apiGroup=_text(), kind=_text(minLength=1), name=_text(minLength=1)),
    replicas=_whole(minimum=0),
    percentage=_whole(minimum=0),
    limits=_map_of(_QUANTITY),
)
BUFFER = BatchKind(
    "autoscaling.x-k8s.io/v1beta1",
    "CapacityBuffer",
    _obeying(
        _BUFFER_SPEC, "!has(self.podTemplateRef) || !has(self.scalableRef) && (has(self.limits) || has(self.replicas))"
    ),
    _record(
        conditions=_CONDITIONS,
        podTemplateRef=_REFERENCE,
        podTemplateGeneration=_GENERATION,
        provisioningStrategy=_text(),
        replicas=_whole(),
    ),
)

_REQUIREMENT = _record("key operator", key=_text(), operator=_text(), values=_list_of(_text()))
_AMOUNTS = _record("resources", resources=_map_of(_QUANTITY, maxProperties=20))
QUOTA = BatchKind(
    "autoscaling.x-k8s.io/v1beta1",
    "CapacityQuota",
    _record(
        "limits",
        limits=_AMOUNTS,
        selector=_record(matchLabels=_map_of(_text()), matchExpressions=_list_of(_REQUIREMENT)),
    ),
    _record(conditions=_CONDITIONS, used=_AMOUNTS, observedGeneration=_GENERATION),
    scope="Cluster",
)

_GROUP_SPEC = _record(minMember=_whole(minimum=0))
VOLCANO_GROUP = BatchKind("scheduling.volcano.sh/v1beta1", "PodGroup", _GROUP_SPEC, _record(phase=_text()))
COSCHEDULING_GROUP = BatchKind("scheduling.x-k8s.io/v1alpha1", "PodGroup", _GROUP_SPEC, _record(phase=_text()))
