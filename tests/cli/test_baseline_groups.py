"""An entry that names a group of findings excuses those that its witness shows."""

from stepstorm.harness.chaos.report import ChaosReport
from stepstorm.harness.model.baseline import Baseline, Entry
from stepstorm.harness.report.bare import BareReport
from stepstorm.harness.report.baselines import accepted, excused
from stepstorm.harness.report.diff import Diff
from stepstorm.harness.report.records import Finding

GROUP = "lost-effect/work"
MAIL, PAYOUT = f"{GROUP}/POST /emails", f"{GROUP}/POST /payouts"
OLD = Baseline(command="chaos", entries=(Entry(id=GROUP, reason="ours", witness={"shows": MAIL}),))
HEAD = {"seed": 0, "target": {"name": "engine", "version": "1"}}


class Grouped(Finding):
    group: str


def judged(*ids, baseline=OLD):
    findings = [Grouped(id=id, group=GROUP, check="lost-effect", summary=id) for id in ids]
    report = ChaosReport(**HEAD, scenarios=1, graph="g").model_copy(update={"findings": findings})
    return excused(report, baseline, "b.json", lambda e: False, lambda e, f: f.id == MAIL)


def test_it_hides_no_other_bug_of_the_group():
    report = judged(MAIL, PAYOUT)
    assert [finding.id for finding in report.findings] == [PAYOUT]
    assert [(it.id, it.reason) for it in report.baseline.known] == [(MAIL, "ours")]
    assert not report.baseline.stale


def test_it_is_stale_once_its_own_bug_is_gone():
    assert [entry.id for entry in judged(PAYOUT).baseline.stale] == [GROUP]


def test_an_update_narrows_it_and_keeps_its_reason():
    report, baseline = accepted(judged(MAIL, PAYOUT), OLD, lambda finding: None)
    assert {e.id: e.reason for e in baseline.entries} == {MAIL: "ours", PAYOUT: PAYOUT}
    assert (report.baseline.added, report.baseline.dropped) == ((MAIL, PAYOUT), (GROUP,))
    assert judged(MAIL, PAYOUT, baseline=baseline).exit_code == 0


def test_diff_takes_a_group_for_its_findings():
    def outline(*ids, group=GROUP):
        findings = [{"id": id, "check": "lost-effect", "group": group} for id in ids]
        return BareReport(**HEAD, format=1, command="chaos", findings=findings)

    same = Diff(outline(GROUP, group=None), outline(MAIL))
    assert (same.broken, same.fixed, len(same.remaining)) == ([], [], 1)
    assert [it.id for it in Diff(outline(MAIL), outline(MAIL, PAYOUT)).broken] == [PAYOUT]
