# interrupt.answer-kept: A body that pauses at a later question still has its earlier answers when
# it runs again.
#
# Seen on langgraph 1.3.6: expected a?2 still returns 'answer 3.1'; observed it paused again (waits
# are rescaled below)
#
# Run it with Python 3.11 or later. It exits 1 if the bug shows, 0 if it does not, and 2 if the
# script itself broke.

import asyncio
import itertools
import json
import operator
import os
import sys
import traceback
from collections import Counter
from types import SimpleNamespace
from typing import Annotated, Any, TypedDict

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
sys.excepthook = lambda *error: (traceback.print_exception(*error), sys.exit(2))

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

# What the notes below record on an engine without the bug:
EXPECTED = [
    'call 2: a got the answer: "a?1": "answer 2.1"',
    'call 3: a got the answer: "a?1": "answer 2.1"',
    'call 3: a got the answer: "a?2": "answer 3.1"',
    'call 4: a got the answer: "a?1": "answer 2.1"',
    'call 5: a got the answer: "a?1": "answer 2.1"',
    'call 5: a got the answer: "a?2": "answer 3.1"',
    'call 5: a got the answer: "a?3": "answer 4.1"',
    "call 5: returned",
]
# What they record when the bug shows:
FAULTY = [
    'call 2: a got the answer: "a?1": "answer 2.1"',
    'call 3: a got the answer: "a?1": "answer 2.1"',
    'call 3: a got the answer: "a?2": "answer 3.1"',
    'call 4: a got the answer: "a?1": "answer 2.1"',
    'call 5: a got the answer: "a?1": "answer 2.1"',
    "call 5: paused",
]


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]


class Outer(TypedDict, total=False):
    log: Any


class AppError(Exception):
    def __init__(self, message, *, detail):
        super().__init__(message)
        self.detail = detail


async def a_node(state):
    note("a got the answer", "a?1", interrupt("a?1"))
    await asyncio.sleep(0.2)
    note("a got the answer", "a?2", interrupt("a?2"))
    note("a got the answer", "a?3", interrupt("a?3"))
    return {"log": ["a"]}


async def b_node(state):
    interrupt("b?1")
    interrupt("b?2")
    interrupt("b?3")
    if count("b, step 4") <= 1:
        raise AppError("(b failed)", detail="")
    return {"log": ["b"]}


builder = StateGraph(State)
builder.add_node("a", a_node)
builder.add_node("b", b_node)
builder.add_edge(START, "a")
builder.add_edge(START, "b")
outer = StateGraph(Outer).add_node("outer", builder.compile())
graph = outer.add_edge(START, "outer").compile(checkpointer=InMemorySaver())


async def main():
    config = {"configurable": {"thread_id": "thread1"}}
    await call(graph.ainvoke({"log": ["input 1"]}, config))
    await call(graph.ainvoke(reply(now.asked), config))
    await call(graph.ainvoke(reply(now.asked), config))
    await call(graph.ainvoke(reply(now.asked), config))
    await call(graph.ainvoke(None, config))
    note(now.outcome)


# The rest only makes the calls, keeps the notes and compares them.
observed = []
now = SimpleNamespace(call=0)
counts = Counter()
answered = {}  # The latest answers, by interrupt id.


def reply(questions, values=None, by_id=False, update=None):
    """Answer these questions, or resume with None if there are none."""
    if not questions:
        return None
    values = values or [f"answer {now.call + 1}.{n + 1}" for n in range(len(questions))]
    answered.clear()
    answered.update(zip([question.id for question in questions], itertools.cycle(values)))
    by_id = by_id or len(now.asked) > 1 or values[0] in (None, {})
    return Command(resume=dict(answered) if by_id else values[0], update=update)


def count(*key):
    counts[key] += 1
    return counts[key]


def note(what, *values):
    style = {"sort_keys": True, "ensure_ascii": False, "separators": (",", ":")}
    shown = [json.dumps(value, default=repr, **style) for value in values]
    observed.append(": ".join([f"call {now.call}", what, *shown]))


async def call(work):
    now.call, now.result, now.error = now.call + 1, {}, None
    try:
        now.result = await asyncio.wait_for(work, timeout=21) or {}
        now.outcome = "paused" if now.result.get("__interrupt__") else "returned"
    except (AttributeError, ImportError, NameError, TypeError):
        raise  # This script does not fit this engine.
    except Exception as error:
        now.error, now.outcome = error, f"raised {type(error).__name__}"
    asked = {q.value: q for q in now.result.get("__interrupt__", [])}
    now.asked = [asked[value] for value in sorted(asked)]
    print(f"call {now.call} {now.outcome}:", now.error or now.result)


def verdict():
    print("expected:", *EXPECTED or ["nothing"], sep="\n  ")
    print("observed:", *observed or ["nothing"], sep="\n  ")
    if sorted(observed) == sorted(FAULTY):
        print("The bug shows.")
        return 1
    is_sound = sorted(observed) == sorted(EXPECTED)
    print("The bug does not show" + ("." if is_sound else " as recorded: compare the notes."))
    return 0


asyncio.run(main())
sys.exit(verdict())
