"""Runs the examples of docs/chaos.md."""

import re
import shlex

import typer
from chaos_manual import MANUAL, blocks

from stepstorm import chaos
from stepstorm.cli.app import app


def test_the_first_example_prints_what_the_manual_shows_and_its_fix_passes(cli):
    [command], [output] = blocks("sh"), blocks("text")
    arguments = shlex.split(command.replace("\\\n", ""))[1:]
    outcome = cli(*arguments)
    assert outcome.code == 1
    assert re.fullmatch(re.escape(output).replace(r"\.\.\.", ".*"), outcome.out, re.DOTALL)
    arguments[1] += ":fixed"
    assert cli(*arguments).code == 0


def test_the_python_examples_run():
    examples, names = blocks("python"), {}
    assert len(examples) == 2
    for example in examples:
        exec(example, names)


def test_every_option_and_public_name_is_in_the_manual():
    parameters = typer.main.get_command(app).commands["chaos"].params
    flags = [flag for parameter in parameters for flag in parameter.opts if flag.startswith("--")]
    assert [name for name in (*flags, *chaos.__all__) if f"`{name}" not in MANUAL] == []
