"""The docs against the product."""

import argparse
import re
import tomllib
from dataclasses import fields
from pathlib import Path

import pytest

from bot.cli.arguments import build_parser
from bot.settings import Budgets
from review.policy import Policy
from review.sandbox.protocol import Caps
from training.recipes import Recipe
from training.retraining.options import Options

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
DOCS = "\n".join(PAGES.values())


def commands(parser=None):
    """Each command's words, with its long options."""
    parser = parser or build_parser()
    shown = (action for action in parser._actions if action.help != argparse.SUPPRESS)
    yield parser.prog, {name for action in shown for name in action.option_strings if name.startswith("--")}
    for action in parser._actions:
        for child in action.choices.values() if isinstance(action, argparse._SubParsersAction) else ():
            yield from commands(child)


def is_documented(command, text):
    """In full, or in the first column of a table that its parent command heads."""
    parent, _, word = command.rpartition(" ")
    tables = re.findall(rf"^(?:#+|\|) `{parent}`.*\n+((?:\|.*\n)+)", text, re.MULTILINE)
    cells = [row.split("|")[1] for table in tables for row in table.splitlines()]
    return bool(re.search(rf"{command}(?![\w-])", text) or re.search(rf"`{word}[ `]", " ".join(cells)))


def test_a_code_span_elsewhere_does_not_document_a_command():
    page = "| `cupper models` | Does |\n|---|---|\n| `pull --repo X` | Before `push` |\n\n`list` it.\n"
    commands = ("models pull", "models push", "models list", "data pull", "model")
    assert [each for each in commands if is_documented(f"cupper {each}", page)] == ["models pull"]


def test_every_command_and_option_is_documented():
    for command, options in commands():
        assert is_documented(command, DOCS), command
        assert not {each for each in options - {"--help"} if not re.search(rf"{each}(?![\w-])", DOCS)}, (
            command
        )


def test_every_command_line_in_the_docs_uses_options_that_exist():
    known = dict(commands())
    for line in re.findall(r"(?<![\w./-])(?:\.venv/bin/)?(cupper [a-z][^`\n|#&;>]*)", DOCS):
        words = line.partition(" -- ")[0].split()
        command = next((name for size in (3, 2) if (name := " ".join(words[:size])) in known), None)
        assert command, line
        assert set(re.findall(r"--[a-z-]+", " ".join(words))) <= known[command], line


def test_the_variables_in_the_docs_are_those_that_are_read():
    sources = [*ROOT.glob("bot/**/*.py"), ROOT / "compose.yaml"]
    read = {name for path in sources for name in re.findall(r"\bCUPPER_[A-Z_]*[A-Z]\b", path.read_text())}
    read |= {f"CUPPER_SANDBOX_{each.name.upper()}" for each in fields(Caps)}
    read |= {f"CUPPER_{each.name.upper()}_SECONDS" for each in fields(Budgets)}
    read |= {f"CUPPER_{role}_ADAPTER" for role in ("CRITIC", "SELECTOR", "EDITOR")}
    assert set(re.findall(r"\bCUPPER_[A-Z_]*[A-Z]\b", DOCS)) == read


def test_the_documented_defaults_are_the_defaults():
    page = PAGES[ROOT / "docs/configuration.md"]
    shown = tomllib.loads(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    assert Policy.model_validate(shown).model_dump() == Policy().model_dump()
    sections = (
        section for section in Policy().model_dump(by_alias=True).values() if isinstance(section, dict)
    )
    assert [key for section in sections for key in section if key not in page] == []


@pytest.mark.parametrize(("shape", "page"), [(Recipe, "training"), (Options, "retraining")])
def test_every_key_of_a_run_is_documented(shape, page):
    assert [key for key in shape.model_fields if f"`{key}`" not in PAGES[ROOT / f"docs/{page}.md"]] == []


def test_every_link_leads_somewhere():
    for path, text in PAGES.items():
        for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            page = (path.parent / target).resolve() if target else path
            titles = re.findall(r"^#+ (.*)", PAGES.get(page, ""), re.MULTILINE)
            anchors = {"", *(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in titles)}
            assert page.exists() and heading in anchors, f"{path.name}: {target}#{heading}"
