"""A script does what the adapter did with its scenario, on the same engine.

Each script here takes the adapter's history for the bug, and watches nearly everything. So it
exits 1 only if all that it saw is the same. No scenario has a race, as JS runs in real time.
"""

import pytest
from node_side import JS_FOLDER, needs_node
from scripts import run_js, run_python

from stepstorm.harness.conformance.export import js_script, python_script
from stepstorm.harness.conformance.export.notes import Note
from stepstorm.harness.model.scenario import Scenario
from stepstorm.harness.targets.builtin import TARGETS

from ..js.conftest import js  # noqa: F401
from .reproducing import reproduction

pytestmark = pytest.mark.usefixtures("frozen")

ASK, HANG = {"do": "ask"}, {"do": "hang"}
QUICKLY = {"max_attempts": 3, "initial_ms": 1, "jitter": False}
A_MINUTE = 60_000


def fail(error=None, **passes):
    return {"do": "fail", "error": error or {}, **passes}


def chain(*nodes, **graph):
    """Nodes a, b, c and so on, one after the other."""
    names = "abcdefgh"[: len(nodes)]
    named = [
        {"name": name, "next": list(names[place + 1 : place + 2]), **node}
        for place, (name, node) in enumerate(zip(names, nodes, strict=True))
    ]
    return {"nodes": named, "entry": ["a"], **graph}


def case(graph, *notes, numbered=False, **fields):
    return Scenario.model_validate({"graph": graph, **fields}), notes, numbered


def stored(*calls, **store):
    return {"store": store, "calls": calls}


def failing_with(*errors):
    """Whether each error is retried shows that it has the shape that the engine looks for."""
    nodes = [{"steps": [fail(error)], "retry": QUICKLY, "handler": {}} for error in errors]
    graph = chain(*nodes)
    for node in graph["nodes"]:
        node["handler"] = {"result": {"goto": [{"to": node.pop("next")}]}}
    return case(graph)


