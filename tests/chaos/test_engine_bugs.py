"""A finding that is LangGraph's known bug says so, and an application's own bug never does."""

import importlib
import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import requests

import stepstorm.engine
from stepstorm.chaos import Chaos
from stepstorm.harness.chaos.app import on_langgraph
from stepstorm.harness.chaos.judge.engine_bugs import WHAT_IT_DOES, causes_of
from stepstorm.harness.model.record import changed
from stepstorm.properties.bugs.catalogue import catalogue_for

APPS = Path(__file__).parent / "apps"
CATALOGUE = catalogue_for("langgraph")
ROUTER, RERUN = "router-error-skips-rest", "handler-reruns-on-resume"
AS_TEXT = "handler-error-changes-on-resume"
NO_RISK, NO_CHARGE = "charge:GET /risk#1:503", "charge:POST /charges#1:503"
NO_REFUND = f"{NO_CHARGE} + charge.on_error:POST /refunds#1"
NO_BACKUP = "fetch:GET /orders#1:503 + fetch.on_error:GET /backup#1:hang"
DENIED = "charge:POST /charges#1:401-always"
ORDER = {"order": "o-1"}

SETTINGS = {
    "finished_subgraph": {"durability": "exit"},
    "limited": {"config": {"max_concurrency": 1}},
}
"""Those that a workaround takes away."""
LOST, TWICE, HANDLER = "lost-effect", "duplicate-effect", "charge.on_error"
ENGINES = {
    "routed": (NO_RISK, LOST, ROUTER, "charge"),
    "routed_without_a_write": (NO_RISK, "error-swallowed", ROUTER, "charge"),
    "routed_in_a_subgraph": (f"fulfil/{NO_RISK}", LOST, ROUTER, "fulfil/charge"),
    "handled_beside_a_question": (NO_CHARGE, TWICE, RERUN, HANDLER),
    "handler_reads_the_class": (f"{NO_REFUND}:503", LOST, AS_TEXT, HANDLER),
    "handler_reads_a_field": ("charge:POST /charges#1:hang", "stuck", AS_TEXT, HANDLER),
    "handler_leaves_its_subgraph": (
        *(f"pay/{NO_CHARGE}", "stuck", "handler-command-misses-parent", f"pay/{HANDLER}"),
    ),
    "handler_waits": (NO_BACKUP, "no-timeout", "handler-ignores-default-timeout", "fetch.on_error"),
    "retried_by_default": (DENIED, "permanent-error-retried", "requests-4xx-retried", "charge"),
    "retried_subgraph": (f"pay/{NO_CHARGE}", TWICE, "retry-loses-subgraph", "pay"),
    "retried_tasks": ("pay/send:POST /holds#1:503", LOST, "retry-loses-tasks", "pay"),
    "finished_subgraph": ("pay:GET /receipt#1:503", TWICE, "exit-reruns-finished-subgraph", "pay"),
    "limited": ("fault-free", "stuck", "concurrency-limit-deadlocks-tasks", "check/assess"),
}
"""By application: a trial, the check that it fails, the bug, and its node."""
OWN = [
    ("routed_to_a_handler", {}, NO_RISK, "lost-effect"),
    ("routed_beside_a_silent_node", {}, "check,mail:outage", "lost-effect"),
    ("handler_has_no_key", {}, f"{NO_REFUND}:crash", "duplicate-effect"),
    ("handler_tries_once", {}, f"{NO_REFUND}:503", "lost-effect"),
    ("handler_has_no_parent", {}, NO_CHARGE, "stuck"),
    ("handler_waits", {"is_default": False}, NO_BACKUP, "no-timeout"),
    ("handler_waits", {"blocks": True}, NO_BACKUP, "no-timeout"),
    ("retried_by_default", {"retry_on": requests.HTTPError}, DENIED, "permanent-error-retried"),
    ("retried_subgraph", {}, "pay/charge:POST /charges#1:lost", "duplicate-effect"),
    ("retry_leaves_a_task_out", {}, "pay/post:POST /charges#1:503", "lost-effect"),
    ("finished_subgraph", {}, "pay:GET /receipt#1:crash", "duplicate-effect"),
    ("limited", {"hangs": True}, "fault-free", "stuck"),
]


@pytest.fixture
def apps(monkeypatch):
    monkeypatch.syspath_prepend(APPS)
    return importlib.import_module("engine_bugs")


@pytest.fixture
def chaos(apps):
    def make(name, lib=apps.LANGGRAPH, invariants=(), **options):
        settings = {"stubs": apps.STUBS, "resume": "yes"}
        settings |= {} if options.get("fixed") else SETTINGS.get(name, {})
        return Chaos(getattr(apps, name)(lib, **options), ORDER, invariants=invariants, **settings)

    return make


