"""Finds the commands in Markdown, with the output that is shown for them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

# In a block, whatever starts like a program is taken for one. Prose, flags and YAML do not.
_PROGRAM = re.compile(r"([a-z.~/][\w./-]*|\$\w+)(\s|$)|[A-Z_]+=\S* +\S")
# Code within a sentence is mostly names, so there it takes a script, or a known program with an argument.
_KNOWN = r"plimsoll|kubectl(-\w+)?|helm|kustomize|oc|clusterctl|docker|cmake|cpack|git|curl|source|sudo|ln|\$PYTHON|\."
_INLINE = re.compile(rf"([A-Z_]+=\S* +)*(({_KNOWN}|build\S*/[\w/]+) +\S|(hack/[\w-]+|\.ci/run|cpack)( |$))")
_SHELLS = ("sh", "bash", "shell", "console")
_BLOCK = re.compile(
    r"^ *```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^ *```$|(?<=\n\n)(?P<indented>(?: {4}.*\n|\n(?=\n* {4}))+)", re.M
)


@dataclass(frozen=True)
class Command:
    text: str
    line: int
    inline: bool = False
    shown: str = ""  # What follows it, after a `$ ` prompt.
    status: int = 0  # From a closing comment that says `exits with N`.


def commands_in(page: str) -> list[Command]:
    page += "\n"
    found: list[Command] = []
    for block in _BLOCK.finditer(page):
        if block["language"] in (None, "", *_SHELLS):
            part = "indented" if block["fenced"] is None else "fenced"
            first_line = page.count("\n", 0, block.start(part)) + 1
            found += _in_block(block[part], first_line, surely=block["language"] in _SHELLS)
    prose = _BLOCK.sub(lambda block: "\n" * block[0].count("\n"), page)
    for span in re.finditer(r"`([^`]+)`", prose):
        text = " ".join(span[1].split()).replace(r"\|", "|")
        if _INLINE.match(text):
            found.append(Command(text, prose.count("\n", 0, span.start()) + 1, inline=True))
    return sorted(found, key=lambda command: command.line)


def _in_block(block: str, first_line: int, *, surely: bool) -> Iterator[Command]:
    lines: list[tuple[int, str]] = []
    for number, line in enumerate(map(str.strip, block.splitlines()), first_line):
        if lines and lines[-1][1].endswith(("\\", " |", "&&")):
            lines[-1] = (lines[-1][0], lines[-1][1].removesuffix("\\").rstrip() + " " + line)
        elif line and not line.startswith("# "):
            lines.append((number, line))
    prompts = [index for index, (_, line) in enumerate(lines) if line.startswith("$ ")]
    for start, end in zip(prompts, [*prompts[1:], len(lines)], strict=False):
        number, line = lines[start]
        yield _command(line[2:], number, "\n".join(text for _, text in lines[start + 1 : end]))
    if lines and not prompts and (surely or _PROGRAM.match(lines[0][1])):
        yield from (_command(line, number, "") for number, line in lines)


def _command(line: str, number: int, shown: str) -> Command:
    text, _, comment = line.partition(" # ")
    status = re.search(r"exits with (\d+)", comment)
    return Command(text.strip(), number, shown=shown, status=int(status[1]) if status else 0)


def matches(shown: str, output: str) -> bool:
    """Spacing and empty lines do not count. `...` stands for any lines, or within a line for any part of it."""

    def lines(text: str) -> list[str]:
        return [" ".join(line.split()) + "\n" for line in text.splitlines() if line.strip()]

    parts = [r"(.*\n)*" if line == "...\n" else ".*".join(map(re.escape, line.split("..."))) for line in lines(shown)]
    return re.fullmatch("".join(parts), "".join(lines(output))) is not None
