"""A loopback TCP relay in front of one API server: a plain one, or an HTTP proxy that accepts CONNECT."""

import contextlib
import socket
import threading
from collections.abc import Iterator


class Relay:
    """Whatever a CONNECT asks for, the connection goes to the one port given here."""

    def __init__(self, target_port: int, *, proxy: bool = False, host: str = "127.0.0.1") -> None:
        self.connect_lines: list[str] = []
        self._target_port = target_port
        self._proxy = proxy
        self._listener = socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        self.port = int(self._listener.getsockname()[1])
        self._sockets: list[socket.socket] = []
        self._silenced: set[socket.socket] = set()
        self._down = False
        threading.Thread(target=self._accept, daemon=True).start()

    def silence(self) -> None:
        """The connections that are open now stay open and carry nothing more."""
        self._silenced.update(self._sockets)

    @contextlib.contextmanager
    def outage(self) -> Iterator[None]:
        """Cuts the connections that are open, and each new one."""
        self._down = True
        for each in list(self._sockets):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        try:
            yield
        finally:
            self._down = False

    def close(self) -> None:
        for each in (self._listener, *self._sockets):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self._down:
                    client.close()
                    continue
                if self._proxy:
                    self.connect_lines.append(client.recv(4096).decode().splitlines()[0])
                    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                server = socket.create_connection(("127.0.0.1", self._target_port))
                self._sockets += [client, server]
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if source not in self._silenced:
                    sink.sendall(data)
            if source not in self._silenced:
                sink.shutdown(socket.SHUT_WR)
