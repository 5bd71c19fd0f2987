"""No format is kinder than the exit code."""

import pytest

from stepstorm.harness.conformance.report import Replayed
from stepstorm.harness.report.records import HarnessError

from .kit import (
    ERROR,
    KNOWN,
    STALE,
    baseline,
    html,
    junit,
    kinds,
    markdown,
    on_github,
    plain,
    report,
    rows,
    tree,
)

ADAPTER_ERROR = HarnessError(source="adapter", error="It spoke out of turn.\nline 1")
REPLAYED = Replayed(file="f.json", check="a", kind="new", recorded_on=report().target)

UNTESTED = {
    "no clause": lambda real: report({}),
    "nothing exercised": lambda real: report({"a": "not-exercised"}),
    "harness error": lambda real: report({"a": "pass", "b": "differs"}, errors=(ERROR,)),
    "interrupted": lambda real: report(interrupted=True),
    "bad adapter": lambda real: report(errors=(ADAPTER_ERROR,), findings=(plain("c/new"),)),
    "refused replay": lambda real: report({"a": "unsupported"}, replayed=REPLAYED),
    "reducers": lambda real: real["reducers"].model_copy(
        update={"findings": (), "errors": (ERROR,)}
    ),
    "lint": lambda real: real["lint"].model_copy(update={"findings": (), "scenarios": 0}),
    "chaos": lambda real: real["chaos"].model_copy(update={"untested": "it was interrupted."}),
}


@pytest.mark.parametrize("make", UNTESTED.values(), ids=UNTESTED)
def test_a_run_that_could_not_test_has_nothing_green(make, real):
    untested = make(real)
    assert untested.exit_code == 3
    results = kinds(junit([untested]))
    assert (results["verdict"], "pass" in results.values()) == ("error", False)
    summary, page = markdown([untested]), tree(html([untested]))
    assert ("Could not test" in summary, "✅" in summary) == (True, False)
    assert page.all(".good") == []
    assert "Could not test" in page.all(".verdict.broken")[0].text


@pytest.mark.parametrize("verdict", ["not-exercised", "unsupported", "inconclusive"])
def test_an_untested_clause_is_not_green_in_a_clean_run(verdict):
    clean = report({"a": "pass", "b": verdict})
    assert kinds(junit([clean])) == {"a": "pass", "b": "skipped"}
    [[_, _, cell]] = [row for row in rows(on_github(markdown([clean]))) if row[0] == "b"]
    assert cell.split(" ", 1)[1] == verdict.replace("-", " ")
    assert "✅" not in cell
    [row] = tree(html([clean])).all("tr.notable")
    assert (row.all("code")[0].text, row.all(".good")) == ("b", [])


def test_a_known_finding_is_shown_with_its_reason_and_does_not_fail():
    gated = report({"a": "pass", "b": "fail"}, baseline=baseline(known=(KNOWN,)))
    assert kinds(junit([gated])) == {"a": "pass", "b": "skipped"}
    page = tree(html([gated]))
    assert page.all(".bad") == []
    for shown in (page, on_github(markdown([gated]))):
        assert [KNOWN.id, KNOWN.reason, KNOWN.summary] in rows(shown)
        assert "No new findings, 1 known" in shown.text
        assert "fail (known)" in shown.text


def test_a_stale_entry_fails_and_says_what_to_drop():
    stale = report(baseline=baseline(stale=(STALE,), unchecked=("c/unseen",)))
    assert kinds(junit([stale])) == {"a": "pass", STALE.id: "failure", "c/unseen": "skipped"}
    page, summary = tree(html([stale])), on_github(markdown([stale]))
    assert "1 stale baseline entry" in page.all(".verdict.bad")[0].text
    assert "❌ 1 stale baseline entry" in summary.text
    for shown in (page, summary):
        assert "Drop its entry from known.json" in shown.words
        assert "c/unseen" in shown.text


def test_a_replay_that_finds_nothing_fails_nothing():
    """Another clause's violation and another clause's error are beside its point."""
    aside = HarnessError(source="c", error="KeyError")
    clean = report({"a": "pass", "b": "fail"}, command="replay", replayed=REPLAYED, errors=(aside,))
    assert clean.exit_code == 0
    assert kinds(junit([clean])) == {"a": "pass", "b": "skipped", "c": "skipped"}
    assert "Not reproduced" in markdown([clean])


def test_each_report_gets_a_column_and_a_missing_clause_is_not_a_pass():
    reports = [
        report({"a": "pass", "b": "pass"}, "one 1"),
        report({"a": "fail"}, "two 2", findings=(plain(),)),
        report({"a": "differs", "b": "pass"}, "two 2"),
    ]
    titles = ["one 1", "two 2 (2)", "two 2 (3)"]
    head, _, *body = rows(tree(html(reports)).all(".matrix")[0])
    assert head == ["Clause", *titles]
    assert body == [
        ["a", "pass 5", "fail 5", "differs 5"],
        ["b", "pass 5", "not exercised It was no part of this run.", "pass 5"],
    ]
    table = rows(on_github(markdown(reports)))
    assert ["Clause", "Suite", *titles] in table
    assert ["b", "s", "✅ pass", "⚪ not exercised", "✅ pass"] in table


@pytest.mark.parametrize("publish", [junit, markdown, html])
def test_no_report_is_no_pass(publish):
    with pytest.raises(ValueError, match="no report"):
        publish([])
