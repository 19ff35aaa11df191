"""The compute and OKE calls that an autoscaler makes."""

from typing import Any

from harness.api import Object
from standin.oci.pools import COMPARTMENT, NO_CAPACITY, Pool

# With the page size of two, the last is on the second page.
SHAPES = [
    {"shape": "VM.Standard.A1.Flex", "ocpus": 1.0, "memoryInGBs": 6.0, "gpus": 0},
    {"shape": "VM.Standard.E4.Flex", "ocpus": 1.0, "memoryInGBs": 16.0, "gpus": 0},
    {"shape": "VM.Standard2.2", "ocpus": 2.0, "memoryInGBs": 8.0, "gpus": 0},
]


class ServiceError(Exception):
    def __init__(self, status: int, code: str) -> None:
        self.status = status
        self.code = code


def _require(condition: object, status: int = 400, code: str = "InvalidParameter") -> None:
    if not condition:
        raise ServiceError(status, code)


def _choose(pool: Pool, ocid: str, *, drain_first: bool = False) -> None:
    instance = next((each for each in pool.instances if each.ocid == ocid), None)
    if not instance:
        raise ServiceError(404, "NotAuthorizedOrNotFound")
    _require(not instance.chosen and not instance.leaving, 409, "Conflict")
    instance.chosen, instance.drain_first = True, drain_first
    pool.resize(pool.size - 1)


def serve_pool(pool: Pool, method: str, rest: list[str], query: dict[str, str], body: Object) -> Any:
    match method, pool.kind, rest:
        case "GET", _, []:
            return pool.details()
        case "GET", "instancepool", ["instances"]:
            _require(query.get("compartmentId") == COMPARTMENT)
            return pool.members()
        case "PUT", _, []:
            pool.resize(body["size"] if pool.kind == "instancepool" else body["nodeConfigDetails"]["size"])
            return pool.details() if pool.kind == "instancepool" else None
        case "POST", "instancepool", ["actions", "detachInstance"]:
            _require(body.get("isDecrementSize") is True and body.get("isAutoTerminate") is True)
            _choose(pool, body["instanceId"])
        case "DELETE", "nodepool", ["node", ocid]:
            _require(query.get("isDecrementSize") == "true")
            _choose(pool, ocid, drain_first=query.get("overrideEvictionGraceDuration") != "PT0M")
        case _:
            raise ServiceError(404, "NotAuthorizedOrNotFound")
    return None


def _serve_work_requests(pools: list[Pool], rest: list[str], query: dict[str, str]) -> Any:
    requests = {request["id"]: request for pool in pools for request in pool.work_requests}
    match rest:
        case []:
            _require(query.get("compartmentId") == COMPARTMENT)
            wanted = [pool for pool in pools if query.get("resourceId", pool.ocid) == pool.ocid]
            return [request for pool in wanted for request in pool.work_requests]
        case [ocid] if ocid in requests:
            return requests[ocid]
        case [ocid, "errors"] if ocid in requests:
            _require(pools[0].kind == "instancepool" or query.get("compartmentId") == COMPARTMENT)
            return [NO_CAPACITY] if requests[ocid]["status"] == "FAILED" else []
    raise ServiceError(404, "NotAuthorizedOrNotFound")


def serve_other(pools: dict[str, Pool], path: list[str], query: dict[str, str]) -> Any:
    instances = {instance.ocid: instance for pool in pools.values() for instance in pool.instances}
    vnics = {ocid: vnic for instance in instances.values() for ocid, vnic in instance.vnics().items()}
    listed = {each["id"]: each for pool in pools.values() for each in pool.compute_instances()}
    configurations = {pool.configuration_id: pool for pool in pools.values()}
    match path:
        case ["20160918", "instancePools"] | ["20180222", "nodePools"]:
            return [pool.summary() for pool in pools.values() if f"{pool.kind}s" == path[1].lower()]
        case ["20160918", "shapes"]:
            _require(query.get("compartmentId") == COMPARTMENT)
            return SHAPES
        case ["20160918", "instances"]:
            _require(query.get("compartmentId") == COMPARTMENT)
            return list(listed.values())
        case ["20160918", "instances", ocid] if ocid in listed:
            return listed[ocid]
        case ["20160918", "instanceConfigurations", ocid] if ocid in configurations:
            return configurations[ocid].configuration()
        case ["20160918" | "20180222" as service, "workRequests", *rest]:
            # Each service knows only its own.
            kind = "instancepool" if service == "20160918" else "nodepool"
            return _serve_work_requests([pool for pool in pools.values() if pool.kind == kind], rest, query)
        case ["20160918", "vnicAttachments"]:
            _require(query.get("compartmentId") == COMPARTMENT)
            return instances[query["instanceId"]].attachments() if query["instanceId"] in instances else []
        case ["20160918", "vnics", ocid] if ocid in vnics:
            return vnics[ocid]
    raise ServiceError(404, "NotAuthorizedOrNotFound")
