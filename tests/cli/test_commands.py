import json
import re
import shlex
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

import stepstorm
from stepstorm.api import engines as api
from stepstorm.api.reports import OUTLINES
from stepstorm.harness.conformance.report import RunReport
from stepstorm.harness.report.files import load_replay
from stepstorm.harness.targets.target import Unsupported
from stepstorm.properties import registry

from ..conformance import toys

SAMPLES = Path(__file__).parents[1] / "samples"
REPLAY = SAMPLES / "replay-1.json"


def read(path):
    return json.loads(Path(path).read_bytes())


def edited_replay(**changes):
    Path("edited.json").write_text(json.dumps(read(REPLAY) | changes))
    return "edited.json"


def use_target(monkeypatch, run):
    target = SimpleNamespace(name="toy", version="1.0", run=run)
    monkeypatch.setitem(api.TARGETS, "toy", SimpleNamespace(profile="spec", load=lambda: target))


def test_a_failure_ends_with_a_command_that_replays_it(cli):
    run = cli("run", "--target", "toy", "--seed", 1)
    assert run.code == 1
    assert "\x1b" not in run.out
    _, *arguments = shlex.split(re.search(r"stepstorm replay .*", run.out)[0])
    again = cli(*arguments)
    assert (again.code, "Reproduced" in again.out) == (1, True)
    elsewhere = cli(*arguments, "--target", "reference")
    assert (elsewhere.code, "exercised, and it held" in elsewhere.out) == (0, True)


def test_the_report_has_the_fixed_keys(cli):
    cli("run", "--target", "toy", "--suite", "errors", "--seed", 7, "--json", "new/report.json")
    report = read("new/report.json")
    fixed = {"format": 1, "command": "run", "seed": 7, "scenarios": 40}
    assert fixed.items() <= report.items()
    assert report["target"] == {"name": "toy", "version": "1.0"}
    assert report["clauses"][0].keys() >= {"id", "suite", "verdict", "exercised"}
    assert report["findings"][0].keys() >= {"id", "check", "summary", "replay"}
    assert str(Path.cwd()) not in json.dumps(report)


def test_a_picked_seed_is_printed_and_repeats_the_run(cli):
    first = cli("run", "--examples", 5, "--json", "first.json")
    seed = re.search(r"--seed (\d+)", first.out)[1]
    cli("run", "--examples", 5, "--seed", seed, "--json", "second.json")
    assert (first.code, read("first.json")) == (0, read("second.json"))


def test_a_terminal_gets_a_progress_bar(cli, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    out = cli("run", "--examples", 5).out
    assert ("10/10" in out, "running errors" in out) == (True, False)


@pytest.mark.parametrize(
    ("options", "profile"),
    [
        ((), "langgraph-js"),
        (("--target", "toy"), "langgraph-js"),
        (("--target", "reference"), "spec"),
        (("--profile", "spec"), "spec"),
    ],
)
def test_replay_takes_the_files_profile_only_on_the_files_target(cli, options, profile):
    cli("replay", edited_replay(profile="langgraph-js"), *options, "--json", "out.json")
    assert read("out.json")["profile"] == profile


def test_replay_tells_other_violations_from_the_one_sought(cli):
    outcome = cli("replay", edited_replay(check="toy.never"))
    assert outcome.code == 0
    assert "was not exercised" in outcome.out
    assert "Also violated: toy.surfaces/swallowed" in outcome.out
    assert cli("replay", edited_replay(kind="another")).code == 0
    assert cli("replay", edited_replay(kind=None)).code == 1


@pytest.mark.parametrize("error", [RuntimeError("slip"), Unsupported("no such feature")])
def test_a_replay_that_cannot_be_judged_is_no_pass(cli, monkeypatch, error):
    def run(scenario):
        raise error

    use_target(monkeypatch, run)
    outcome = cli("replay", REPLAY)
    assert (outcome.code, str(error) in outcome.out) == (3, True)


def test_a_harness_error_can_be_replayed(cli, monkeypatch):
    broken = replace(toys.ENDS, judge=lambda trace, profile: 1 / 0)
    with monkeypatch.context() as patch:
        patch.setattr(registry, "CLAUSES", (broken,))
        run = cli("run", "--examples", 2)
        _, *arguments = shlex.split(re.search(r"stepstorm replay .*", run.out)[0])
        assert (run.code, cli(*arguments).code) == (3, 3)
    assert cli(*arguments).code == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_replay_files_may_come_from_windows(cli, encoding):
    text = REPLAY.read_text("utf-8").replace("\n", "\r\n")
    Path("windows.json").write_bytes(text.encode(encoding))
    outcome = cli("replay", "windows.json")
    assert (outcome.code, "introuvable 文" in outcome.out) == (1, True)


def test_the_stored_samples_open_whole():
    assert load_replay(REPLAY).model_dump(mode="json", exclude_unset=True) == read(REPLAY)
    report = read(SAMPLES / "report-1.json")
    assert RunReport.model_validate(report).model_dump(mode="json", exclude_unset=True) == report


def test_clauses_lists_rules_and_omissions(cli):
    outcome = cli("clauses", "--json", "clauses.json")
    assert re.search(r"toy.surfaces +documented +A node's failure ends the run.\n", outcome.out)
    assert re.search(r"toy.inner +Not visible", outcome.out)
    assert [row["id"] for row in read("clauses.json")["clauses"]] == [c.id for c in toys.CLAUSES]


def test_clauses_as_markdown(cli):
    out = cli("clauses", "--markdown").out
    assert "## errors\n\nNodes that fail.\n" in out
    assert "| `toy.inner` | Not visible \\| outside. |\n" in out


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("toy.surfaces", "Nothing may swallow it."),
        ("toy.surfaces/swallowed", "basis  documented."),
        ("toy.ends", "suite  invariants."),
        ("toy.inner", "No clause checks this: Not visible"),
    ],
)
def test_explain(cli, name, said):
    outcome = cli("explain", name)
    assert (outcome.code, said in outcome.out) == (0, True)


def test_version(cli):
    outcome = cli("--version")
    assert (outcome.code, outcome.out) == (0, f"stepstorm {stepstorm.__version__}\n")


def test_a_crash_of_ours_does_not_read_as_findings(cli, monkeypatch):
    monkeypatch.setattr(api, "payloads", lambda seed: 1 / 0)
    outcome = cli("run")
    assert (outcome.code, "ZeroDivisionError" in outcome.err) == (3, True)


@pytest.mark.usefixtures("cli")
def test_the_python_functions_take_a_target_of_ones_own():
    (finding,) = stepstorm.run(toys.Toy("mine"), suites=["errors"], seed=1, folder="out").findings
    assert finding.replay.startswith("out/findings/mine-")
    assert stepstorm.replay(finding.replay, toys.Toy()).exit_code == 1
    with pytest.raises(stepstorm.UsageError, match="unknown suite"):
        stepstorm.run(suites=["nope"])


def test_a_slip_in_wording_does_not_cost_the_json(cli, monkeypatch):
    monkeypatch.setitem(OUTLINES, RunReport, lambda report: 1 / 0)
    assert cli("run", "--examples", 2, "--html", "r.html", "--json", "r.json").code == 3
    assert json.loads(Path("r.json").read_bytes())["scenarios"] == 4
