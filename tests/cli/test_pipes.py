"""Files may be pipes, which can be read only once and must not be replaced."""

import json
import os
from pathlib import Path

import pytest

from stepstorm import UsageError, replay
from stepstorm.cli.app import exit_code_of

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture
def piped(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reader, writer = os.pipe()

    def path_to(sample):
        os.write(writer, (SAMPLES / sample).read_bytes())
        os.close(writer)
        return f"/dev/fd/{reader}"

    yield path_to
    os.close(reader)


def test_a_finding_of_run(cli, piped):
    assert cli("replay", piped("replay-1.json")).code == 1


def test_a_finding_of_chaos(piped):
    assert exit_code_of(["replay", piped("chaos-replay-1.json"), "--trust"]) == 1


def test_a_finding_of_reducers(piped, capsys):
    assert exit_code_of(["export", piped("reducers-replay-1.json")]) == 0
    assert "assert " in capsys.readouterr().out


@pytest.mark.parametrize("command", ["chaos", "reducers"])
def test_the_function_leaves_other_findings_to_the_command(command):
    with pytest.raises(UsageError, match=f"is a finding of `{command}`"):
        replay(SAMPLES / f"{command}-replay-1.json")


def test_a_report_may_go_into_a_pipe(cli):
    reader, writer = os.pipe()
    with open(reader, "rb") as pipe:
        code = cli("replay", SAMPLES / "replay-1.json", "--json", f"/dev/fd/{writer}").code
        os.close(writer)
        assert (code, json.load(pipe)["command"]) == (1, "replay")
