import json
from pathlib import Path

from stepstorm.api.reports import lines_of
from stepstorm.harness.conformance.report import FeaturePair, RunReport, SuiteResult
from stepstorm.harness.conformance.text.scenario import scenario_rows
from stepstorm.harness.conformance.text.timeline import MAX_MOMENTS, timeline
from stepstorm.harness.model import history as h

from ..conformance.test_shrink import BUSY

SAMPLES = Path(__file__).parents[1] / "samples"
REPORT = RunReport.model_validate(json.loads((SAMPLES / "report-1.json").read_bytes()))


def text_of(report):
    return "".join(f"{line.plain}\n" for line in lines_of(report, 100))


def with_finding(**changes):
    return REPORT.model_copy(update={"findings": (REPORT.findings[0].model_copy(update=changes),)})


def test_the_text_comes_from_the_stored_report_alone():
    assert text_of(REPORT) == (SAMPLES / "report-1.txt").read_text("utf-8")


def test_text_from_outside_stays_text():
    text = text_of(with_finding(observed="[red]x[/] :smile: \x1b[2J\r\u202e"))
    assert r"[red]x[/] :smile: \x1b[2J\r\u202e" in text


def test_the_replay_command_is_quoted_for_a_shell():
    assert "stepstorm replay 'my files/$a.json'\n" in text_of(
        with_finding(replay="my files/$a.json")
    )


def test_missed_feature_pairs_are_named():
    pairs = [FeaturePair(features=("a", other), scenarios=n) for other, n in (("b", 3), ("c", 0))]
    suite = SuiteResult(name="swarm", scenarios=3, unsupported=0, pairs=pairs)
    text = text_of(REPORT.model_copy(update={"suites": (suite,)}))
    assert "swarm exercised 1 of 2 together; missed a + c\n" in text


def test_a_scenario_reads_as_rows():
    rows = dict(scenario_rows(BUSY))
    assert rows["graph"] == (
        "START -> head -> left, right; work -> tail; left & right -> fan; state=pydantic"
    )
    assert rows["left"] == (
        'signal by heartbeat, sleep 4.321s, raise httpx HTTP 429("später")  '
        "[retry(max_attempts=7, initial=333ms, jitter), timeout(run=2.5s, idle=9s)]"
    )
    assert rows["right|x"] == 'sleep 77ms, interrupt("sûr?"), return'
    assert rows["fan:router"] == "go to head for 2 laps, else Send(work, text=é), Send(work)"
    assert rows["work:task2"] == "hang  [timeout(run=950ms)]"
    assert rows["client"] == (
        "start(text=go), crash just before the 2nd checkpointer write once left:handler ends for "
        "the 2nd time; then resume(by_id); then update(goto=tail); then resume until the run ends"
    )


def test_a_long_timeline_keeps_the_offenders_and_the_calls():
    history = (
        h.CallBegan(seq=0, at=0, action="start", scripted=0, thread="t"),
        *(h.Signalled(seq=seq, at=seq, id=1, kind="heartbeat", value="") for seq in range(1, 200)),
        h.Stored(seq=200, at=200, phase="applied", number=1, kind="writes"),
        h.CallEnded(seq=201, at=201, how="returned"),
    )
    entries = list(timeline(history, (50, 150)))
    assert [entry.at for entry in entries if entry.marked] == [50, 150]
    assert (entries[0].who, entries[-1].who) == ("client", "call")
    assert sum(entry.at is not None for entry in entries) == MAX_MOMENTS
    elided = sum(int(entry.what.split()[0]) for entry in entries if entry.at is None)
    assert elided == 201 - MAX_MOMENTS
