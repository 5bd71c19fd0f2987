"""Every format leads with bugs."""

from dataclasses import replace
from pathlib import Path

import pytest

from stepstorm.api.reports import lines_of, outlines
from stepstorm.harness.conformance.grouping import grouped
from stepstorm.harness.conformance.report import Replayed
from stepstorm.harness.model.baseline import Stale
from stepstorm.harness.model.bug import BugReport
from stepstorm.harness.model.record import changed
from stepstorm.harness.report.formats import text_of
from stepstorm.harness.report.terminal import report_lines
from stepstorm.testing.engines import _conclude

from .kit import (
    CONTROLS,
    KNOWN,
    MARKUP,
    SCRIPT,
    baseline,
    cases,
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

LINK = "https://example.org/issues/1"
LOSES, NAGS = BUGS = tuple(
    BugReport(
        id=name,
        title=f"It {name} things",
        harm=harm,
        trigger=f"Whoever {name}",
        workaround=f"Avoid what {name}",
        upstream=links,
    )
    for name, harm, links in (("loses", "lost work", (LINK,)), ("bores", "noise", ()))
)


def run(*found, bugs=BUGS, **fields):
    """Each finding is its id and its bug."""
    findings = tuple(changed(plain(name), bug=bug) for name, bug in found)
    verdicts = {"a": "fail", "b": "fail", "c": "fail"} if found else {"a": "pass"}
    return grouped(report(verdicts, findings=findings, catalogued=True, **fields), bugs)


def mixed():
    return run(("a/x", "bores"), ("a/x", "loses"), ("b/y", "loses"), ("c/z", None))


def excusing(**fields):
    known = (changed(KNOWN, id=name, bug="loses") for name in ("b/one", "b/two"))
    return run(baseline=baseline(known=(*known, changed(KNOWN, id="c/old", check="c")), **fields))


def terminal(report):
    return "\n".join(line.plain for line in lines_of(report))


READERS = {
    "terminal": terminal,
    "html": lambda it: tree(html([it])).all("main")[0].words,
    "markdown": lambda it: on_github(markdown([it])).words,
    "junit": lambda it: junit([it]),
}
each_format = pytest.mark.parametrize("read", READERS.values(), ids=READERS)


@each_format
def test_the_unknown_come_first_and_then_each_bug_with_its_findings(read):
    text = read(mixed())
    order = ["c/z", LOSES.title, LOSES.trigger, LOSES.workaround, LINK, "a/x", "b/y", NAGS.title]
    places = [text.index(words) for words in (*order, "a/x/bores")]
    assert places == sorted(places)
    assert "1 unknown finding, 2 bugs (3 findings)" in text
    assert "lost work" in text


def test_the_terminal_has_the_timeline_of_only_an_unknown_or_replayed_finding():
    text = terminal(mixed())
    assert (text.count("Timeline"), text.count("stepstorm replay 'found it.json'")) == (1, 4)
    assert "FAIL c/z  unknown" in text
    assert "BUG  lost work  It loses things\nBUG  noise      It bores things\n" in text
    one = run(("a/x", "loses"))
    replayed = Replayed(file="f", check="a", kind="x", recorded_on=one.target)
    text = terminal(changed(one, command="replay", replayed=replayed))
    assert text.index(LOSES.workaround) < text.index("Timeline") < text.index("known bug loses")


@each_format
def test_nothing_is_called_unknown_on_an_engine_without_a_catalogue(read):
    assert "unknown" not in read(changed(run(("a/x", None)), catalogued=False)).lower()


def test_junit_keeps_a_case_for_each_clause_beside_those_of_the_bugs():
    xml = junit([mixed()])
    assert list(kinds(xml).items()) == [(it, "failure") for it in ("c", "loses", "bores", "a", "b")]
    failure = cases(xml)["b"]
    assert failure.message.startswith("b/y (bug loses): expected one")
    assert failure.text.index(LOSES.workaround) < failure.text.index("Timeline")


@each_format
def test_a_baseline_counts_bugs(read):
    assert "1 known bug (2 findings), 1 other known finding" in read(excusing())


def test_a_baseline_lists_bugs_and_not_their_symptoms():
    assert "Known bugs: loses\nKnown: c/old\n" in terminal(excusing())
    row = ["loses", "lost work", LOSES.title, LOSES.workaround, KNOWN.reason]
    assert row in rows(on_github(markdown([excusing()])))
    [card] = tree(html([excusing()])).all("div.bug.known")
    assert KNOWN.reason in card.words
    assert cases(junit([excusing()]))["loses"].message.endswith(f"{LOSES.title} | {KNOWN.reason}")
    assert "failure" not in kinds(junit([excusing()])).values()


@each_format
def test_a_stale_entry_says_whether_its_bug_is_fixed(read):
    text = read(excusing(stale=[Stale(id=f"a/x/{bug.id}", reason="") for bug in BUGS]))
    assert "so the bug bores looks fixed" in text
    assert "though the bug loses still does" in text


def test_a_bug_that_the_graph_can_meet_fails_nothing():
    [clean] = outlines([report()])
    outline = replace(clean, command="lint", bugs=[changed(LOSES, nodes=("charge", "ship"))])
    texts = {name: text_of(name, [outline], Path("f")) for name in ("html", "markdown", "junit")}
    texts["terminal"] = "\n".join(line.plain for line in report_lines(outline, 100))
    for text in texts.values():
        assert all(words in text for words in ("charge, ship", LOSES.workaround, LINK))
    assert kinds(texts["junit"])["loses"] == "skipped"
    assert outline.headline == "No findings, 1 engine bug to watch for"


def test_several_runs_are_compared_bug_by_bug():
    table = tree(html([mixed(), excusing()])).all("table")[0]
    assert rows(table)[1:] == [
        [LOSES.title, "lost work", "found", "found (known)"],
        [NAGS.title, "noise", "found", "not found"],
    ]


def test_a_bugs_words_stay_text_and_only_https_links_are_links():
    text = f"{SCRIPT}{CONTROLS}{MARKUP}"
    others = (
        "javascript:alert(1)",
        "http://a.org",
        "https://a.org@b.org",
        f"{LINK}>{SCRIPT}",
        f"{LINK}\n",
    )
    words = dict.fromkeys(("id", "title", "trigger", "workaround", "cause"), text)
    bug = changed(LOSES, upstream=(LINK, *others), nodes=(text,), **words)
    known = baseline(known=(changed(KNOWN, bug=text),))
    spoiled = run(("a/x", text), bugs=[bug], baseline=known)
    for page in (tree(html([spoiled])), on_github(markdown([spoiled]))):
        links = {link.attributes["href"] for link in page.all("a")}
        assert {link for link in links if not link.startswith("#")} == {LINK}
        assert (page.all("script"), "\x1b" in page.text) == ([], False)
        assert others[0] in page.text
    assert "\x1b" not in terminal(spoiled) + junit([spoiled])
    assert set(kinds(junit([spoiled])).values()) == {"failure", "skipped"}


@pytest.mark.parametrize(
    "draw", [lambda it: tree(html([it])), lambda it: on_github(markdown([it]))]
)
def test_what_a_bug_has_in_backticks_is_drawn_as_code(draw):
    bug = changed(LOSES, title="A `Send` is lost", workaround="Use `f(a, <b>*c*)`, or (`g`).")
    page = draw(run(("a/x", "loses"), bugs=(bug,)))
    assert {"Send", "f(a, <b>*c*)", "g"} <= {code.words for code in page.all("code")}
    assert not page.all("b")
    assert "Use f(a, <b>*c*), or (g)." in page.words


def test_the_terminal_tells_what_was_expected_of_a_bugs_finding():
    one = run(("a/x", "loses"))
    assert f"  FAIL a/x\n       {one.findings[0].summary}\n" in terminal(one)


def test_pytest_names_the_bug():
    with pytest.raises(pytest.fail.Exception, match=r"(?s)^BUG loses.*Avoid.*b/y.*Timeline") as it:
        _conclude(mixed(), "b")
    assert "bores" not in str(it.value)
    with pytest.raises(pytest.xfail.Exception, match=f"^bug loses: {KNOWN.reason}$"):
        _conclude(excusing(), "b")