SIGNALS = [
    {"do": "signal", "kind": kind} for kind in ("heartbeat", "stream", "write", "callback", "task")
]
EDITS = [{"id": "1", "text": "hi "}, {"form": "tuple"}, {}]
BOTH = {
    "status errors": failing_with(
        *({"type": "http", "status": 404, "client": c} for c in ("httpx", "requests", "openai")),
        {"type": "http", "status": 503, "client": "requests"},
        {"type": "quota", "client": "openai"},
    ),
    "transport errors": failing_with(
        {"type": "dropped"}, {"type": "timed-out", "client": "openai"}, {"type": "ValueError"}
    ),
    "an error that looks like a cancellation": case(
        chain({"steps": [fail({"type": "AbortError"})], "retry": QUICKLY})
    ),
    "what each attempt is told": case(
        chain({"steps": [fail(times=2)], "retry": {**QUICKLY, "log_warning": False}}),
        Note("claim", "a", detail="attempt"),
        Note("kept", "a", detail="task_id"),
        Note("start", "a", ms=A_MINUTE),
        Note("end", call=1, ms=A_MINUTE),
    ),
    "a wait": case(
        chain({"steps": [fail(times=1)], "retry": QUICKLY}),
        Note("wait", "a", ms=A_MINUTE, nth=2, chance=0.0),
    ),
    "what a handler is given": case(
        chain({"steps": [fail()], "handler": {}}),
        Note("given", "a:handler", detail="node"),
        Note("given", "a:handler", detail="class"),
    ),
    "a default handler that fails once": case(
        chain({"steps": [fail()]}, defaults={"handler": {"steps": [fail(times=1)]}}),
        **stored({}, {"action": "resume"}),
    ),
    "defaults set between the nodes": case(
        chain({}, {"steps": [fail()]}, defaults={"retry": QUICKLY, "handler": {}, "order": "split"})
    ),
    "defaults set last": case(
        chain({"steps": [fail(times=1)]}, {}, defaults={"retry": QUICKLY, "order": "last"})
    ),
    "a loop that fails on its second lap": case(
        chain({"steps": [fail(skip=1)], "result": {"goto": [{"to": ["a"], "laps": 3}]}}),
        numbered=True,
    ),
    "a router's loop that fails on one lap": case(
        chain(
            {
                "steps": [fail(skip=1, times=1)],
                "retry": QUICKLY,
                "router": {"routes": [{"to": ["a"], "laps": 2}, {"to": ["__end__"]}]},
            }
        )
    ),
    "sends that each fail once": case(
        {
            "nodes": [{"name": "a", "steps": [fail(times=1)], "retry": QUICKLY}],
            "entry_router": {"routes": [{"sends": [{"node": "a"}, {"node": "a", "text": "x"}]}]},
        }
    ),
    "a join": case(
        {
            "nodes": [{"name": name} for name in "abc"],
            "entry": ["a", "b"],
            "joins": [{"sources": ["a", "b"], "target": "c"}],
        },
        options={"stagger": 1},
    ),
    "every signal": case(
        chain({"steps": [{"do": "block", "ms": 1}, *SIGNALS]}, {}),
        Note("chunks", call=1, detail="custom"),
        Note("chunks", call=1, detail="updates"),
        options={"stream": ["updates", "custom", "values"]},
        numbered=True,
    ),
    "messages": case(
        chain(
            {"result": {"messages": EDITS}},
            {"result": {"messages": [{"id": "1", "form": "remove"}], "silent": True}},
        ),
        Note("read", "b", detail="messages"),
        numbered=True,
    ),
    "tools": case(
        chain({"steps": [{"do": "tools", "tools": [{}, {"reply": "command"}]}]}, {}),
    ),
    "a tool that answers no call": case(
        chain({"steps": [{"do": "tools", "tools": [{"reply": "bare-command"}]}]}),
    ),
    "a caught task": case(
        chain({"steps": [{"do": "spawn", "tasks": [{"steps": [fail()]}, {}], "catch": True}]})
    ),
    "an entrypoint": case(
        chain({"steps": [{"do": "spawn", "tasks": [{}]}, ASK]}, entrypoint=True),
        **stored({}, {"action": "resume"}),
    ),
    "a list of commands": case(
        {
            "nodes": [
                {"name": "a", "result": {"form": "commands", "goto": [{"to": ["b"]}]}},
                {"name": "b"},
            ],
            "entry": ["a"],
        }
    ),
    "an invalid result": case(chain({"result": {"form": "string"}})),
    "narrow schemas, compiled twice": case(
        chain({"result": {"keys": ["private"]}}, {}, narrow_io=True),
        Note("read", "b", detail="private"),
        options={
            "compile_twice": True,
            "run_id": True,
            "misplace_limit": True,
            "recursion_limit": 1,
        },
    ),
    "a timeout that the node outlives": case(
        chain({"steps": [HANG], "timeout": {"run_ms": 20}, "linger_ms": 1}),
        Note("error", call=1, detail="kind"),
    ),
    "a drain from within": case(
        chain({"steps": [{"do": "drain", "reason": "deploy"}]}, {}),
        Note("drain", "a"),
        Note("reason", call=1),
        **stored({}, {"action": "resume", "wait_ms": 1}),
    ),
    "an edit during a pause": case(
        chain({}, {"steps": [ASK]}),
        Note("had", "b", detail="fetch"),
        Note("stored", call=1, detail="fetch"),
        Note("late", call=1),
        options={"durability": "sync"},
        **stored({}, {"action": "edit", "goto": "a"}, {"action": "resume"}, {"action": "resume"}),
    ),
    "an input that never reached the checkpointer": case(
        chain({}),
        options={"durability": "exit"},
        **stored({"cut": {"at": {"label": "a"}}}, {"action": "resume"}),
    ),
    "an edit after such an input": case(
        chain({}),
        options={"durability": "exit"},
        **stored({"cut": {"at": {"label": "a"}}}, {"action": "edit"}),
    ),
    "a late abort": case(
        chain({"steps": [HANG | {"times": 1}]}),
        options={"durability": "sync"},
        **stored({"cut": {"kind": "abort", "at": {"label": "a", "delay_ms": 5}}}),
    ),
    "an abort as a node returns": case(
        chain({"steps": [{"do": "spawn", "tasks": [{}]}], "handler": {}}),
        **stored(
            {"cut": {"kind": "abort", "at": {"label": "a", "edge": "end"}}}, {"action": "resume"}
        ),
    ),
    "answers by id, one at a time, and sent again": case(
        {"nodes": [{"name": name, "steps": [ASK]} for name in "abc"], "entry": [*"abc"]},
        Note("asks", call=2, detail="question 1"),
        Note("interrupts", call=2),
        **stored(
            {},
            {"action": "resume", "answer": "last"},
            {"action": "repeat"},
            {"action": "resume", "values": [1, "two"]},
        ),
    ),
    "a node that is cancelled": case(
        chain({"steps": [HANG], "timeout": {"run_ms": 20}}), Note("cancelled", "a")
    ),
    "a crash some writes after a start": case(
        chain({}, {}, {}),
        options={"durability": "sync"},
        **stored({"cut": {"at": {"label": "b", "saves": 2}}}, {"action": "resume"}),
    ),
    "a graph that is refused": case(chain({"timeout": {"run_ms": -1}}), Note("build")),
    "warnings": case(
        chain({"steps": [fail(times=1)], "retry": {**QUICKLY, "log_warning": True}}),
        Note("warnings"),
    ),
}
PYTHON_ONLY = {
    "sqlite": case(chain({"steps": [ASK]}), **stored({}, {"action": "resume"}, kind="sqlite")),
    "sync calls that wait for each other": case(
        chain({"steps": [{"do": "spawn", "tasks": [{}]}]}, {"router": {}}),
        options={"sync_calls": True, "max_concurrency": 1},
    ),
    "a raised cancellation": case(chain({"steps": [fail({"type": "cancelled"})]})),
}


@pytest.mark.parametrize("name", BOTH | PYTHON_ONLY)
def test_in_python(name):
    script = python_script(reproduction(TARGETS["langgraph"].load(), *(BOTH | PYTHON_ONLY)[name]))
    ran = run_python(script, virtual=True)
    assert ran.code == 1, script + ran.output


@needs_node
def test_in_js(js, tmp_path):  # noqa: F811
    files = [tmp_path / f"{number}.js" for number in range(len(BOTH))]
    for file, given in zip(files, BOTH.values(), strict=True):
        file.write_text(js_script(reproduction(js, *given)), encoding="utf-8")
    ends = zip(BOTH, run_js(files, JS_FOLDER), strict=True)
    unlike = [f"{name}:\n{ran.output}" for name, ran in ends if ran.code != 1]
    assert not unlike, "\n\n".join(unlike)
