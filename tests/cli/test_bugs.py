"""`bugs`, `explain BUG`, and what `diff` and `report` make of bugs."""

import json
from pathlib import Path

import pytest

from stepstorm.api import engines
from stepstorm.cli import commands
from stepstorm.harness.model.bug import Bug, Catalogue, Seen
from stepstorm.properties.bugs import catalogue
from stepstorm.properties.bugs.releases import JS, PYTHON, RELEASES

from .test_diff import saved, section

LINK = "https://example.org/issues/404"
SWALLOWS = Bug(
    id="swallows-404",
    title="A 404 is swallowed",
    harm="false success",
    trigger="A node raises a 404.",
    cause="It carries on.",
    workaround="Raise a 503.",
    seen=(Seen(PYTHON, RELEASES[PYTHON][1:], (LINK,), workaround="Raise from None."),),
    matches=lambda it: it.is_of("toy.surfaces") and it.attempts[0].failure.fault.status == 404,
)
FAILING = {"a": "fail", "b": "fail"}


@pytest.fixture
def toy_bug(monkeypatch):
    monkeypatch.setattr(commands, "BUGS", (SWALLOWS,))
    for module in (engines, catalogue):
        monkeypatch.setattr(
            module, "catalogue_for", lambda *_, **__: Catalogue(PYTHON, (SWALLOWS,))
        )


def with_bugs(name, verdicts, found, **fields):
    """Only the keys that are fixed. `found` gives each finding's bug."""
    bugs = [
        {
            "id": bug,
            "title": f"Title of {bug}",
            "harm": "lost work" if bug == "worst" else "harm of another kind",
            "trigger": "When",
            "workaround": "Instead",
            "upstream": [LINK],
            "findings": [it for it in found if found[it] == bug],
        }
        for bug in dict.fromkeys(filter(None, found.values()))
    ]
    findings = [{"id": it, "check": it[0], "summary": "why", "bug": found[it]} for it in found]
    return saved(name, verdicts, **{"bugs": bugs, "findings": findings} | fields)


def listed(outcome, title):
    rows = section(outcome.out, title).split("\n")[1:]
    return [row.split()[0].rstrip(",") for row in rows if not row.startswith("   ")]


def test_the_bugs_are_listed_without_a_run(cli, toy_bug):
    out = cli("bugs").out
    assert out.startswith("false success\n  swallows-404  langgraph 1.2.11")
    assert SWALLOWS.title in out


def test_a_bug_is_explained_in_full(cli, toy_bug):
    out = " ".join(cli("explain", "swallows-404").out.split())
    wanted = (SWALLOWS.title, SWALLOWS.harm, SWALLOWS.trigger, SWALLOWS.cause, SWALLOWS.workaround)
    wanted += (LINK, "Raise from None.", "not seen on 1.2.0 workaround", f"{JS} not seen on")
    assert [words for words in wanted if words not in out] == []
    both = cli("explain", "toy.surfaces/swallowed/swallows-404").out
    assert both.index("Nothing may swallow it.") < both.index(SWALLOWS.cause)
    wrong = cli("explain", "swalows-404")
    assert (wrong.code, "Did you mean 'swallows-404'?" in wrong.err) == (2, True)


@pytest.mark.parametrize(
    ("old", "new", "breaks", "fixes"),
    [
        ({"a/x": "one"}, {"a/x": "one", "b/y": "one"}, [], []),
        ({"a/x": "one"}, {"b/y": "one"}, [], []),
        ({"a/x": "one"}, {"a/x": "two"}, ["two"], ["one"]),
        ({"a/x": "one"}, {"a/x": "two", "a/x/one": "one"}, ["two"], []),
        ({"a/x": "one"}, {"a/x": None}, ["a/x"], ["one"]),
        ({"a/x": "one"}, {"a/x": None, "a/x/one": "one"}, ["a/x"], []),
        ({"a/x": None, "b/y": "one"}, {"a/x": None}, [], ["one"]),
        ({}, {"a/x": "one", "a/y": "worst", "a/z": None}, ["a/z", "worst", "one"], []),
    ],
)
def test_diff_compares_bugs(cli, old, new, breaks, fixes):
    old = with_bugs("1", FAILING, old)
    outcome = cli("diff", old, with_bugs("2", FAILING, new))
    assert (listed(outcome, "Breaks ("), listed(outcome, "Fixes (")) == (breaks, fixes)
    assert outcome.code == bool(breaks)


def test_a_new_bug_comes_with_what_to_do(cli):
    out = cli("diff", with_bugs("1", FAILING, {}), with_bugs("2", FAILING, {"a/x": "one"})).out
    assert all(it in section(out, "Breaks") for it in ("Title of one", "Instead", LINK, "a/x"))


