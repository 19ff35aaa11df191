"""What a process has used, as the kernel tells it."""

import re
import time
from pathlib import Path


def cpu_seconds(pid: int) -> float:
    """Reads the process's CPU clock, since /proc counts only in hundredths."""
    return time.clock_gettime((~pid << 3) | 2)


def _mib(pid: int, field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def peak_mib(pid: int) -> float:
    return _mib(pid, "VmHWM")


def resident_mib(pid: int) -> float:
    return _mib(pid, "VmRSS")
