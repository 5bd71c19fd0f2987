# defaults.recompile: Compiling leaves a builder as it was, so one with defaults compiles a second
# time too.
#
# Seen on langgraph 1.3.6: expected a second compile succeeds; observed ValueError: Auto-generated
# default error handler node `__default_error_handler__` already exists.
#
# Run it with Python 3.11 or later. It exits 1 if the bug shows, 0 if it does not, and 2 if the
# script itself broke.

import operator
import os
import sys
import traceback
from typing import Annotated, TypedDict

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
sys.excepthook = lambda *error: (traceback.print_exception(*error), sys.exit(2))

from langgraph.errors import NodeError
from langgraph.graph import START, StateGraph

# What the notes below record on an engine without the bug:
EXPECTED = ["the graph was built"]
# What they record when the bug shows:
FAULTY = ["the graph was refused with ValueError"]


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]


async def a_node(state):
    return {"log": ["a"]}


async def defaults_error_handler(state, error: NodeError):
    return {"log": ["defaults:error_handler"]}


def main():
    try:
        builder = StateGraph(State)
        builder.set_node_defaults(error_handler=defaults_error_handler)
        builder.add_node("a", a_node)
        builder.add_edge(START, "a")
        builder.compile()
        graph = builder.compile()
        note("the graph was built")
    except Exception as error:
        print(error)
        note(f"the graph was refused with {type(error).__name__}")


# The rest only makes the calls, keeps the notes and compares them.
observed = []
note = observed.append


def verdict():
    print("expected:", *EXPECTED or ["nothing"], sep="\n  ")
    print("observed:", *observed or ["nothing"], sep="\n  ")
    if sorted(observed) == sorted(FAULTY):
        print("The bug shows.")
        return 1
    is_sound = sorted(observed) == sorted(EXPECTED)
    print("The bug does not show" + ("." if is_sound else " as recorded: compare the notes."))
    return 0


main()
sys.exit(verdict())
