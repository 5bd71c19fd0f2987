"""`run --process`: real signals, and their agreement with the simulated ones."""

import json
import os
import signal
import tempfile
from contextlib import closing, nullcontext
from dataclasses import replace
from itertools import islice, takewhile

import pytest

import stepstorm
from stepstorm.api.engines import planned
from stepstorm.cli.app import exit_code_of
from stepstorm.engine import RunControl, SqliteSaver
from stepstorm.harness.conformance.runner import Runner
from stepstorm.harness.conformance.work import judge_all
from stepstorm.harness.isolation import child
from stepstorm.harness.model import history as h
from stepstorm.harness.model.clause import Violation
from stepstorm.harness.model.scenario import Scenario
from stepstorm.harness.targets import processes
from stepstorm.harness.targets.builtin import TARGETS
from stepstorm.harness.targets.processes import in_child
from stepstorm.harness.targets.target import Unsupported

SCENARIOS = int(os.environ.get("STEPSTORM_PROCESS_SCENARIOS", "8"))


@pytest.fixture(autouse=True)
def nothing_is_left_behind(tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.chdir(tmp_path)
    before = set(child._running)
    yield
    assert child._running <= before
    assert list(scratch.iterdir()) == []


@pytest.fixture
def exit_codes(monkeypatch):
    codes = []

    def watched(work):
        message, code = in_child(work)
        codes.append(code)
        return message, code

    monkeypatch.setattr(processes, "in_child", watched)
    return codes


def stopped_in_b(kind, **options):
    nodes = [{"name": "a", "next": ["b"]}, {"name": "b", "next": ["c"]}, {"name": "c"}]
    return Scenario.model_validate(
        {
            "graph": {"nodes": nodes, "entry": ["a"]},
            "store": {},
            "calls": [{"cut": {"kind": kind, "at": {"label": "b"}}}],
            "heal": True,
            "options": {"durability": "sync", **options},
        }
    )


def real(name="reference"):
    return processes.in_real_processes(TARGETS[name].load())


def on_sqlite(scenario):
    """LangGraph's two savers differ from each other, whatever the crash."""
    store = scenario.store and scenario.store.model_copy(update={"kind": "sqlite"})
    return scenario.model_copy(update={"store": store})


def endings(history):
    return [event.how for event in history if isinstance(event, h.CallEnded)]


def violations(judged):
    found = ((name, check) for name, checks in judged.checks.items() for check in checks)
    return {(name, check.kind) for name, check in found if isinstance(check, Violation)}


def up_to_the_resume(history):
    """The events until the first crash, how that call ended, and the state that it left."""
    before = list(takewhile(lambda event: getattr(event, "how", None) != "crashed", history))
    after = takewhile(lambda event: not isinstance(event, h.CallBegan), history[len(before) :])
    # A simulated process takes virtual time to unwind.
    return before + [replace(event, at=0) for event in after]


@pytest.mark.parametrize("engine", ["reference", "langgraph"])
@pytest.mark.parametrize(("suite", "kind"), [("resume", "crash"), ("drain", "drain")])
@pytest.mark.parametrize("scenarios", [1, pytest.param(SCENARIOS, marks=pytest.mark.long)])
def test_real_and_simulated_faults_agree(engine, suite, kind, scenarios, exit_codes):
    def has_the_fault(judged):
        struck = (e for e in judged.trace.history if isinstance(e, h.Struck) and e.id is None)
        return any(event.kind == kind for event in struck) and not judged.scenario.options.cache

    with planned(engine, [suite], None, 1, scenarios * 50) as plan:
        clauses = plan.clauses_of(plan.suites[0])
        runners = [Runner(target, plan.profile, clauses) for target in (plan.target, real(engine))]
        with closing(judge_all(plan)) as all_judged:
            chosen = islice(filter(has_the_fault, all_judged), 0, scenarios * 2, 2)
            pairs = [[runner.examine(on_sqlite(t.scenario)) for runner in runners] for t in chosen]
    assert len(pairs) == scenarios
    for fenced, signalled in pairs:
        assert signalled.errors == ()
        assert up_to_the_resume(signalled.trace.history) == up_to_the_resume(fenced.trace.history)
        assert violations(signalled) == violations(fenced)
    crashes = sum(endings(signalled.trace.history).count("crashed") for _, signalled in pairs)
    assert exit_codes.count(-signal.SIGKILL) >= crashes
    assert crashes >= scenarios or kind == "drain"


@pytest.mark.parametrize("engine", ["reference", "langgraph"])
def test_a_killed_run_resumes_in_another_process(engine, exit_codes):
    history = real(engine).run(stopped_in_b("crash"))
    assert exit_codes == [-signal.SIGKILL, 0]
    assert endings(history) == ["crashed", "returned"]
    assert [e.label for e in history if isinstance(e, h.Began)] == ["a", "b", "b", "c"]


def test_a_drain_is_requested_by_the_handler_of_sigterm(monkeypatch):
    assert endings(real().run(stopped_in_b("drain"))) == ["drained", "returned"]
    handler = signal.getsignal(signal.SIGTERM)
    install = signal.signal

    def install_no_sigterm_handler(number, new):
        return install(number, signal.SIG_DFL if number == signal.SIGTERM else new)

    monkeypatch.setattr(signal, "signal", install_no_sigterm_handler)
    with pytest.raises(processes.ChildFailed, match=f"exit code {-signal.SIGTERM}"):
        real().run(stopped_in_b("drain"))
    assert signal.getsignal(signal.SIGTERM) is handler


@pytest.mark.slow
def test_only_a_real_crash_shows_a_checkpointer_that_never_commits(monkeypatch):
    monkeypatch.setattr(SqliteSaver, "_transaction", lambda *_: nullcontext())
    settings = {"suites": ["resume"], "seed": 1, "examples": 4}
    assert stepstorm.run(**settings).findings == ()
    report = stepstorm.run(**settings, process=True)
    assert report.exit_code == 1
    replayed = stepstorm.replay(report.findings[0].replay)
    assert (replayed.process, replayed.exit_code) == (True, 1)


def test_a_child_that_dies_by_itself_is_a_harness_error(monkeypatch):
    monkeypatch.setattr(RunControl, "request_drain", lambda *_, **__: os._exit(7))
    with pytest.raises(processes.ChildFailed, match="ended by itself, with exit code 7"):
        real().run(stopped_in_b("drain"))


def test_ctrl_c_ends_the_child():
    def interrupt_and_hang(tell):
        os.kill(os.getppid(), signal.SIGINT)
        signal.pause()

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            in_child(interrupt_and_hang)
    finally:
        signal.signal(signal.SIGINT, handler)


def test_a_cache_is_refused():
    with pytest.raises(Unsupported, match="cache"):
        real().run(stopped_in_b("crash", cache=True))


def test_the_command_counts_its_signals(capsys, tmp_path):
    arguments = ["run", "--process", "--suite", "resume", "--seed", "1", "--examples", "6"]
    assert exit_code_of([*arguments, "--jobs", "2", "--json", "report.json"]) == 0
    report = json.loads((tmp_path / "report.json").read_text())
    fired = {cut["kind"]: cut["fired"] for cut in report["cuts"]}
    assert report["process"]
    assert f"Real signals: {fired['crash']} SIGKILL" in capsys.readouterr().out


def test_a_target_that_hides_its_engine_is_refused(capsys):
    mutant = "stepstorm.fixtures.mutants:finished_run_reports_drain"
    assert exit_code_of(["run", "--process", "--target", mutant]) == 2
    assert "--process cannot reach" in capsys.readouterr().err
