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


def _choose(pool: Pool, ocid: str) -> None:
    instance = next((each for each in pool.instances if each.ocid == ocid), None)
    if not instance:
        raise ServiceError(404, "NotAuthorizedOrNotFound")
    _require(not instance.chosen and not instance.leaving, 409, "Conflict")
    instance.chosen = True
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
            _require(query.get("isDecrementSize") == "true" and query.get("overrideEvictionGraceDuration") == "PT0M")
            _choose(pool, ocid)
        case _:
            raise ServiceError(404, "NotAuthorizedOrNotFound")
    return None


def serve_other(pools: dict[str, Pool], path: list[str], query: dict[str, str]) -> Any:
    instances = {instance.ocid: instance for pool in pools.values() for instance in pool.instances}
    match path:
        case ["20160918", "instancePools"] | ["20180222", "nodePools"]:
            return [pool.summary() for pool in pools.values() if f"{pool.kind}s" == path[1].lower()]
        case ["20160918", "shapes"]:
            _require(query.get("compartmentId") == COMPARTMENT)
            return SHAPES
        case ["20160918", "instanceConfigurations", name]:
            return next(pool.configuration() for pool in pools.values() if pool.name == name)
        case ["20160918", "workRequests"]:
            return pools[query["resourceId"]].work_requests
        case ["20160918", "workRequests", ocid, "errors"]:
            failed = [
                r for pool in pools.values() for r in pool.work_requests if r["id"] == ocid and r["status"] == "FAILED"
            ]
            return [NO_CAPACITY for _ in failed]
        case ["20160918", "vnicAttachments"] if query["instanceId"] in instances:
            return [
                {"vnicId": "old", "lifecycleState": "DETACHED"},
                {"vnicId": query["instanceId"], "lifecycleState": "ATTACHED"},
            ]
        case ["20160918", "vnics", ocid] if ocid in instances:
            return {"privateIp": instances[ocid].address, "publicIp": None}
    raise ServiceError(404, "NotAuthorizedOrNotFound")
