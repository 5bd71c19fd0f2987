import json
from pathlib import Path

import pytest


def saved(name, verdicts, *found, **fields):
    """A report with only the keys that every release keeps."""
    document = {
        "format": 1,
        "command": "run",
        "seed": 1,
        "scenarios": 10,
        "target": {"name": "engine", "version": name},
        "clauses": [
            {
                "id": clause,
                "suite": "s",
                "verdict": verdict,
                "exercised": int(verdict != "not-exercised"),
            }
            for clause, verdict in verdicts.items()
        ],
        "findings": [{"id": it, "check": it.split("/")[0], "summary": "why"} for it in found],
    }
    Path(name).write_text(json.dumps(document | fields))
    return name


def section(text, title):
    return text.partition(title)[2].partition("\n\n")[0]


def test_each_change_is_put_under_its_heading(cli):
    old = {"a": "fail", "b": "fail", "c": "fail", "d": "pass", "e": "unsupported", "f": "pass"}
    new = {"a": "pass", "b": "fail", "c": "not-exercised", "d": "fail", "e": "fail", "f": "differs"}
    outcome = cli(
        "diff", saved("1", old, "a/x", "b/x", "c/x"), saved("2", new, "b/x", "b/y", "d/x", "e/x")
    )
    assert outcome.code == 1
    assert section(outcome.out, "Fixes").split() == ["(1)", "a/x", "why"]
    assert section(outcome.out, "Still failing").split() == ["(1)", "b/x"]
    assert section(outcome.out, "Leaves untested").split() == ["(1)", "c"]
    assert section(outcome.out, "Breaks").split() == ["(2)", "b/y", "why", "d/x", "why"]
    assert "e/x" in section(outcome.out, "not tested before")
    assert "f (pass to differs)" in outcome.out


def test_real_reports_in_both_directions(cli):
    cli("run", "--target", "toy", "--seed", 1, "--json", "buggy.json")
    cli("run", "--seed", 2, "--json", "mended.json")
    assert cli("diff", "buggy.json", "mended.json").code == 0
    worse = cli("diff", "mended.json", "buggy.json")
    assert (worse.code, "The seeds differ" in worse.out) == (1, True)


def test_a_finding_that_a_baseline_excuses_is_not_fixed(cli):
    known = {"known": [{"id": "a/x", "check": "a"}]}
    outcome = cli("diff", saved("1", {"a": "fail"}, "a/x"), saved("2", {}, baseline=known))
    assert "a/x" in section(outcome.out, "Still failing")


@pytest.mark.parametrize(
    ("verdict", "fields"), [("not-exercised", {}), ("pass", {"interrupted": True})]
)
def test_a_new_run_that_could_not_test_is_no_all_clear(cli, verdict, fields):
    assert cli("diff", saved("1", {"a": "pass"}), saved("2", {"a": verdict}, **fields)).code == 3


def test_a_clause_that_starts_to_fail_breaks_even_with_no_finding(cli):
    passing, failing = saved("1", {"a": "pass"}), saved("2", {"a": "fail"})
    assert cli("diff", passing, failing).code == 1
    assert cli("diff", failing, failing).code == 0


def test_the_findings_of_a_broken_adapter_are_no_break(cli):
    new = saved("2", {"a": "fail"}, "a/x", errors=[{"source": "adapter"}])
    assert cli("diff", saved("1", {"a": "pass"}), new).code == 3


def test_a_reducer_that_is_no_longer_tested_is_not_fixed(cli):
    statuses = {"mended": "holds", "hidden": "not-tested", "slow": "holds"}
    reducers = [{"name": name, "laws": {"law": status}} for name, status in statuses.items()]
    old = saved("1", {}, "law/mended", "law/hidden", "terminates/slow", command="reducers")
    out = cli("diff", old, saved("2", {"law": "pass"}, command="reducers", reducers=reducers)).out
    assert section(out, "Fixes").split() == ["(2)", "law/mended", "why", "terminates/slow", "why"]
    assert section(out, "Leaves untested").split() == ["(1)", "law/hidden"]


@pytest.mark.parametrize("command", ["run", "reducers", "chaos", "lint"])
def test_such_a_report_shows_in_every_format(cli, command):
    file = saved("1", {"a": "fail", "b": "pass"}, "a/<script>", command=command)
    outcome = cli("report", file, "--html", "h", "--junit", "j", "--markdown", "m", "--json", "2")
    assert (outcome.code, "FAIL a/<script>" in outcome.out) == (1, True)
    assert all("a/&lt;script&gt;" in Path(name).read_text(encoding="utf-8") for name in "hjm")
    assert cli("report", "2").out == outcome.out
    assert f"of <code>stepstorm {command}</code>" in Path("h").read_text(encoding="utf-8")


def test_such_a_report_keeps_its_reducers_errors_and_replay_files(cli):
    finding = {"id": "law/merge", "check": "law", "summary": "why", "replay": "found.json"}
    fields = {"findings": [finding], "reducers": [{"name": "merge", "laws": {"law": "broken"}}]}
    errors = [{"source": "merge", "error": "it broke", "frames": []}]
    out = cli(
        "report", saved("1", {}, command="replay", errors=errors, **fields), "--html", "h"
    ).out
    wanted = ("stepstorm replay found.json", "HARNESS ERROR merge\n  it broke", "merge: law broken")
    assert [words for words in wanted if words not in out] == []
    assert "reducers" in Path("h").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("verdict", "fields", "code"),
    [
        ("pass", {}, 0),
        ("not-exercised", {}, 3),
        ("pass", {"interrupted": True}, 3),
        ("pass", {"command": "chaos", "untested": "why"}, 3),
    ],
)
def test_such_a_report_is_clean_only_if_it_tested_something(cli, verdict, fields, code):
    assert cli("report", saved("1", {"a": verdict}, **fields)).code == code


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [({"command": "lint"}, "of one command"), ({"format": 2}, "Upgrade"), ({"seed": []}, "seed")],
)
def test_reports_that_cannot_be_compared(cli, fields, complaint):
    outcome = cli("diff", saved("1", {}), saved("2", {}, **fields))
    assert (outcome.code, complaint in outcome.err) == (2, True)
