"""The manual names only commands, options and pages that exist."""

import re

import pytest
import typer
from markdown_it import MarkdownIt

from reviewkit.cli.main import app
from tests.harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def leaves(command, path=()):
    if not hasattr(command, "commands"):
        return {path: command}
    return {
        key: x for name, each in command.commands.items() for key, x in leaves(each, (*path, name)).items()
    }


COMMANDS = leaves(typer.main.get_command(app))
OPTIONS = {path: {"--help", *(o for p in each.params for o in p.opts)} for path, each in COMMANDS.items()}
GROUPS = {path[0] for path in COMMANDS if len(path) > 1}


def tokens(text):
    for block in MarkdownIt().enable("table").parse(text):
        yield from (block, *(block.children or ()))


def examples(text):
    """Each as what follows `reviewkit`, which an example within a sentence or a table may leave out."""
    for token in tokens(text):
        if token.type == "fence":
            yield from re.findall(
                r"(?m)^(?:\$ )?(?:\w+=\S+ )*reviewkit (.*)", token.content.replace("\\\n", "")
            )
        elif token.type == "code_inline":
            first, _, rest = token.content.partition(" ")
            if first == "reviewkit" and rest:
                yield rest
            elif (first,) in COMMANDS or (first in GROUPS and rest):
                yield token.content


def command_of(example):
    words = tuple(example.split())
    return words[: 2 if words[0] in GROUPS else 1]


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text.partition(" #")[0]))


def faults(text):
    for example in examples(text):
        if (command := command_of(example)) in COMMANDS:
            yield from (f"{name} in: {example}" for name in options_in(example) - OPTIONS[command])
        elif not (example in GROUPS or command[-1] == "--help"):
            yield f"no such command: {example}"


def anchors(page):
    found = list(tokens(page.read_text("utf-8")))
    titles = (found[n + 1].content for n, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_reference_has_every_command():
    listed = {command_of(each) for each in examples((ROOT / "docs" / "commands.md").read_text("utf-8"))}
    assert not COMMANDS.keys() - listed


def test_every_option_has_help():
    assert not [(path, p.name) for path, each in COMMANDS.items() for p in each.params if not p.help]


@every_page
def test_examples_name_real_commands_and_options(page):
    assert not list(faults(page.read_text("utf-8")))


def test_a_wrong_example_is_noticed():
    text = "`round begin`, `reviewkit rate` and\n```sh\nreviewkit gate x.csv --judge a \\\n  --kappa 1\n```"
    assert [fault.split()[0] for fault in faults(text)] == ["no", "no", "--kappa"]


@every_page
def test_relative_links_resolve(page):
    for token in tokens(page.read_text("utf-8")):
        target = token.attrGet("href") or token.attrGet("src")
        if target and ":" not in target:
            name, _, anchor = target.partition("#")
            file = page.parent / name if name else page
            assert file.exists(), target
            assert not anchor or anchor in anchors(file), target
