import re

import pytest
import typer

from stepstorm.cli.app import app

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_help_explains_each_flag_and_shows_no_python_types(cli, name):
    outcome = cli(name, "--help")
    assert outcome.code == 0
    assert re.findall(r"<\w+>|\bNone\b|x>=|<=x|[{}]|\b(?:TEXT|INTEGER)\b", outcome.out) == []
    for parameter in COMMANDS[name].params:
        assert parameter.help
        is_argument = parameter.param_type_name == "argument"
        assert (
            f"  {parameter.metavar if is_argument else parameter.opts[0]} "
            in outcome.out.replace("\n", " ")
        )


def test_the_list_of_commands_cuts_no_sentence_short(cli):
    listed = " ".join(cli("--help").out.partition("Commands:")[2].split())
    for name, command in COMMANDS.items():
        assert f"{name} {command.help.splitlines()[0]}" in listed
