"""The manual's links lead somewhere, and its commands and flags exist."""

import re
from pathlib import Path

import click
import pytest

from reviewapp.cli import main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page)):
        name, _, anchor = link.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


def unknown_words(line):
    """The subcommands and flags in a call of `reviewapp` that it does not have."""
    command, words = main, line.split()
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        name = words.pop(0)
        if not (command := command.get_command(None, name)):
            return [name]
    flags = {"--help", *(flag for option in command.params for flag in option.opts + option.secondary_opts)}
    return [word for word in words if word.startswith("--") and word not in flags]


@each_page
def test_links_resolve(page):
    links = list(links_of(page))
    assert [target for target, _ in links if not target.exists()] == []
    assert [(target.name, anchor) for target, anchor in links if anchor and anchor not in anchors_of(target)] == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in links_of(PAGES[0])}


def test_commands_and_flags_exist():
    text = "\n".join(page.read_text(encoding="utf-8") for page in PAGES).replace("\\\n", " ")
    calls = re.findall(r"(?:^ *|`|- |run: |bin/|=\w+ )reviewapp ([^`#>'\n]+)", text, re.MULTILINE)
    assert len(calls) > 50
    assert unknown_words("gate --batch a --hurry") == ["--hurry"]
    assert {call: unknown for call in calls if (unknown := unknown_words(call))} == {}
