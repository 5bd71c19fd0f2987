"""The pages in reports/ fit the catalogue and the shipped baselines."""

import re
from dataclasses import replace

import bug_page
import publish
import pytest
from known_findings import BASELINES, baseline_of

import stepstorm
from stepstorm.harness.model.bug import Seen
from stepstorm.properties.bugs.catalogue import BUGS
from stepstorm.properties.bugs.releases import JS, PYTHON, PYTHON_REPO, RELEASES
from stepstorm.properties.registry import CLAUSES


def test_the_bug_page_is_current():
    written = bug_page.PAGE.read_text(encoding="utf-8")
    assert written == bug_page.page(), "run: make catalogue"


def test_the_bug_page_links_only_scripts_that_exist():
    paths = re.findall(r"\[script\]\((.+?)\)", bug_page.page())
    assert len(paths) == sum(len(bug.seen) for bug in BUGS)
    assert [path for path in paths if not (bug_page.PAGE.parent / path).exists()] == []


def test_a_bug_has_a_row_for_each_of_its_engines_and_its_words_for_each():
    python = Seen(PYTHON, RELEASES[PYTHON][:1], (f"{PYTHON_REPO}/pull/7",))
    js = Seen(JS, RELEASES[JS][1:], workaround="Set `retryOn`.")
    words = {"title": "Lost", "harm": "noise", "trigger": "A call", "workaround": "Set `retry_on`."}
    page = bug_page.page([replace(BUGS[0], id="lost", seen=(python, js), **words)])
    in_python, in_js = page.split("\n## JS\n")
    assert "has 0 of these 1" in in_python
    assert "| [Lost](#lost) | noise | ❌ | ✅ | ✅ |" in in_python
    assert "| [Lost](#lost) | noise | ✅ | ❌ | ❌ |" in in_js
    assert "### lost\n" in page
    assert "**Trigger:** A call\n- **Workaround in Python:** Set `retry_on`.\n" in page
    assert "**Workaround in JS:** Set `retryOn`." in page
    assert f"[langgraph pull 7]({PYTHON_REPO}/pull/7)" in page


def test_the_published_verdicts_have_every_clause_and_fail_those_of_the_baselines():
    text = publish.VERDICTS.read_text(encoding="utf-8")
    rows = re.findall(r"^\| `([\w.-]+)` \| [\w-]+ \|(.*)", text, re.M)
    failed = {clause: ["fail" in cell for cell in cells.split("|")[:-1]] for clause, cells in rows}
    assert set(failed) == {clause.id for clause in CLAUSES}, "run: make reports"
    assert not any(on_reference for on_reference, *_ in failed.values())
    for column, engine in enumerate(BASELINES, 1):
        known = {entry.id.partition("/")[0] for entry in baseline_of(engine).entries}
        assert [it for it in known if not failed[it][column]] == [], "run: make reports"


@pytest.fixture
def one_entry(tmp_path, monkeypatch):
    """Publishing, with a short search and a baseline of one entry."""
    baseline, run = baseline_of("langgraph"), stepstorm.run
    entries = tuple(it for it in baseline.entries if it.id.startswith("defaults.recompile/refused"))
    file = tmp_path / "known.json"
    file.write_text(baseline.model_copy(update={"entries": entries}).model_dump_json())
    monkeypatch.setitem(BASELINES, "langgraph", file)
    monkeypatch.delitem(BASELINES, "langgraph-js")
    monkeypatch.setattr(bug_page, "PAGE", tmp_path / "README.md")
    monkeypatch.setattr(publish, "VERDICTS", tmp_path / "verdicts.md")

    def short(engine, jobs, **options):
        report = run(engine, suites=["tools"], examples=2, **options)
        return report.model_copy(update={"findings": ()})  # Those of the other shipped entries.

    monkeypatch.setattr(stepstorm, "run", short)
    return file


def test_publishing_writes_both_pages(one_entry):
    publish.main()
    assert "| `tool.node` | tools | ✅ pass | " in publish.VERDICTS.read_text(encoding="utf-8")
    assert bug_page.PAGE.read_text(encoding="utf-8") == bug_page.page()


@pytest.mark.long
def test_a_run_that_differs_from_its_baseline_is_not_published(one_entry):
    one_entry.write_text(one_entry.read_text().replace("/refused", "/mended"))
    with pytest.raises(SystemExit, match="Nothing is published, because the run on langgraph"):
        publish.main()
    assert not bug_page.PAGE.exists()
    assert not publish.VERDICTS.exists()
