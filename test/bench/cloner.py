"""Makes many pods quickly, by copying in etcd the bytes that the API server stored for one.

The server reads and serves the copies like any other pod. Only its admission of each is saved.
"""

import base64
import http.client
import json
import uuid
from collections.abc import Iterable
from itertools import islice

from harness.api import Object, name_of
from harness.control_plane import ControlPlane

# In a model, these stand for what each copy has of its own. A replacement has the same length, as protobuf needs.
SERIAL = "serial0"
NODE = "nodenumber"
_MOST_IN_A_TRANSACTION = 128


def node_name(index: int) -> str:
    return f"node-{index:05}"


def _encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


class Cloner:
    def __init__(self, plane: ControlPlane) -> None:
        self._api = plane.api
        self._etcd = http.client.HTTPConnection(plane.etcd.removeprefix("http://"), timeout=120)
        self._models: list[tuple[bytes, bytes, bytes]] = []

    def _call(self, path: str, body: Object) -> Object:
        self._etcd.request("POST", f"/v3/kv/{path}", json.dumps(body))
        reply = self._etcd.getresponse()
        if reply.status != 200:
            raise RuntimeError(f"etcd answered {reply.status}: {reply.read()!r}")
        return dict(json.load(reply))

    def add_model(self, pod: Object) -> int:
        """Returns its number. The model itself does not stay."""
        created = self._api.create(pod)
        key = f"/registry/pods/{created['metadata']['namespace']}/{name_of(created)}".encode()
        stored = base64.b64decode(self._call("range", {"key": _encode(key)})["kvs"][0]["value"])
        self._api.delete(created)
        self._models.append((key, stored, created["metadata"]["uid"].encode()))
        return len(self._models) - 1

    def _key(self, model: int, serial: int) -> str:
        return _encode(self._models[model][0].replace(SERIAL.encode(), b"%07d" % serial))

    def _copy(self, model: int, serial: int, node: int) -> Object:
        _, stored, uid = self._models[model]
        stored = stored.replace(SERIAL.encode(), b"%07d" % serial).replace(NODE.encode(), node_name(node).encode())
        return {"key": self._key(model, serial), "value": _encode(stored.replace(uid, str(uuid.uuid4()).encode()))}

    def _commit(self, operations: Iterable[Object]) -> None:
        left = iter(operations)
        while batch := list(islice(left, _MOST_IN_A_TRANSACTION)):
            self._call("txn", {"success": batch})

    def create(self, copies: Iterable[tuple[int, int, int]]) -> None:
        """Each is a model, a serial number and a node."""
        self._commit({"requestPut": self._copy(*copy)} for copy in copies)

    def delete(self, copies: Iterable[tuple[int, int, int]]) -> None:
        self._commit({"requestDeleteRange": {"key": self._key(model, serial)}} for model, serial, _ in copies)
