"""Finds the examples in the manual."""

import re
import subprocess
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("packages/*/README.md")),
]

FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?:#!.*\n)?(?:#|//) (~?[\w./-]+\.\w+)\n")


@dataclass(frozen=True)
class Example:
    """A fenced block, or one command of a shell block."""

    language: str
    line: int
    text: str
    # What the page says that a command prints.
    shown: str = ""

    @property
    def file(self) -> str | None:
        """The file that the block's first comment says that it is."""
        named = FILE_NAME.match(self.text)
        return named[1] if named else None


def name(page: Path) -> str:
    """What the page's files under `pages` are called."""
    if page.parent.parent.name == "packages":
        return f"{page.parent.name}-readme"
    return page.stem.lower()


def examples(page: Path) -> Iterator[Example]:
    text = page.read_text()
    for fence in FENCE.finditer(text):
        line = text.count("\n", 0, fence.start()) + 2
        block = Example(fence[2], line, textwrap.dedent(fence[3]))
        if block.language in ("sh", "console") and not block.file:
            yield from commands(block)
        elif block.language not in ("text", "markdown"):
            yield block


def commands(block: Example) -> Iterator[Example]:
    prompt = "$ " if block.language == "console" else ""
    lines = block.text.splitlines()
    at = 0
    while at < len(lines):
        start, command = at, lines[at].removeprefix(prompt)
        at += 1
        while at < len(lines) and not is_whole(command):
            command += "\n" + lines[at]
            at += 1
        end = at
        while at < len(lines) and not lines[at].startswith(prompt):
            at += 1
        if command.strip() and not command.startswith("#"):
            yield Example("sh", block.line + start, command, "\n".join(lines[end:at]))


def is_whole(command: str) -> bool:
    parsed = subprocess.run(["bash", "-n"], input=command, capture_output=True, text=True)
    return not command.endswith("\\") and not parsed.stderr


def mentions(page: Path) -> list[str]:
    """The code between backticks in the page's prose."""
    return re.findall(r"`([^`\n]+)`", FENCE.sub("", page.read_text()))


def is_shown_as(printed: str, shown: str) -> bool:
    """Whether `shown` is all of `printed`, with `…` for any text. Ids and times may differ."""

    def plain(text: str) -> str:
        text = re.sub(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::[\d.]+)?Z?)?", "TIME", text)
        text = re.sub(r"\b([a-z])_[0-9a-z]{4,}\b", r"\1_ID", text)
        return " ".join(text.split())

    parts = (re.escape(part.strip()) for part in plain(shown).split("…"))
    return re.fullmatch(".*?".join(parts), plain(printed)) is not None
