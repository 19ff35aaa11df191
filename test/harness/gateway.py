"""A loopback HTTPS gateway in front of the real API server, which can throttle one path or delay watch events."""

import contextlib
import http.client
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness.control_plane import ControlPlane


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    gateway: "Gateway"

    def handle(self) -> None:
        with contextlib.suppress(OSError, http.client.HTTPException):
            super().handle()

    def _serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.gateway.requests.append(f"{self.command} {self.path}")
        if self.gateway.throttled and self.gateway.throttled in self.path:
            self.send_response(429)
            self.send_header("Retry-After", "1")
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        with contextlib.closing(self.gateway.connect()) as upstream:
            upstream.request(self.command, self.path, body or None, dict(self.headers))
            self._pass_on(upstream.getresponse())

    def _pass_on(self, reply: http.client.HTTPResponse) -> None:
        self.send_response_only(reply.status)
        for name, value in reply.getheaders():
            if name.lower() not in ("content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while data := reply.read1(65536):
            if "watch=true" in self.path:
                self.gateway.watches_flow.wait()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = _serve

    def log_message(self, format: str, *args: object) -> None:
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # Every watch connects at once.


class Gateway:
    def __init__(self, plane: ControlPlane) -> None:
        self.requests: list[str] = []
        self.throttled = ""  # A path that contains this gets a 429.
        self.watches_flow = threading.Event()
        self.watches_flow.set()
        self._plane = plane
        self._trust = ssl.create_default_context(cafile=plane.authority)
        self._upstream: list[socket.socket] = []
        self._server = _Server(("127.0.0.1", 0), type("Handler", (_Handler,), {"gateway": self}))
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(plane.authority, plane.directory / "server.key")
        self._server.socket = tls.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def kubeconfig(self) -> Path:
        """The shipped service account's, through this gateway."""
        server = f"https://127.0.0.1:{self._server.server_port}"
        return self._plane.kubeconfig("gateway", {"token": self._plane.token_for()}, server=server)

    def connect(self) -> http.client.HTTPSConnection:
        connection = http.client.HTTPSConnection("127.0.0.1", self._plane.port, context=self._trust)
        connection.connect()
        self._upstream.append(connection.sock)
        return connection

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
        self.watches_flow.set()
        for each in self._upstream:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
