"""Runs clang-tidy on each unit of the build, and compiles alone each file that may lack an include."""

import argparse
import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build-lint"
INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)
COMMENT_OR_STRING = re.compile(r'//.*|R"\((?s:.*?)\)"|\'(?:\\.|[^\'\\])\'|"(?:\\.|[^"\\\n])*"')
# clang-format starts whatever a namespace declares in the first column.
DECLARED = re.compile(
    r"^(?:(?:struct|class|enum class|enum) (\w+)|[\w\[].*?(?<![\w:])(\w+)(?:[({\[;]| =))", re.MULTILINE
)
DECLARED_INSIDE = re.compile(r"\b(?!(?:return|co_\w+|else|throw)\b)\w+>*[&*]? (\w+)(?:\(| =)")
# Types and constants, and calls of anything but members.
USED = re.compile(r"(?<![\w.])(?<!->)(?<!std::)(k?[A-Z]\w+|\w+(?=[(<]))")


class Unit(NamedTuple):
    name: str
    sources: list[Path]
    flags: list[str]


def read_units() -> list[Unit]:
    """The largest come first, so that none is left to run alone at the end."""
    units = []
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        file, words = Path(entry["file"]), shlex.split(entry["command"])
        sources = list(map(Path, INCLUDE.findall(file.read_text()))) if file.is_relative_to(BUILD) else [file]
        flags = [word for word in words[1 : words.index("-o")] if not word.startswith("--param")]
        units.append(Unit(file.stem, sources, flags))
    joined = {source for unit in units if len(unit.sources) > 1 for source in unit.sources}
    units = [unit for unit in units if len(unit.sources) > 1 or unit.sources[0] not in joined]
    return sorted(units, key=lambda unit: -sum(source.stat().st_size for source in unit.sources))


def run(command: list[str], edit: Callable[[str], str] = str) -> bool:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode != 0:
        print(edit(done.stdout) or f"{shlex.join(command)} exited with {done.returncode}", flush=True)
    return done.returncode == 0


def tidy(llvm: str, unit: Unit) -> bool:
    """Several checks read only the main file, so the sources are pasted into one and not included by it."""
    if len(unit.sources) == 1:
        return run([f"clang-tidy-{llvm}", "--quiet", str(unit.sources[0]), "--", *unit.flags])
    lines, origins = [], []
    included: set[str] = set()
    for source in unit.sources:
        own = source.read_text().splitlines()
        lines += ["" if line in included else line for line in own]
        origins += [f"{source}:{number + 1}" for number in range(len(own))]
        included |= {line for line in own if line.startswith("#include")}
    file = BUILD / "joined" / unit.name / "joined.cpp"
    file.parent.mkdir(parents=True)
    file.write_text("\n".join(lines) + "\n")
    folder = Path(os.path.commonpath(unit.sources))
    if (folder / ".clang-tidy").exists():
        shutil.copy(folder / ".clang-tidy", file.parent)

    def with_origins(output: str) -> str:
        return re.sub(rf"{re.escape(str(file))}:(\d+)", lambda found: origins[int(found[1]) - 1], output)

    return run([f"clang-tidy-{llvm}", "--quiet", str(file), "--", *unit.flags], with_origins)


@functools.cache
def code_of(file: Path) -> str:
    return COMMENT_OR_STRING.sub("", file.read_text())


@functools.cache
def headers_of(file: Path) -> frozenset[Path]:
    direct = {ROOT / name for name in INCLUDE.findall(file.read_text()) if (ROOT / name).exists()}
    return frozenset(direct).union(*map(headers_of, direct))


@functools.cache
def declared_in(file: Path) -> frozenset[str]:
    return frozenset(kind or other for kind, other in DECLARED.findall(code_of(file)))


def may_lack_an_include(source: Path, unit: Unit) -> bool:
    """Whether it uses a name that only its unit's other files seem to bring. The compiler has the last word."""
    others = set(unit.sources).union(*map(headers_of, unit.sources)) - headers_of(source) - {source}
    names = set(USED.findall(code_of(source))) & set().union(*map(declared_in, others))
    names -= declared_in(source).union(DECLARED_INSIDE.findall(code_of(source)))
    for header in headers_of(source):
        names -= set(re.findall(r"\w+", code_of(header)))
    return bool(names)


def compile_alone(llvm: str, source: Path, unit: Unit) -> bool:
    return run([f"clang++-{llvm}", *unit.flags, "-w", "-fsyntax-only", str(source)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llvm", help="the release of LLVM")
    parser.add_argument("--each-file", action="store_true", help="run clang-tidy on each file alone")
    options = parser.parse_args()

    shutil.rmtree(BUILD / "joined", ignore_errors=True)
    units = read_units()
    if options.each_file:
        units = [Unit(source.stem, [source], unit.flags) for unit in units for source in unit.sources]
    doubtful = [(source, unit) for unit in units for source in unit.sources if may_lack_an_include(source, unit)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = [pool.submit(tidy, options.llvm, unit) for unit in units]
        jobs += [pool.submit(compile_alone, options.llvm, source, unit) for source, unit in doubtful]
        try:
            failures = sum(not job.result() for job in jobs)
        finally:
            pool.shutdown(cancel_futures=True)
    files = sum(len(unit.sources) for unit in units)
    print(f"{files} files read as {len(units)} units, and {len(doubtful)} compiled alone; {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
