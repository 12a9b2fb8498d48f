"""Every example in the manual does what its page says. See README.md."""

import re
import shlex
import subprocess
import tomllib
from functools import cache
from pathlib import Path

import pytest
import sandbox
from blocks import PAGES, ROOT, Example, examples, is_shown_as, mentions, name

NOT_RUN = tomllib.loads((Path(__file__).parent / "not-run.toml").read_text())

each_page = pytest.mark.parametrize("page", PAGES, ids=name)


def is_excused(example: Example) -> bool:
    return example.text.startswith(tuple(NOT_RUN))


def fault(example: Example, outcome: sandbox.Outcome) -> str | None:
    if outcome.exit is None:
        return "was not reached"
    if example.shown.strip():
        return None if is_shown_as(outcome.printed, example.shown) else "prints something else"
    fine = {0, *map(int, re.findall(r"#.*\bexits? (\d+)", outcome.command))}
    if "seamgate check" in outcome.command:
        fine |= {2, 3}
    return None if outcome.exit in fine else f"exits with {outcome.exit}"


@each_page
def test_examples_run(page: Path, tmp_path: Path) -> None:
    tried = [own for own in examples(page) if own.language != "rust" and not is_excused(own)]
    unknown = [own.line for own in tried if not sandbox.can_run(own)]
    assert not unknown, f"nothing runs the blocks at the lines {unknown}"
    outcomes = sandbox.run(name(page), tried, tmp_path) if tried else []
    faults = [
        f"{page.name}:{example.line}: `{outcome.command}` {found}\n{outcome.printed}"
        for example, outcome in zip(tried, outcomes, strict=True)
        if (found := fault(example, outcome))
    ]
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


def test_rust_examples_are_doctests() -> None:
    def code(text: str) -> str:
        return "".join(re.sub(r"//.*", "", text).split())

    sources = "".join(file.read_text() for file in ROOT.glob("crates/*/src/**/*.rs"))
    doctests = code("\n".join(re.findall(r"^ *//[/!] (?!# )(.*)", sources, re.MULTILINE)))
    blocks = [own for page in PAGES for own in examples(page) if own.language == "rust"]
    assert blocks
    assert [own.text for own in blocks if code(own.text) not in doctests] == []


@cache
def usage(*command: str) -> str:
    return subprocess.check_output([sandbox.SEAMGATE, *command, "--help"], text=True)


def unknown_words(text: str) -> list[str]:
    """The subcommands and options that `text` gives to seamgate, and that its help lacks."""
    unknown = []
    calls = re.findall(r"(?:^|[|&;(]|: |npx|bin/) *seamgate ([^|&;#,)\n]*)", text, re.MULTILINE)
    for call in calls:
        words = shlex.split(re.sub(r"""(['"]).*?(\1|$)|\\$""", "X", call))
        command: tuple[str, ...] = ()
        for position, word in enumerate(words):
            if word == "--":
                break
            if re.search(rf"^  {re.escape(word)}  ", usage(*command), re.MULTILINE):
                command += (word,) if word != "help" else ()
            elif word.startswith("-") and word != "-":
                if not re.search(rf" {re.escape(word.split('=')[0])}\b(?!-)", usage(*command)):
                    unknown.append(f"{word} in: seamgate {call}")
            elif position == 0 and word.islower():
                unknown.append(f"{word} in: seamgate {call}")
    return unknown


@each_page
def test_commands_and_options_exist(page: Path) -> None:
    texts = [own.text.replace("\\\n", " ") for own in examples(page) if own.language != "rust"]
    assert [word for text in texts + mentions(page) for word in unknown_words(text)] == []


@each_page
def test_links_lead_somewhere(page: Path) -> None:
    def leads(file: str, anchor: str) -> bool:
        target = page.parent / file if file else page
        if not anchor or not target.is_file():
            return target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
        return anchor in (re.sub(r"[^\w -]", "", own).replace(" ", "-") for own in headings)

    links = re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text())
    assert [link for link in links if not leads(*link)] == []


def test_every_excuse_is_needed() -> None:
    texts = [example.text for page in PAGES for example in examples(page)]
    assert [start for start in NOT_RUN if not any(own.startswith(start) for own in texts)] == []


def test_a_wrong_example_is_caught(tmp_path: Path) -> None:
    wrong = [
        Example("sh", 1, "seamgate check ls", shown="deny: …"),
        Example("sh", 2, "seamgate tickets t_00000000"),
        Example("sh", 3, f"touch {ROOT}/outside"),
        Example("yaml", 4, "tests: [{command: ls, expect: deny}]"),
        Example("json", 5, '{"event": "before_action"}'),
        Example("python", 6, "undefined()"),
    ]
    outcomes = sandbox.run("none", wrong, tmp_path)
    assert all(outcome.exit is not None for outcome in outcomes), outcomes
    assert all(map(fault, wrong, outcomes)), outcomes
    assert len(unknown_words("seamgate nothing; seamgate log verify --al")) == 2