def remarks(report):
    assert not report.untested
    every = (*report.findings, *report.advice)
    asides = ("transient-error-not-retried", "effect-left-behind")
    return [it for it in every if it.bug or it.check not in asides]


def test_each_bug_that_chaos_knows_is_in_the_catalogue():
    assert WHAT_IT_DOES.keys() <= {bug.id for bug in CATALOGUE.bugs}


@pytest.mark.parametrize("name", ENGINES)
def test_the_engines_bug_is_named_with_its_workaround(chaos, name):
    trial, check, bug, node = ENGINES[name]
    report = chaos(name).sweep([trial], folder=None)
    (remark,), known = remarks(report), CATALOGUE.get(bug).report("langgraph")
    assert (remark.check, remark.bug, remark.node) == (check, bug, node)
    assert "known bug: LangGraph" in remark.summary
    assert "idempotency" not in remark.summary
    assert remark.remedy.startswith(known.workaround)
    assert all(link in remark.remedy for link in known.upstream)
    failing = tuple(it.id for it in report.findings)
    assert report.bugs == (known.model_copy(update={"findings": failing, "nodes": (node,)}),)
    assert report.exit_code == len(failing)


@pytest.mark.long
@pytest.mark.parametrize("name", ENGINES)
def test_the_workaround_ends_it(chaos, name):
    assert remarks(chaos(name, fixed=True).sweep([ENGINES[name][0]], folder=None)) == []


@pytest.mark.long
@pytest.mark.parametrize("name", [name for name in ENGINES if ENGINES[name][2] != ROUTER])
def test_the_reference_engine_does_not_show_it(chaos, name):
    """Its routers run outside any node, where no fault strikes."""
    assert remarks(chaos(name, stepstorm.engine).sweep([ENGINES[name][0]], folder=None)) == []


@pytest.mark.parametrize(("name", "options", "trial", "check"), OWN, ids=lambda it: str(it)[:28])
def test_a_look_alike_stays_the_applications_bug(chaos, name, options, trial, check):
    report = chaos(name, **options).sweep([trial], folder=None)
    assert [(it.check, it.bug) for it in remarks(report)] == [(check, None)]
    assert report.bugs == ()


def test_with_trials_of_both_kinds_the_applications_part_leads(chaos):
    own = "pay/charge:POST /charges#1:lost"
    report = chaos("retried_subgraph").sweep([f"pay/{NO_CHARGE}", own], folder=None)
    (finding,) = report.findings
    assert (finding.bug, finding.trials[0], report.bugs) == (None, own, ())
    assert finding.summary.endswith(
        "It has no idempotency key. "
        "In 1 other trial the cause is LangGraph's known bug retry-loses-subgraph."
    )
    assert finding.remedy.startswith("Send an Idempotency-Key")


def test_an_invariant_follows_the_bug_only_if_nothing_else_went_wrong(chaos):
    def is_sent(run):
        return any(write.endpoint == "POST /ship" for write in run.effects)

    def bugs(name, trial):
        findings = chaos(name, invariants=[is_sent]).run(trial).findings
        return {it.check: it.bug for it in findings}

    assert bugs("routed", NO_RISK) == {"lost-effect": ROUTER, "invariant": ROUTER}
    assert bugs("routed_to_a_handler", NO_RISK) == {"lost-effect": None, "invariant": None}


@pytest.mark.long
def test_a_release_without_the_bug_is_not_blamed(chaos, monkeypatch):
    seen = replace(CATALOGUE.get(ROUTER).on("langgraph"), versions=("1.2.0",))
    older = (replace(CATALOGUE.get(ROUTER), seen=(seen,)),)
    monkeypatch.setattr("stepstorm.properties.bugs.catalogue.BUGS", older)
    assert [it.bug for it in chaos("routed").run(NO_RISK).findings] == [None]
    engine = replace(on_langgraph.ENGINE, api=replace(on_langgraph.API, version="1.2.0"))
    monkeypatch.setattr(on_langgraph, "ENGINE", engine)
    assert [it.bug for it in chaos("routed").run(NO_RISK).findings] == [ROUTER]


@pytest.mark.parametrize(
    ("saved", "bug"),
    [("__return__", "subgraph-task-reruns"), ("__resume__", "answered-node-reruns")],
)
def test_older_releases_run_again_what_they_had_saved(chaos, saved, bug):
    """Their log is that of a crash which lost the result, but for what had been saved."""
    application = chaos("task_in_a_subgraph")
    point = application.run("inner/pay/charge#1:end:crash").point
    played = application._session.played[point]
    bugs = partial(causes_of, played, WHAT_IT_DOES.__contains__, ())
    assert (len(played.findings), bugs()) == (1, {})
    task = next(it for it in played.log.attempts if it.is_task)
    task.how, task.saved = "returned", frozenset([saved])
    assert [it.bug for it in bugs().values()] == [bug]


