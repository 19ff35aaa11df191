"""Runs plimsoll's subcommands as a person would."""

import json
import subprocess
from pathlib import Path

from harness.api import Object
from harness.control_plane import ROOT
from harness.daemon import BINARY


def run(*arguments: str | Path, text: str | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run([BINARY, *arguments], input=text, capture_output=True, text=True, cwd=ROOT, timeout=60)


def ask(*arguments: str | Path, text: str | None = None) -> str:
    """Its standard output. It must succeed."""
    done = run(*arguments, text=text)
    if done.returncode != 0:
        raise AssertionError(f"it exited with {done.returncode}: {done.stderr}")
    return done.stdout


def ask_for_json(*arguments: str | Path) -> Object:
    return dict(json.loads(ask(*arguments, "-o", "json")))
