"""Child processes that log to a file and do not outlive their parent."""

import signal
import socket
import subprocess
from collections.abc import Mapping
from pathlib import Path

_reservations: list[socket.socket] = []


def free_port() -> int:
    """It stays bound, so no other worker is given it. A server that sets SO_REUSEADDR, as Go's do, can still listen."""
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind(("127.0.0.1", 0))
    _reservations.append(reservation)
    return int(reservation.getsockname()[1])


class Process:
    def __init__(self, command: list[str], log: Path, environment: Mapping[str, str] | None = None) -> None:
        self.log_file = log
        with log.open("ab") as output:
            # In a group of its own, so that Ctrl-C reaches only the parent, which then stops things in order.
            # Not in a session of its own: Linux shares the CPU among sessions first, whatever their priorities.
            self._child = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", *command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=environment,
                process_group=0,
            )

    @property
    def pid(self) -> int:
        return self._child.pid

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def running(self) -> bool:
        return self._child.poll() is None

    def require_running(self) -> None:
        if not self.running():
            raise RuntimeError(f"{self.log_file.stem} exited with {self._child.returncode}:\n{self.log()[-4000:]}")

    def wait(self) -> int:
        return self._child.wait(timeout=60)

    def send(self, which: signal.Signals) -> None:
        self._child.send_signal(which)

    def stop(self, how: signal.Signals = signal.SIGKILL) -> int:
        self.send(how)
        self.send(signal.SIGCONT)
        return self.wait()

    def terminate(self) -> int:
        return self.stop(signal.SIGTERM)
