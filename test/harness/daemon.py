"""Runs the real plimsoll binary."""

import os
import re
import tempfile
import urllib.request
from pathlib import Path

from harness.api import wait_for
from harness.control_plane import ROOT
from harness.processes import Process

BINARY = os.environ.get("PLIMSOLL_BINARY", str(ROOT / "build/plimsoll"))


def http_get(address: str, path: str) -> str:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{address}{path}", timeout=30) as reply:
        return str(reply.read().decode())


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

    def address(self) -> str:
        return "127.0.0.1:" + self.wait_for_log(r"serving on port (\d+)")[1]

    def fetch(self, path: str) -> str:
        return http_get(self.address(), path)

    def metric(self, name: str, *tags: str) -> float:
        """The sum of the samples that have all the tags."""
        samples = [line for line in self.fetch("/metrics").splitlines() if re.match(rf"{name}[ {{]", line)]
        return sum(float(line.rsplit(" ", 1)[1]) for line in samples if all(tag in line for tag in tags))
