"""A script is short, and asserts the thing that its violation is about."""

import re
from statistics import median

import pytest
from known_findings import replays
from node_side import needs_node

from stepstorm.harness.conformance.export import js_script, python_script, reproduction_of
from stepstorm.harness.conformance.export.names import Names
from stepstorm.harness.model.graph import Graph
from stepstorm.harness.targets.builtin import TARGETS
from stepstorm.properties.profiles import PROFILES
from stepstorm.properties.registry import CLAUSES

pytestmark = pytest.mark.usefixtures("frozen")

SUBJECTS = {
    "abort.retry": {"runs"},
    "defaults.handler-timeout": {"finishes"},
    "defaults.recompile": {"build"},
    "handler.rerun": {"runs"},
    "handler.resume-error": {"given"},
    "info.run-id": {"claim"},
    "input.resume": {"asks", "answers"},
    "interrupt.answer-kept": {"asks", "answers"},
    "interrupt.own-answer": {"answers"},
    "resume.saved-work": {"runs"},
    "retry.default-status": {"runs"},
    "run.ends": {"outcome"},
    "run.no-invented-error": {"outcome"},
    "run.writes-once": {"result", "read", "got"},
    "state.untracked-resume": {"read"},
    "state.untracked-storage": {"stored"},
    "store.failure-reported": {"outcome"},
    "store.matches-result": {"open", "next"},
    "task.result": {"got"},
    "task.reuse": {"runs"},
}
"""What a script may assert, for the clauses whose rule leaves no doubt."""


@pytest.mark.parametrize(
    ("engine", "write"),
    [("langgraph", python_script), pytest.param("langgraph-js", js_script, marks=needs_node)],
)
@pytest.mark.long
def test_the_scripts_of_the_known_findings(engine, write):
    correct, lengths, astray = [TARGETS["reference"].load()], [], {}
    for name, replay in replays(engine).items():
        repro = reproduction_of(replay, CLAUSES, PROFILES[replay.profile], correct)
        note, timeline = repro.notes[0], repro.comparison.faulty
        marked = [replay.evidence.history[seq] for seq in replay.evidence.events]
        sites = {*map(timeline.site_of, marked), *timeline.named_in(replay.summary)}
        # A function is also seen through its handler, or from the function that called it.
        is_near = any(it.startswith(note.site) or note.site == f"{it}:handler" for it in sites)
        if not is_near or note.topic not in SUBJECTS.get(replay.check, {note.topic}):
            astray[name] = note
        script = write(repro)
        lengths.append(script.count("\n"))
        assert len(re.findall(r"(?m)^ *assert\b", script)) == 1
        assert re.search(r"(?ms)\A\S+ langgraph.*^\S+ Expected: .*^\S+ Observed: ", script)
        assert not re.search(r'"[a-z]"', script), "a node has its name from the generator"
    assert astray == {}
    assert median(lengths) <= 50


def names_for(**steps):
    nodes = [{"name": name, "steps": [{"do": do} for do in does]} for name, does in steps.items()]
    names = Names(Graph.model_validate({"nodes": nodes, "entry": list(steps)}))
    return [names.node("", name) for name in steps]


def test_nodes_are_named_for_what_they_do_and_sort_as_before():
    assert names_for(a=["ask"], b=["fail"]) == ["ask_user", "failing"]
    assert names_for(a=["fail"], b=["ask"]) == ["failing", "get_approval"]
    many = names_for(**{name: ["fail"] for name in "abcdefghijkl"})
    assert many == sorted(set(many))
    assert many[0] == "step01_failing"


def test_a_name_that_the_user_chose_stays():
    assert names_for(a=[], charge=["fail"]) == ["analyze", "charge"]
