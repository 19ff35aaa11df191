"""Runs the real plimsoll binary."""

import os
import re
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

from harness.api import wait_for
from harness.control_plane import ROOT
from harness.processes import Process

BINARY = os.environ.get("PLIMSOLL_BINARY", str(ROOT / "build/plimsoll"))


def http_get(address: str, path: str) -> str:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{address}{path}", timeout=30) as reply:
        return str(reply.read().decode())


def clock_ahead(minutes: int) -> dict[str, str]:
    """The variables that put a program's wall clock ahead. libfaketime would also stop Asio's timers."""
    names = ("LD_LIBRARY_PATH", "LD_PRELOAD", "DATEFUDGE")
    values = subprocess.check_output(["datefudge", f"+{minutes} minutes", "printenv", *names], text=True)
    variables = dict(zip(names, values.splitlines(), strict=True))
    # The loader only warns of a library that it cannot use.
    if int(subprocess.check_output(["date", "+%s"], env=variables)) < time.time() + 60 * minutes - 30:
        raise RuntimeError("datefudge does not move the clock")
    return variables


class Daemon(Process):
    """It sees none of the caller's Kubernetes or proxy variables, only those given here."""

    def __init__(
        self, directory: Path, flags: list[str], environment: dict[str, str] | None = None, program: str = BINARY
    ) -> None:
        descriptor, log = tempfile.mkstemp(prefix="plimsoll-", suffix=".log", dir=directory)
        os.close(descriptor)
        inherited = {
            name: value for name, value in os.environ.items() if name == "PATH" or name.endswith("SAN_OPTIONS")
        }
        super().__init__([program, *flags, "--address=127.0.0.1:0"], Path(log), inherited | (environment or {}))

    def wait_for_log(self, pattern: str) -> re.Match[str]:
        def search() -> re.Match[str] | None:
            running = self.running()
            found = re.search(pattern, self.log())
            if not found and not running:
                self.require_running()
            return found

        return wait_for(f"a log line matching {pattern!r}", search)

    def wait_until_leading(self) -> None:
        self.wait_for_log("caches have synced")

    def never(self, what: str, probe: Callable[[], object], seconds: float) -> None:
        """For what a timer would set off, where no pass can be waited for. The daemon must run throughout."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.require_running()
            if found := probe():
                raise AssertionError(f"{what}: {found}")
            time.sleep(0.1)

    def peak_memory_mib(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s+(\d+) kB", status)[0]) / 1024

    def address(self) -> str:
        return "127.0.0.1:" + self.wait_for_log(r"serving on port (\d+)")[1]

    def fetch(self, path: str) -> str:
        return http_get(self.address(), path)

    def metric(self, name: str, *tags: str) -> float:
        """The sum of the samples that have all the tags."""
        samples = [line for line in self.fetch("/metrics").splitlines() if re.match(rf"{name}[ {{]", line)]
        return sum(float(line.rsplit(" ", 1)[1]) for line in samples if all(tag in line for tag in tags))
