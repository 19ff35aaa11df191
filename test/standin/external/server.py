"""Serves the groups on loopback. Like Cluster Autoscaler's own server, it gives every error the code Unknown."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import grpc
from google.protobuf import json_format

from harness.api import Api, ApiError, Object
from harness.processes import free_port
from standin.external.groups import GROUP_LABEL, Group
from standin.external.schema import CALLS, DECREASE, DELETE, INCREASE, SERVICE, WRITES, message_classes

_DURATIONS = ("unneeded", "unready", "provision")


class RefusedError(Exception):
    pass


@dataclass
class Hold:
    """Keeps one call from having its effect, whatever its deadline, until it is released."""

    arrived: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)


class Server:
    def __init__(self, api: Api, *, old: bool = False, credentials: Any = None) -> None:
        self.port = free_port()
        self.groups: dict[str, Group] = {}
        self.calls: list[tuple[str, Object]] = []
        self.clients: set[str] = set()  # The names in their certificates.
        # By method, or by method and group. Bytes are sent as the reply, and anything else is an error's code.
        self.faults: dict[str | tuple[str, str], Any] = {}
        self._holds: dict[str, Hold] = {}
        self._api = api
        self._old = old
        self._credentials = credentials
        self._classes = message_classes(old=old)
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()
        self.start()

    def start(self) -> None:
        handlers = {name: grpc.unary_unary_rpc_method_handler(functools.partial(self._serve, name)) for name in CALLS}
        self._server = grpc.server(ThreadPoolExecutor(10), [grpc.method_handlers_generic_handler(SERVICE, handlers)])
        if self._credentials:
            self._server.add_secure_port(f"127.0.0.1:{self.port}", self._credentials)
        else:
            self._server.add_insecure_port(f"127.0.0.1:{self.port}")
        self._server.start()

    def stop(self) -> None:
        self._server.stop(0).wait()

    def close(self) -> None:
        self._stopping.set()
        self._worker.join()
        self.stop()

    def add(self, group: Group) -> Group:
        with self._lock:
            self.groups[group.id] = group
        return group

    @contextlib.contextmanager
    def holding(self, method: str) -> Iterator[threading.Event]:
        """The next such call has its effect only when the block ends. The event tells that it has arrived."""
        hold = self._holds[method] = Hold()
        try:
            yield hold.arrived
        finally:
            hold.released.set()

    def count(self, method: str) -> int:
        return sum(name == method for name, _ in self.calls)

    def writes(self) -> list[str]:
        return [name for name, _ in self.calls if name in WRITES]

    def _work(self) -> None:
        while not self._stopping.wait(0.15):
            with self._lock, contextlib.suppress(ApiError):
                for group in self.groups.values():
                    group.step(self._api)

    def _serve(self, method: str, body: bytes, context: Any) -> bytes:
        request_class, reply_class = (self._classes[name] for name in CALLS[method])
        request = json_format.MessageToDict(request_class.FromString(body))
        self.calls.append((method, request))
        self.clients.update(name.decode() for name in context.auth_context().get("x509_common_name", []))
        if hold := self._holds.pop(method, None):
            hold.arrived.set()
            hold.released.wait()
        fault = self.faults.get((method, request.get("id", "")), self.faults.get(method))
        if isinstance(fault, bytes):
            return fault
        try:
            if fault is None:
                with self._lock:
                    return bytes(
                        json_format.ParseDict(self._answer(method, request), reply_class()).SerializeToString()
                    )
            context.set_code(fault)
            context.set_details("the cloud is unwell")
        except NotImplementedError:
            context.set_code(grpc.StatusCode.UNIMPLEMENTED)
        except RefusedError as error:
            context.set_code(grpc.StatusCode.UNKNOWN)
            context.set_details(str(error))
        return b""

    def _answer(self, method: str, request: Object) -> Object:
        if method == "NodeGroups":
            groups = self.groups.values()
            return {"nodeGroups": [{"id": g.id, "minSize": g.bounds[0], "maxSize": g.bounds[1]} for g in groups]}
        if method == "NodeGroupForNode":
            node = request["node"]
            owners = [g.id for g in self.groups.values() if g.find(node) and node["name"] not in g.withheld]
            return {"nodeGroup": {"id": owners[0]} if owners else {}}
        if method == "PricingNodePrice":
            return self._price(request)
        if "id" not in request:
            return {"label": "cloud.example.com/gpu"} if method == "GPULabel" else {}
        group = self.groups[request["id"]]
        if method in WRITES:
            self._write(method, group, request)
            return {}
        if method == "NodeGroupGetOptions":
            return self._options(group, request["defaults"])
        if method == "NodeGroupTemplateNodeInfo":
            if not group.has_template:
                raise NotImplementedError
            return {"node": group.template()}
        return {"targetSize": group.size} if method == "NodeGroupTargetSize" else {"instances": group.instances()}

    def _price(self, request: Object) -> Object:
        labels = {entry["key"]: entry.get("value") for entry in request["node"]["labels"]}
        price = self.groups[labels[GROUP_LABEL]].price
        if price is None:
            raise NotImplementedError
        return {"price": price * (int(request["end"]["seconds"]) - int(request["start"]["seconds"])) / 3600}

    def _options(self, group: Group, defaults: Object) -> Object:
        if group.options is None:
            raise RefusedError("GetOptions not implemented")
        own = dict(group.options)
        for name in own.keys() & _DURATIONS:
            own[name] = {"duration": own[name] * 10**9} if self._old else {"seconds": own[name]}
        # The first is a slip of Cluster Autoscaler's server.
        return {"options": defaults | {"threshold": defaults.get("gpuThreshold", 0)} | own}

    def _write(self, method: str, group: Group, request: Object) -> None:
        if method == INCREASE and group.size + request["delta"] > group.bounds[1]:
            raise RefusedError("size increase too large")
        if method == DECREASE and group.size + request["delta"] < len(group.staying()):
            raise RefusedError("attempt to delete existing nodes")
        if method != DELETE:
            group.resize(request["delta"])
        for node in request.get("nodes", []):
            machine = group.find(node)
            if machine is None:
                raise RefusedError(f"{node['name']} is not of this group")
            machine.named = machine.leaving = True
            group.resize(-1)  # Even if it was leaving already.
