"""Follows each page as a reader would: from top to bottom, in an empty folder.

python  After a paragraph that ends in a file's name and a colon, it is saved as that file. Any
        other is run after the page's earlier ones, with its `test_` functions that take no fixture.
sh      With a `text` block next, it is run. The output must contain that text, in which `...`
        stands for anything. One that starts with `cd` sweeps a project: only its first finding's
        trial is played here, and `make bench` compares the rest.
        The `stepstorm` commands of any other, and of `yaml`, are only parsed.
others  Each needs a test of its own, named in `OWN_TESTS`.
"""

import re
import shlex
import shutil
import sys
from contextlib import chdir, contextmanager
from inspect import unwrap
from itertools import pairwise
from pathlib import Path
from types import ModuleType

import pytest
import typer
from judging import kinds, play, traced
from manual import PAGES, ROOT, all_blocks, blocks, is_excerpt, prose_of

from stepstorm.cli.app import app, exit_code_of
from stepstorm.cli.config import configured_defaults
from stepstorm.harness.model.history import CallEnded
from stepstorm.harness.model.scenario import Scenario
from stepstorm.properties.profiles import PROFILES
from stepstorm.properties.registry import SUITES

COMMANDS = typer.main.get_command(app)

OWN_TESTS = {
    ("adapters", "python"): "targets/test_python_targets.py",
    ("architecture", "py"): "docs/test_examples.py",
    ("chaos", "py"): "chaos/test_process.py",
    ("cli", "py"): "export/test_command.py",
    ("cli", "toml"): "docs/test_examples.py",
    ("formats", "json"): "docs/test_examples.py",
    ("models", "py"): "chaos/test_bad_answers.py",
    ("protocol", "jsonl"): "targets/test_protocol.py",
}
"""Where the blocks are tested that following their page does not reach."""


def commands_in(script):
    """The arguments of each stepstorm command, less redirections and bash's arrays."""
    joined = re.sub(r'\\\n|"\$\{\w+\[@\]\}"| > \S+', "", script).replace('"$(nproc)"', "2")
    lines = re.findall(r"^ *stepstorm (.*)", joined, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def transcripts(page):
    """Each `sh` block that has its output next, with that output."""
    pairs = pairwise(all_blocks(page))
    return {one: two for one, two in pairs if (one.language, two.language) == ("sh", "text")}


def assert_prints(script, shown, capsys):
    capsys.readouterr()
    [arguments], folder = commands_in(script), "."
    if project := re.match(r"cd (.+)", script):
        folder = shutil.copytree(ROOT / project[1], project[1])
        shown, trial = re.match(r"(?s)(.*?)  seen in .*?first ([^\n]+)", shown).groups()
        arguments += ["--fault", trial]
    with chdir(folder):
        code, printed = exit_code_of(arguments), capsys.readouterr().out
    assert is_excerpt(shown, printed), printed
    assert code == (3 if "Could not test" in shown else 1 if "FAIL" in shown else 0)


def run_python(page, block, module):
    # The padding makes a traceback point at the page's own lines.
    source = "\n" * (block.line - 1) + block.text
    exec(compile(source, ROOT / page, "exec"), vars(module))
    for name in re.findall(r"^def (test_\w+)\(\)", block.text, re.MULTILINE):
        getattr(module, name)()


def has_examples(page):
    return blocks(page, "python") or transcripts(page)


def with_mark(page):
    # Each of that page's searches starts processes, and tests/reducers runs its transcript too.
    return pytest.param(page, marks=[pytest.mark.long] if page == "docs/reducers.md" else [])


@pytest.mark.usefixtures("unmeasured_programs")
@pytest.mark.parametrize("page", [with_mark(page) for page in PAGES if has_examples(page)])
def test_the_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    module, outputs = ModuleType("reader"), transcripts(page)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    for block in all_blocks(page):
        if block in outputs:
            assert_prints(block.text, outputs[block].text, capsys)
        elif block.language == "python" and block.file:
            Path(block.file).write_text(block.text, encoding="utf-8")
        elif block.language == "python":
            run_python(page, block, module)


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_parse(page):
    for script in blocks(page, "sh") + blocks(page, "yaml"):
        for name, *arguments in commands_in(script):
            given = COMMANDS.commands[name].make_context(name, arguments).params
            assert set(given.get("suite") or ()) <= {suite.name for suite in SUITES}


def is_reached(block, outputs):
    if block.language == "python" and block.file:
        return any(block.file in script.text for script in outputs)
    return block.language in ("python", "sh", "yaml") or block in outputs.values()


def test_no_block_goes_untested():
    unreached = {
        (Path(page).stem, block.language)
        for page in PAGES
        for block in all_blocks(page)
        if not is_reached(block, transcripts(page))
    }
    assert unreached == OWN_TESTS.keys()
    for (page, language), file in OWN_TESTS.items():
        source = (ROOT / "tests" / file).read_text(encoding="utf-8")
        assert f'blocks("docs/{page}.md", "{language}")' in source


@pytest.mark.parametrize("page", PAGES)
def test_no_command_escapes_in_an_indented_block(page):
    assert re.findall(r"^ {4,}(?:stepstorm|make|python) .*", prose_of(page), re.MULTILINE) == []


@pytest.mark.long
def test_the_corrected_graph_passes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    [[name, graph, *options]] = commands_in(blocks("docs/answers.md", "sh")[0])
    assert exit_code_of([name, f"{graph}:fixed", *options]) == 0


def test_the_test_that_takes_fixtures_passes(virtual_clock, faults):
    exec(blocks("docs/pytest.md", "python")[1], names := {})
    names["test_an_hour_takes_no_time"](virtual_clock, faults)


def test_the_test_that_draws_scenarios_passes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks("docs/pytest.md", "python")[2], names := {})
    with contextmanager(unwrap(names["play"]))() as play:
        names["test_retries"](play)


def test_the_scenario_crashes_and_recovers():
    _, example = blocks("docs/formats.md", "json")
    history = play(Scenario.model_validate_json(example))
    endings = [event.how for event in history if isinstance(event, CallEnded)]
    assert endings == ["crashed", "returned"]


@pytest.mark.parametrize(
    ("command", "key", "value"),
    [("run", "suite", ["retry", "resume"]), ("chaos", "input", ['{"order": 1}'])],
)
def test_the_configuration_gives_defaults(tmp_path, command, key, value):
    (tmp_path / "pyproject.toml").write_text(*blocks("docs/cli.md", "toml"))
    context = typer.main.get_command(app).make_context("stepstorm", [command])
    assert configured_defaults(tmp_path, command, context)[key] == value


def test_the_new_clause_rejects_its_history():
    names = {"__package__": "stepstorm.properties.retry", "__name__": "retry_input"}
    for example in blocks("docs/architecture.md", "py"):
        exec(example, names)
    [clause], [case] = names["CLAUSES"], names["CASES"]
    honest, spoiled = (
        list(clause.judge(traced(case.scenario, history), PROFILES["spec"]))
        for history in (None, case.spoiled())
    )
    assert honest
    assert (kinds(honest), kinds(spoiled)) == (set(), {case.kind})


def test_the_files_that_the_architecture_names_exist():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    named = re.findall(r"`((?:\w+/)+(?:\w+\.py)?)`", page)
    from_the_root = [name for name in named if (ROOT / name.partition("/")[0]).is_dir()]
    assert len(from_the_root) > 10
    assert [name for name in from_the_root if not (ROOT / name).exists()] == []
