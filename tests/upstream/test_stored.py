"""The shipped baselines are the one stored copy of the known findings. All else must fit them."""

import re

import publish
import pytest
from known_findings import BASELINES, ROOT, baseline_of, replays, scenarios, script_of
from node_side import needs_node
from publish import PAGE

import stepstorm
from stepstorm.properties.registry import CLAUSES


def ids_of(engine):
    return [entry.id for entry in baseline_of(engine).entries]


@pytest.mark.parametrize("engine", ["langgraph", pytest.param("langgraph-js", marks=needs_node)])
def test_a_search_would_report_each_known_finding_under_its_own_id(engine):
    """A replay shows symptoms too. A search counts them under their cause, and never finds them."""
    assert scenarios(engine)
    assert [f"{it.check}/{it.kind}" for it in replays(engine).values()] == list(scenarios(engine))


@pytest.mark.parametrize("engine", BASELINES)
def test_each_finding_has_a_script_and_each_script_a_finding(engine):
    scripts = set(ROOT.glob(script_of(engine, "*")))
    assert scripts == {ROOT / script_of(engine, finding) for finding in ids_of(engine)}


@pytest.mark.parametrize("engine", BASELINES)
def test_the_published_page_lists_the_known_findings(engine):
    assert publish.findings(engine) in PAGE.read_text(encoding="utf-8"), "run: make reports"


def test_the_published_verdicts_fail_just_the_clauses_with_known_findings():
    rows = re.findall(r"^\| `([\w.-]+)` \| [\w-]+ \|(.*)", PAGE.read_text(encoding="utf-8"), re.M)
    failed = {clause: ["fail" in cell for cell in cells.split("|")[:-1]] for clause, cells in rows}
    known = [{finding.partition("/")[0] for finding in ids_of(engine)} for engine in BASELINES]
    expected = {it.id: [False, *(it.id in clauses for clauses in known)] for it in CLAUSES}
    assert failed == expected, "run: make reports"


@pytest.fixture
def one_finding(tmp_path, monkeypatch):
    """Publishing, with a short search and a baseline of one entry, whose reason is outdated."""
    baseline, run = baseline_of("langgraph"), stepstorm.run
    [entry] = (it for it in baseline.entries if it.id == "defaults.recompile/refused")
    entries = (entry.model_copy(update={"reason": "old words"}),)
    file = tmp_path / "known.json"
    file.write_text(baseline.model_copy(update={"entries": entries}).model_dump_json())
    monkeypatch.setitem(BASELINES, "langgraph", file)
    monkeypatch.delitem(BASELINES, "langgraph-js")
    monkeypatch.setattr(publish, "PAGE", tmp_path / "README.md")

    def short(engine, jobs, **options):
        report = run(engine, suites=["tools"], examples=2, **options)
        return report.model_copy(update={"findings": ()})  # Those of the other shipped entries.

    monkeypatch.setattr(stepstorm, "run", short)
    return file


def test_publishing_links_each_script_and_renews_each_reason(one_finding):
    publish.main()
    page = publish.PAGE.read_text(encoding="utf-8")
    assert "](../tests/upstream/scripts/defaults.recompile--refused.py) | `` expected " in page
    assert "| `tool.node` | tools | ✅ pass | " in page
    assert "old words" not in one_finding.read_text(encoding="utf-8")


@pytest.mark.long
def test_a_run_that_differs_from_its_baseline_is_not_published(one_finding):
    one_finding.write_text(one_finding.read_text().replace("/refused", "/mended"))
    with pytest.raises(SystemExit, match="Nothing is published, because the run on langgraph"):
        publish.main()
    assert not publish.PAGE.exists()
