"""Serves compute, OKE, federation and instance metadata on one loopback port, and workload identity on another."""

import contextlib
import copy
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from harness.api import ApiError, Object
from harness.control_plane import ControlPlane
from standin.oci.auth import Authority, NotAuthenticatedError
from standin.oci.instances import Subnet
from standin.oci.pools import Pool
from standin.oci.routes import ServiceError, serve_other, serve_pool

PAGE_SIZE = 2
LOSE_REPLY = 0
_CODES = {401: "NotAuthenticated", 409: "IncorrectState", 412: "NoEtagMatch", 429: "TooManyRequests"}


class _Handler(BaseHTTPRequestHandler):
    cloud: "Cloud"

    def _serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        try:
            status, reply_headers, value = self.cloud.handle(self.command, self.path, headers, body)
        except NotAuthenticatedError as error:
            status, reply_headers, value = 401, {}, {"code": _CODES[401], "message": str(error)}
        except ServiceError as error:
            status, reply_headers, value = error.status, {}, {"code": error.code, "message": "refused"}
        if status == LOSE_REPLY:
            return
        content = b"" if value is None else value if isinstance(value, bytes) else json.dumps(value).encode()
        with contextlib.suppress(OSError):
            self.send_response(status)  # With a Date, which is all that tells a client how far its clock is off.
            for name, text in (
                reply_headers | {"content-length": str(len(content)), "content-type": "application/json"}
            ).items():
                self.send_header(name, text)
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_PUT = do_POST = do_DELETE = _serve

    def log_message(self, format: str, *args: object) -> None:
        pass


class Cloud:
    def __init__(self, plane: ControlPlane, directory: Path) -> None:
        self.authority = Authority(directory)
        self.pools: dict[str, Pool] = {}
        self.write_faults: list[int] = []  # HTTP statuses, or LOSE_REPLY, for the next writes.
        self.requests: list[Object] = []  # Those with a good signature.
        self._api = plane.api
        self._subnet = Subnet()
        self._by_retry_token: dict[str, tuple[dict[str, str], Any]] = {}
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        handler = type("Handler", (_Handler,), {"cloud": self})
        self._servers = [ThreadingHTTPServer(("127.0.0.1", 0), handler) for _ in range(2)]
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(plane.authority, plane.directory / "server.key")
        self._servers[1].socket = tls.wrap_socket(self._servers[1].socket, server_side=True)
        self.url = f"http://127.0.0.1:{self._servers[0].server_port}"
        for server in self._servers:
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()

    def close(self) -> None:
        self._stopping.set()
        self._worker.join()
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def addresses(self) -> dict[str, str]:
        """Points every address that the provider could use at this stand-in."""
        services = dict.fromkeys(
            ("OCI_COMPUTE_ENDPOINT", "OKE_HOST_OVERRIDE", "OCI_SDK_AUTH_CLIENT_REGION_URL"), self.url
        )
        identity = {
            "KUBERNETES_SERVICE_HOST": "127.0.0.1",
            "OCI_WORKLOAD_IDENTITY_PORT": str(self._servers[1].server_port),
        }
        return services | identity | {"OCI_METADATA_BASE_URL": f"{self.url}/opc/v2"}

    def add(self, pool: Pool) -> Pool:
        with self._lock:
            self.pools[pool.ocid] = pool
        return pool

    def _work(self) -> None:
        while not self._stopping.wait(0.15):
            with self._lock, contextlib.suppress(ApiError):
                for pool in self.pools.values():
                    pool.step(self._api, self._subnet)

    def handle(self, method: str, target: str, headers: dict[str, str], body: bytes) -> tuple[int, dict[str, str], Any]:
        with self._lock:
            if target.startswith("/opc/v2/"):
                return 200, {}, self._metadata(target, headers)
            if target == "/resourcePrincipalSessionTokens":
                if headers.get("authorization") != "Bearer " + (self.authority.directory / "token").read_text():
                    raise NotAuthenticatedError("not the pod's token")
                return 200, {}, self.authority.exchange(json.loads(body))
            self.authority.verify(method, target, headers, body)
            if target == "/v1/x509":
                return 200, {}, self.authority.federate(json.loads(body))
            self.requests.append(
                {"method": method, "uri": self.url + target, "headers": headers, "body": body.decode()}
            )
            fault = self.write_faults.pop(0) if method != "GET" and self.write_faults else None
            if fault:
                raise ServiceError(fault, _CODES.get(fault, "InternalServerError"))
            reply_headers, value = self._serve(method, target, headers, json.loads(body or "{}"))
            return LOSE_REPLY if fault == LOSE_REPLY else 202 if value is None else 200, reply_headers, value

    def _metadata(self, target: str, headers: dict[str, str]) -> bytes:
        if headers.get("authorization") != "Bearer Oracle":
            raise NotAuthenticatedError("the metadata service needs its header")
        name = target.rpartition("/")[2]
        if name == "region":
            return b"phx"
        if not name.endswith(".pem"):
            raise ServiceError(404, "NotFound")
        return (self.authority.directory / ("key.pem" if name == "key.pem" else "cert.pem")).read_bytes()

    def _serve(self, method: str, target: str, headers: dict[str, str], body: Object) -> tuple[dict[str, str], Any]:
        url = urlsplit(target)
        path, query = url.path.split("/")[1:], dict(parse_qsl(url.query))
        token = headers.get("opc-retry-token", "")
        if token in self._by_retry_token:
            return self._by_retry_token[token]
        pool = self.pools.get(path[2]) if len(path) > 2 else None
        if pool and headers.get("if-match", pool.etag) != pool.etag:
            raise ServiceError(412, _CODES[412])
        value = serve_pool(pool, method, path[3:], query, body) if pool else serve_other(self.pools, path, query)
        if not isinstance(value, list):
            reply_headers = {"etag": pool.etag} if pool else {}
            if pool and value is None:
                reply_headers["opc-work-request-id"] = pool.work_requests[-1]["id"]
            if token:
                self._by_retry_token[token] = reply_headers, value
            return reply_headers, copy.deepcopy(value)
        start = int(query.get("page", "at/0").partition("/")[2])
        more = {"opc-next-page": f"at/{start + PAGE_SIZE}"} if start + PAGE_SIZE < len(value) else {}
        return more, copy.deepcopy(value[start : start + PAGE_SIZE])
