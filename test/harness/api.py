"""A small Kubernetes client on the standard library."""

import contextlib
import http.client
import json
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any, TypeVar
from urllib.parse import urlencode

Object = dict[str, Any]
T = TypeVar("T")


class ApiError(Exception):
    def __init__(self, status: int, text: str) -> None:
        super().__init__(f"HTTP {status}: {text}")
        self.status = status


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def name_of(item: Object) -> str:
    return str(item["metadata"]["name"])


def collection(api_version: str, kind: str, namespace: str | None = None) -> str:
    word = kind.lower()
    plural = word + "es" if word.endswith("s") else word[:-1] + "ies" if word.endswith("y") else word + "s"
    root = "/api/v1" if api_version == "v1" else f"/apis/{api_version}"
    return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"


def path_of(item: Object) -> str:
    return f"{collection(item['apiVersion'], item['kind'], item['metadata'].get('namespace'))}/{name_of(item)}"


def wait_for(what: str, probe: Callable[[], T | None], timeout: float = 60) -> T:
    """Polls until the probe gives something true. The timeout only bounds a failure; nothing is timed by it."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.05)
    return result


class Api:
    """Each thread gets a connection of its own."""

    def __init__(self, port: int, authority: str, token: str) -> None:
        self.port = port
        self._context = ssl.create_default_context(cafile=authority)
        self._headers = {"Authorization": f"Bearer {token}"}
        self._local = threading.local()

    def _connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=self._context, timeout=120)

    def request(
        self, method: str, path: str, body: Object | None = None, patch_type: str = "merge-patch+json"
    ) -> Object:
        content_type = f"application/{patch_type if method == 'PATCH' else 'json'}"
        headers = self._headers | {"Content-Type": content_type}
        # The server closes a connection that has been idle, and all of them when it restarts.
        for reused in (getattr(self._local, "connection", None), None):
            connection = self._local.connection = reused or self._connect()
            try:
                connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
                reply = connection.getresponse()
                text = reply.read().decode()
                break
            except (OSError, http.client.HTTPException):
                connection.close()
                self._local.connection = None
                if not reused:
                    raise
        if reply.status >= 300:
            raise ApiError(reply.status, text)
        return dict(json.loads(text)) if text.startswith("{") else {}

    def get(self, path: str) -> Object | None:
        try:
            return self.request("GET", path)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def refresh(self, item: Object) -> Object:
        return self.request("GET", path_of(item))

    def list(self, api_version: str, kind: str, namespace: str | None = None, **query: str) -> list[Object]:
        items = self.request("GET", f"{collection(api_version, kind, namespace)}?{urlencode(query)}")["items"]
        return [item | {"apiVersion": api_version, "kind": kind} for item in items]

    def create(self, item: Object) -> Object:
        """Also writes the status, which the server drops on creation."""
        path = collection(item["apiVersion"], item["kind"], item["metadata"].get("namespace"))
        created = self.request("POST", path, item)
        return self.set_status(created, item["status"]) if "status" in item and item["kind"] != "Node" else created

    def patch(self, item: Object, change: Object) -> Object:
        return self.request("PATCH", path_of(item), change)

    def apply(self, item: Object, manager: str) -> Object:
        return self.request("PATCH", f"{path_of(item)}?fieldManager={manager}&force=true", item, "apply-patch+yaml")

    def annotate(self, item: Object, annotations: dict[str, str | None]) -> Object:
        return self.patch(item, {"metadata": {"annotations": annotations}})

    def set_status(self, item: Object, status: Object) -> Object:
        return self.request("PATCH", path_of(item) + "/status", {"status": status})

    def delete(self, item: Object, grace: int | None = 0) -> None:
        options: Object = {"gracePeriodSeconds": grace, "preconditions": {"uid": item["metadata"].get("uid")}}
        # A Job or a ReplicationController would otherwise wait for a garbage collector, and none runs.
        options["propagationPolicy"] = "Background"
        try:
            self.request("DELETE", path_of(item), options)
        except ApiError as error:
            if error.status not in (404, 409):
                raise

    def discard(self, path: str, accept: str) -> None:
        """Downloads a reply, and keeps none of it."""
        with contextlib.closing(self._connect()) as connection:
            connection.request("GET", path, headers=self._headers | {"Accept": accept})
            reply = connection.getresponse()
            if reply.status != 200:
                raise ApiError(reply.status, reply.read().decode(errors="replace"))
            while reply.read(1 << 20):
                pass

    def watch(self, path: str) -> Iterator[Object]:
        """Yields each object as it changes, from now on."""
        version = self.request("GET", f"{path}?limit=1")["metadata"]["resourceVersion"]
        connection = self._connect()
        connection.request("GET", f"{path}?watch=true&resourceVersion={version}", headers=self._headers)
        reply = connection.getresponse()
        return (json.loads(line)["object"] for line in reply)
