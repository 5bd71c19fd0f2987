# run.ends: No call hangs unless a body does, and once outside faults stop, resuming ends the run.
#
# Seen on langgraph 1.3.6: expected the call ends; observed deadlock: every task is waiting, and no
# timer is left to wake one
#
# Run it with Python 3.11 or later. It exits 1 if the bug shows, 0 if it does not, and 2 if the
# script itself broke.

import asyncio
import os
import sys
import traceback
from types import SimpleNamespace

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
sys.excepthook = lambda *error: (traceback.print_exception(*error), sys.exit(2))

from langgraph.func import entrypoint, task

# What the notes below record on an engine without the bug:
EXPECTED = ["call 1: returned"]
# What they record when the bug shows:
FAULTY = ["call 1: hung"]


@task
async def a_task1():
    return "a:task1"


async def a_node(state):
    await a_task1()
    return {"log": [*state["log"], "a"]}


graph = entrypoint()(a_node)


async def main():
    config = {"max_concurrency": 1}
    await call(graph.ainvoke({"log": ["input 1"]}, config))
    note(now.outcome)


# The rest only makes the calls, keeps the notes and compares them.
observed = []
now = SimpleNamespace(call=0)
PATIENCE = 3  # Seconds until a call counts as hung.


def note(what):
    observed.append(f"call {now.call}: {what}")


async def call(work):
    now.call, now.result, now.error = now.call + 1, {}, None
    now.run = asyncio.ensure_future(work)
    await asyncio.wait([now.run], timeout=PATIENCE)
    try:
        now.result = now.run.result() or {}
        now.outcome = "paused" if now.result.get("__interrupt__") else "returned"
    except asyncio.InvalidStateError:
        now.outcome = "hung"
    except (AttributeError, ImportError, NameError, TypeError):
        raise  # This script does not fit this engine.
    except Exception as error:
        now.error, now.outcome = error, f"raised {type(error).__name__}"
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
