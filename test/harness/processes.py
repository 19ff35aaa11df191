"""Child processes that log to a file and do not outlive their parent."""

import signal
import socket
import subprocess
from collections.abc import Mapping
from pathlib import Path


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Process:
    def __init__(self, command: list[str], log: Path, environment: Mapping[str, str] | None = None) -> None:
        self.log_file = log
        with log.open("ab") as output:
            # In a session of its own, so that Ctrl-C reaches only the parent, which then stops things in order.
            self._child = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", *command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=environment,
                start_new_session=True,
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
