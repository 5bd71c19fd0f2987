"""The triggers of interrupt and retry bugs take their own rare shapes, and no look-alikes."""

import pytest
from judging import change, play, target, traced
from planted import PLANTED

from stepstorm.harness.model import graph as g
from stepstorm.harness.model.calls import Call, Options
from stepstorm.harness.model.clause import Violation, violation
from stepstorm.harness.model.history import Asked, CallEnded, Snapshot
from stepstorm.harness.model.policies import Retry
from stepstorm.harness.model.scenario import Scenario, Store
from stepstorm.properties.bugs.catalogue import catalogue_for
from stepstorm.properties.profiles import PROFILES
from stepstorm.properties.registry import CLAUSES

ASK, FAIL = g.Ask(), g.Fail(times=1)
RESUME, BY_ID = Call(action="resume"), Call(action="resume", by_id=True)


def node(name, *steps, **fields):
    return g.Node(name=name, steps=steps, **fields)


def graph(*nodes):
    return g.Graph(nodes=nodes, entry=tuple(each.name for each in nodes))


def subgraph(*nodes):
    return g.Nest(graph=graph(*nodes))


def task(*steps):
    return g.Spawn(tasks=(g.Task(steps=steps),))


def resumed(*nodes, calls=(RESUME,), **options):
    calls = (Call(), *calls)
    return Scenario(graph=graph(*nodes), calls=calls, store=Store(), options=Options(**options))


def bugs_behind(check, scenario, history, engine="langgraph"):
    trace, catalogue = traced(scenario, tuple(history)), catalogue_for(engine).for_unshrunk
    [clause] = [each for each in CLAUSES if each.id == check]
    found = clause.judge(trace, PROFILES["langgraph-python"])
    return {catalogue.match(trace, check, each) for each in found if isinstance(each, Violation)}


@pytest.mark.parametrize(
    ("planted", "check", "scenario", "bug"),
    [
        # The failed attempt called nothing, so the retry counted from zero.
        (
            "task_result_is_not_saved",
            "task.reuse",
            resumed(node("a", FAIL, task(), ASK, retry=Retry())),
            None,
        ),
        (
            "subgraph_reruns_saved_nodes",
            "resume.saved-work",
            resumed(node("a", FAIL, subgraph(node("b"), node("c", ASK)), retry=Retry())),
            "subgraph-task-reruns",
        ),
        # Another node's retry lost track of its tasks.
        (
            "task_result_is_not_saved",
            "task.reuse",
            resumed(
                node("b", task(FAIL, ASK), retry=Retry()), node("c", g.Sleep(ms=10), task(), ASK)
            ),
            None,
        ),
        (
            "pause_forgets_the_answers",
            "interrupt.answer-kept",
            resumed(node("a", ASK, ASK), node("b", ASK, ASK), calls=(RESUME, RESUME)),
            None,
        ),
        (
            "lone_answer_is_refused_in_a_fan_out",
            "run.no-invented-error",
            resumed(node("a", task(ASK)), node("b", task())),
            None,
        ),
        (
            "retry_keeps_the_interrupt_counter",
            "retry.control-flow",
            resumed(node("a", ASK, FAIL, retry=Retry())),
            "retry-asks-again",
        ),
    ],
)
def test_a_planted_bug_is_not_taken_for_a_current_one(planted, check, scenario, bug):
    assert bugs_behind(check, scenario, PLANTED[planted].run(scenario)) == {bug}


@pytest.mark.parametrize("engine", ["langgraph", "langgraph-js"])
@pytest.mark.parametrize(
    ("check", "scenario", "edit"),
    [
        # An answer serves twice within one node and one call.
        (
            "interrupt.own-answer",
            resumed(node("a", ASK, ASK), calls=(Call(action="resume", values=("yes",)),)),
            change(Asked, {"answered": True, "answer": "yes"}, nth=2),
        ),
        # An answer outlives its superstep.
        (
            "interrupt.own-answer",
            Scenario(
                graph=g.Graph(nodes=(node("a", ASK, next=("b",)), node("b", ASK)), entry=("a",)),
                calls=(Call(), Call(action="resume", values=("yes",)), BY_ID),
                store=Store(),
            ),
            change(Asked, {"answer": "yes"}, nth=3),
        ),
        # An answer that has an id goes astray.
        (
            "interrupt.own-answer",
            resumed(
                node("a", task(ASK), ASK), calls=(Call(action="resume", values=(1,), by_id=True),)
            ),
            change(Asked, {"answered": True, "answer": 1}, nth=2),
        ),
        # The root graph hides one of two questions.
        (
            "interrupt.reaches-caller",
            resumed(node("a", ASK), node("b", ASK), calls=()),
            change(CallEnded, {"questions": lambda asked: asked[1:]}),
        ),
        # `next` is empty at a first question.
        (
            "store.matches-result",
            resumed(node("a", ASK), calls=()),
            change(Snapshot, {"next": ()}),
        ),
    ],
)
def test_the_same_symptom_without_the_cause_is_unknown(check, scenario, edit, engine):
    assert bugs_behind(check, scenario, edit(list(play(scenario))), engine) == {None}


@pytest.mark.parametrize(
    ("check", "scenario", "bug"),
    [
        (
            "run.writes-once",
            resumed(
                node(
                    "a",
                    g.UseTools(tools=(g.Tool(steps=(subgraph(node("b")),)),)),
                    FAIL,
                    subgraph(node("c")),
                    ASK,
                    retry=Retry(),
                )
            ),
            "retry-loses-subgraph",
        ),
        (
            "task.reuse",
            resumed(node("a", g.Signal(kind="task"), FAIL, task(), ASK, retry=Retry())),
            "retry-loses-tasks",
        ),
        (
            "interrupt.own-answer",
            resumed(
                node("a", task(subgraph(node("b", ASK)), ASK)),
                calls=(BY_ID, RESUME),
                durability="exit",
            ),
            "exit-reruns-finished-subgraph",
        ),
    ],
)
def test_a_bug_is_known_wherever_its_cause_lies(check, scenario, bug):
    assert bugs_behind(check, scenario, target("langgraph").run(scenario)) == {bug}


@pytest.mark.parametrize(
    ("steps", "bug"),
    [((subgraph(node("b")), FAIL), "retry-loses-subgraph"), ((FAIL, subgraph(node("b"))), None)],
)
def test_a_different_outcome_is_put_down_to_a_retry_only_if_it_counted_on(steps, bug):
    trace = traced(resumed(node("a", *steps, ASK, retry=Retry())), on="langgraph")
    differs = violation("differs", "one log", "another", trace.calls[-1].ended)
    assert catalogue_for("langgraph").match(trace, "resume.fault-free-result", differs) == bug