def test_older_releases_drain_a_subgraph_that_saves_nothing(chaos):
    application = chaos("drained_subgraph")
    point = application.run("inner/note#1:start:crash").point
    played = application._session.played[point]
    bugs = partial(causes_of, played, WHAT_IT_DOES.__contains__, ())
    assert (len(played.findings), bugs()) == (1, {})
    played.log.calls[0] = replace(played.log.calls[0], how="drained")
    played.log.attempts[0].how = "paused"
    assert [it.bug for it in bugs().values()] == ["drain-repeats-subgraph-steps"]


@pytest.fixture
def command(apps, cli):
    Path("stubs.json").write_text(json.dumps(apps.STUBS))

    def run(*arguments):
        outcome = cli(*arguments, "--json", "report.json")
        return outcome, json.loads(Path("report.json").read_text())

    def sweep(graph, *more):
        given = ("--input", json.dumps(ORDER), "--stubs", "stubs.json", "--resume", "yes")
        return run("chaos", graph, *given, *more)

    return sweep, run


def bugs_in(report):
    return [(it["id"], it["findings"], it["nodes"]) for it in report["bugs"]]


def test_the_command_and_its_replay_tell_of_the_bug(command):
    sweep, run = command
    outcome, report = sweep("engine_bugs:shop", "--fault", NO_RISK)
    assert outcome.code == 1
    assert outcome.out.startswith(f"ENGINE BUG {ROUTER}")
    assert "\n1 engine bug (1 finding). " in outcome.out
    assert outcome.out.count("https://github.com/langchain-ai/langgraph/issues/8834") == 1
    outcome, replayed = run("replay", report["findings"][0]["replay"])
    assert (outcome.code, replayed["findings"][0]["bug"]) == (1, ROUTER)
    assert (
        bugs_in(replayed)
        == bugs_in(report)
        == [(ROUTER, ["lost-effect/charge/POST /ship"], ["charge"])]
    )


def test_an_entry_for_the_engines_bug_does_not_excuse_the_applications(command):
    sweep = partial(command[0], "engine_bugs:desk", "--baseline", "known.json", "--fault")
    assert sweep(NO_CHARGE, "--update-baseline")[0].code == 0
    outcome, report = sweep(NO_CHARGE)
    assert (outcome.code, report["bugs"]) == (0, [])
    id = f"{TWICE}/{HANDLER}/POST /tickets"
    assert bugs_in(report["baseline"]) == [(RERUN, [id], [HANDLER])]
    outcome, report = sweep(f"{NO_CHARGE} + charge.on_error:POST /tickets#1:lost")
    assert outcome.code == 1
    assert report["findings"][0]["summary"].endswith(f"covers only LangGraph's bug {RERUN}.")


@pytest.mark.long
def test_a_project_tells_each_bug_once_with_the_nodes_of_each_graph(command):
    graphs = dict.fromkeys(("a", "b"), f"{APPS}/engine_bugs.py:shop")
    Path("langgraph.json").write_text(json.dumps({"dependencies": ["."], "graphs": graphs}))
    _, report = command[0]("langgraph.json", "--fault", f"a::{NO_RISK}", "--fault", f"b::{NO_RISK}")
    ids = [it["id"] for it in report["findings"]]
    assert len(ids) == 2
    assert bugs_in(report) == [(ROUTER, ids, ["a/charge", "b/charge"])]


def test_what_only_a_real_process_shows_is_not_put_down_to_a_changed_error(chaos):
    application = chaos("handler_reads_the_class")
    point = application.run(f"{NO_CHARGE} + {HANDLER}#1:start:crash").point
    session, killed = application._session, changed(point.faults[1], real_signal=True)
    played = session.played[point]
    played.log.point = point.with_faults(point.faults[0], killed)
    (usual,) = played.findings
    played = replace(played, violations=(usual, replace(usual, subject="sqlite")))
    with session.open():
        assert session._changed.errors_needed(played, session._judged) == {usual.id}


@pytest.mark.long
def test_jobs_agree(chaos):
    trials = [NO_RISK, "charge:GET /risk#1:reset"]
    report = chaos("routed").sweep(trials, folder=None, follow=True, jobs=2)
    assert [(it.bug, list(it.trials)) for it in report.findings] == [(ROUTER, trials)]
