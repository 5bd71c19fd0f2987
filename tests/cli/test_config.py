import json
from pathlib import Path

import pytest

SETTINGS = """
[project]
description = "naïve 文"

[tool.stepstorm]
target = "toy"
suite = ["errors"]
seed = 7
json = "out dir/é.json"
"""


def configure(text, encoding="utf-8"):
    Path("pyproject.toml").write_bytes(text.encode(encoding))


def ran(folder="."):
    report = json.loads(Path(folder, "out dir/é.json").read_bytes())
    return report["target"]["name"], [suite["name"] for suite in report["suites"]], report["seed"]


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
def test_the_table_gives_the_defaults(cli, newline, encoding):
    configure(SETTINGS.replace("\n", newline), encoding)
    assert cli("run").code == 1
    assert ran() == ("toy", ["errors"], 7)


def test_flags_win(cli):
    configure(SETTINGS)
    cli("run", "--target", "reference", "--suite", "calm", "--seed", 2)
    assert ran() == ("reference", ["calm"], 2)


@pytest.mark.parametrize(
    ("setting", "flags", "code"),
    [
        ("examples = 5", ("--time-budget", "0.000001s"), 3),
        ("time-budget = '0.000001s'", ("--examples", 5), 0),
        ("time-budget = '0.000001s'", (), 3),
        ("examples = 5", ("--time-budget", "1s", "--examples", 5), 2),
        ("examples = 5\ntime-budget = '1s'", (), 2),
    ],
)
def test_a_flag_for_the_length_of_a_run_wins_over_either_key(cli, setting, flags, code):
    configure(f"[tool.stepstorm]\n{setting}\n")
    assert cli("run", *flags).code == code


def test_a_subfolder_finds_the_table_and_its_paths(cli, monkeypatch):
    configure(SETTINGS)
    Path("sub").mkdir()
    monkeypatch.chdir("sub")
    configure("[project]\n")
    cli("run")
    assert ran("..") == ("toy", ["errors"], 7)


def test_a_path_that_may_be_written_starts_from_the_files_folder(cli, monkeypatch):
    configure("[tool.stepstorm.chaos]\nallow-write = ['log']\ninput = {}\n")
    Path("sub").mkdir()
    monkeypatch.chdir("sub")
    Path("app.py").write_text(
        "from chaos_graphs import doing\ngraph = doing(lambda: open('log', 'a').close())"
    )
    assert "--allow-write log" in cli("chaos", "app.py:graph").out
    assert not Path("log").exists()


@pytest.mark.usefixtures("unmeasured_programs")
def test_another_command_has_a_table_of_its_own(cli, monkeypatch):
    configure(SETTINGS + '[tool.stepstorm.reducers]\nspecs = "mine.py:join"\nexamples = 20\n')
    Path("mine.py").write_text("def join(a: list[int], b: list[int]):\n    a += b\n    return a\n")
    Path("sub").mkdir()
    monkeypatch.chdir("sub")
    outcome = cli("reducers")
    assert (outcome.code, "no-mutation" in outcome.out) == (1, True)
    assert not Path("../out dir").exists()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("suites = []", "unknown key 'suites'. Did you mean 'suite'?"),
        ("time_bugdet = 1", "Did you mean 'time-budget'?"),
        ("require = []", "Put it under [tool.stepstorm.reducers]"),
        ("update-baseline = true", "Pass --update-baseline on the command line"),
        ("jobs = 0", "jobs under [tool.stepstorm] is wrong"),
        ("examples = true", "not true or false"),
        ("target = ['a', 'b']", "give one value"),
        ("chaos = 1", "chaos must be a table"),
        ("[tool.stepstorm.lint]\nbasline = 'b'", "Did you mean 'baseline'?"),
        ("seed = ", "not valid TOML"),
        ("seed = " + "[" * 5000, "not valid TOML"),
        ("#" * 2**20, "larger than 1 MiB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_table_is_refused(cli, text, complaint):
    configure(f"[tool.stepstorm]\n{text}\n")
    outcome = cli("run")
    assert (outcome.code, "pyproject.toml" in outcome.err) == (2, True)
    assert complaint in outcome.err


def test_utf_16_is_named_as_the_cause(cli):
    configure(SETTINGS, "utf-16")
    assert "Save it as UTF-8" in cli("run").err
