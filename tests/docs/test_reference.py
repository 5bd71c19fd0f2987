"""The manual names all that is public, and what it names exists."""

import re
from importlib import import_module

import pytest
import typer
from manual import PAGES, ROOT, blocks, prose_of, text_of

from stepstorm.cli.app import app, exit_code_of

COMMANDS = typer.main.get_command(app).commands
OWN_PAGE = {
    "chaos": "chaos",
    "check-adapter": "adapters",
    "lint": "lint",
    "reducers": "reducers",
    "run": "run",
}
"""The other commands, and the flags that several share, are described in cli.md."""
OTHER_FLAGS = {"--workaround", "--help", "--version", "--no-process", "--stepstorm-seed"}


def code_spans(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose_of(page))]


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


def flags_of(command):
    return flags_in(" ".join(name for each in COMMANDS[command].params for name in each.opts))


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_clause_reference_is_current(capsys):
    assert exit_code_of(["clauses", "--markdown"]) == 0
    assert capsys.readouterr().out == text_of("docs/clauses.md"), "run: make docs"


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        linked = (ROOT / page).parent / path if path else ROOT / page
        assert linked.exists()
        assert not anchor or anchor in anchors_of(linked), f"{path}#{anchor}"


@pytest.mark.parametrize("page", PAGES)
def test_the_paths_in_the_text_exist(page):
    top = "docs|engine|fixtures|harness|properties|reports|src|tests"
    paths = [span for span in code_spans(page) if re.fullmatch(rf"({top})/[\w./-]*", span)]
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_and_flags_in_the_text_exist(page):
    every_flag = set().union(*map(flags_of, COMMANDS))
    for span in code_spans(page):
        if command := re.match(r"stepstorm (\w[\w-]*)", span):
            assert flags_in(span) <= flags_of(command[1]) | OTHER_FLAGS, span
        elif span.startswith("--"):
            assert flags_in(span) <= every_flag | OTHER_FLAGS, span


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_is_listed_and_its_page_has_every_flag(command):
    assert f"| `stepstorm {command}" in text_of("docs/cli.md")
    spans = code_spans("docs/cli.md") + code_spans(f"docs/{OWN_PAGE.get(command, 'cli')}.md")
    described = flags_in(" ".join(spans))
    assert flags_of(command) - described == set()


@pytest.mark.parametrize(
    ("module", "pages"),
    [
        ("stepstorm", ["run", "lint", "reducers"]),
        ("stepstorm.adapters", ["adapters"]),
        ("stepstorm.chaos", ["chaos"]),
        ("stepstorm.engine", ["engine"]),
        ("stepstorm.faults", ["faults"]),
        ("stepstorm.strategies", ["pytest"]),
        ("stepstorm.testing", ["pytest"]),
    ],
)
def test_every_public_name_is_on_its_page(module, pages):
    spans = " ".join(span for page in pages for span in code_spans(f"docs/{page}.md"))
    assert set(import_module(module).__all__) - set(re.findall(r"\w+", spans)) == set()


def test_the_readme_links_every_page():
    assert [page for page in PAGES[1:] if f"]({page})" not in text_of("README.md")] == []


def test_the_make_targets_are_those_described():
    [targets] = re.findall(r"^\.PHONY: (.+)", text_of("Makefile"), re.MULTILINE)
    code = [text for page in PAGES for text in (*code_spans(page), *blocks(page, "sh"))]
    described = re.findall(r"^make ([\w-]+)", "\n".join(code), re.MULTILINE)
    assert set(described) == set(targets.split())