def test_an_excused_bug_is_still_there(cli):
    known = {"known": [{"id": "b/y/one", "check": "b", "bug": "one"}]}
    found, excused = with_bugs("1", FAILING, {"a/x": "one"}), saved("2", FAILING, baseline=known)
    for outcome in (cli("diff", found, excused), cli("diff", excused, found)):
        assert (outcome.code, listed(outcome, "Still failing")) == (0, ["one"])
        assert "Fixes" not in outcome.out


INVARIANTS = [{"id": it, "suite": "invariants", "verdict": "pass"} for it in "ab"]


@pytest.mark.parametrize(
    ("b", "fields", "heading"),
    [
        ("pass", {}, "Fixes"),
        ("not-exercised", {}, "Leaves untested"),
        ("not-exercised", {"baseline": {"stale": [{"id": "b/y/one", "reason": ""}]}}, "Fixes"),
        ("pass", {"baseline": {"unchecked": ["b/y/one"]}}, "Leaves untested"),
        ("pass", {"clauses": INVARIANTS, "suites": [{"name": "s"}]}, "Fixes"),
        ("pass", {"clauses": INVARIANTS, "suites": [{"name": "other"}]}, "Leaves untested"),
    ],
)
def test_a_bug_that_is_gone_is_fixed_only_if_it_was_tested(cli, b, fields, heading):
    old = with_bugs("1", FAILING, {"a/x": "one", "b/y": "one"}, suites=[{"name": "s"}])
    outcome = cli("diff", old, with_bugs("2", {"a": "pass", "b": b}, {}, scenarios=5, **fields))
    assert listed(outcome, heading) == ["one"]
    assert ("Fixes" in outcome.out) == ("fewer scenarios" in outcome.out) == (heading == "Fixes")


def test_an_id_of_a_report_without_bugs_stands_for_each_bug_that_has_it(cli):
    before = saved("1", FAILING, "a/x")
    after = with_bugs("2", FAILING, {"a/x": "one", "b/y": "one", "a/x/two": "two"})
    for outcome in (cli("diff", before, after), cli("diff", after, before)):
        assert "Breaks nothing: fixes 0, leaves 0 untested" in outcome.out
        assert "Only one run had the catalogue" in outcome.out
    other = with_bugs("3", FAILING, {"b/y": "one"})
    assert listed(cli("diff", before, other), "Breaks (") == ["one"]
    assert listed(cli("diff", other, before), "Breaks (") == ["a/x"]


def test_the_history_in_a_report_without_bugs_tells_its_bug(cli, toy_bug):
    ran = cli("run", "--target", "toy", "--suite", "errors", "--seed", 1, "--json", "new.json")
    assert "1 bug (1 finding): 40 scenarios" in ran.out
    whole = json.loads(Path("new.json").read_bytes())
    del whole["bugs"], whole["catalogued"], whole["findings"][0]["bug"]
    Path("old.json").write_text(json.dumps(whole))
    verdicts = {"toy.surfaces": "fail", "a": "fail"}
    symptom = with_bugs("2", verdicts, {"a/x": SWALLOWS.id})
    assert listed(cli("diff", symptom, "old.json"), "Still failing") == [SWALLOWS.id]
    unknown = {"id": "toy.surfaces/swallowed", "check": "toy.surfaces", "bug": None}
    assert cli("diff", "old.json", saved("3", verdicts, findings=[unknown], bugs=[])).code == 1


def test_diff_names_the_bugs_that_a_graph_can_meet(cli):
    old, new = (saved(it, {"a": "pass"}, command="lint", bugs=[{"id": it}]) for it in ("x", "y"))
    outcome = cli("diff", old, new)
    assert (listed(outcome, "no longer meet"), listed(outcome, "now meet")) == (["x"], ["y"])
    assert outcome.code == 0
    assert "meet" not in cli("diff", saved("1", {"a": "pass"}, command="lint"), new).out


def test_a_report_with_only_the_fixed_keys_shows_its_bugs(cli):
    findings = [{"id": it, "check": "a"} for it in ("a/x", "a/y", "a/z")]
    file = with_bugs("1", FAILING, {"a/x": "one", "a/y": "worst"}, findings=findings)
    outcome = cli("report", file, "--html", "h", "--junit", "j", "--markdown", "m", "--json", "2")
    assert "1 unknown finding, 2 bugs (2 findings)" in outcome.out
    for text in (outcome.out, *(Path(name).read_text(encoding="utf-8") for name in "hjm")):
        assert text.index("a/z") < text.index("Title of worst") < text.index("Title of one")
    assert cli("report", "2").out == outcome.out
