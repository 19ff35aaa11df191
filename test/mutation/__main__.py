"""Applies each mutation to a copy of the sources, and fails if its test still passes."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from harness.control_plane import ROOT
from mutation.catalogue import RULES, SAFEGUARDS, Mutation

WORK = ROOT / "build-mutation"


def passes(target: str, check: list[str]) -> bool:
    subprocess.run(["cmake", "--build", WORK / "build", "--target", target], check=True, stdout=subprocess.DEVNULL)
    return subprocess.run(check, check=False, capture_output=True).returncode == 0


def applies(mutation: Mutation) -> bool:
    path = ROOT / mutation.file
    count = path.read_text().count(mutation.old) if path.is_file() else 0
    if count != 1:
        print(f"{mutation.name}: {mutation.old!r} must occur once in {mutation.file}, and occurs {count} times")
    return count == 1


def survives(mutation: Mutation, target: str, check: list[str]) -> bool:
    path = WORK / "source" / mutation.file
    original = path.read_text()
    path.write_text(original.replace(mutation.old, mutation.new))
    try:
        survived = passes(target, check)
    finally:
        path.write_text(original)
    print(f"{'SURVIVED' if survived else 'caught  '} {mutation.name}", flush=True)
    return survived


def main() -> int:
    parser = argparse.ArgumentParser(prog="mutation", description=__doc__)
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("recordings", nargs="?", type=Path, help="the folder that the differential test has filled")
    task.add_argument("--check", action="store_true", help="only check that each pattern occurs once in its file")
    parser.add_argument("--only", default="", help="the mutations whose name holds this text")
    options = parser.parse_args()

    stale = sum(not applies(mutation) for mutation in RULES + SAFEGUARDS)
    if stale or options.check:
        print(f"{len(RULES + SAFEGUARDS) - stale} patterns match the source, and {stale} do not")
        return 1 if stale else 0

    shutil.rmtree(WORK / "source", ignore_errors=True)
    shutil.copytree(ROOT, WORK / "source", ignore=shutil.ignore_patterns("build*", ".*"), copy_function=shutil.copy)
    # A mutation may leave a variable unused.
    configure = ["cmake", "-S", WORK / "source", "-B", WORK / "build", "-G", "Ninja", "-DCMAKE_CXX_FLAGS=-w"]
    # So that each mutation rebuilds little.
    mutated = ";".join(sorted({mutation.file for mutation in RULES + SAFEGUARDS}))
    configure += ["-DPLIMSOLL_UNITY=directory", f"-DPLIMSOLL_APART={mutated}"]
    subprocess.run([str(part) for part in configure], check=True, stdout=subprocess.DEVNULL)
    programs = WORK / "build/test"
    replay = [
        sys.executable,
        "-m",
        "differential",
        str(programs / "feasible_nodes"),
        str(options.recordings),
        "--replay",
    ]
    suites = [(RULES, "feasible_nodes", replay), (SAFEGUARDS, "simulate", [str(programs / "simulate"), "1", "1000"])]

    survivors = 0
    for mutations, target, check in suites:
        chosen = [mutation for mutation in mutations if options.only in mutation.name]
        if chosen and not passes(target, check):
            raise RuntimeError(f"{target} fails before anything is broken")
        survivors += sum(survives(mutation, target, check) for mutation in chosen)
    return 1 if survivors else 0


sys.exit(main())
