"""Each mistake in using the engine is refused with its cause."""

import collections
import operator
from typing import Annotated, Literal, TypedDict

import pytest
from engine_kit import THREAD, State, saved, single

from stepstorm.engine import (
    END,
    START,
    Command,
    EmptyInputError,
    InvalidUpdateError,
    MessagesState,
    NodeTimeoutError,
    RetryPolicy,
    Send,
    SqliteSaver,
    StateGraph,
    ToolNode,
    UnsavableValueError,
    add_messages,
    entrypoint,
    get_runtime,
    interrupt,
    task,
)


class OtherReducer(TypedDict):
    log: Annotated[list, operator.or_]


def idle(state):
    return {}


async def waiting(state):
    return {}


def graph_on(**keys):
    return StateGraph(TypedDict("Keys", keys))


def returning(result):
    return single(lambda state: result).compile().invoke({})


def saving(update):
    return saved(single(lambda state: update)).invoke({}, THREAD)


def writing_from_a_task(state):
    return task(lambda: get_runtime().write({"x": 1}))().result()


def pausing_router():
    return saved(single(idle).add_conditional_edges("n", lambda state: interrupt("where?")))


BUILDING = {
    "must be a function or a compiled graph": lambda: single(3),
    "takes no argument": lambda: single(lambda: {"x": 1}),
    "END": lambda: single(idle).add_edge(END, "n"),
    "Pass a CachePolicy": lambda: single(idle, cache_policy=60),
    "has no name": lambda: StateGraph(State).add_node("", idle),
    "is reserved or holds": lambda: StateGraph(State).add_node("a:b", idle),
    "checkpointer": lambda: single(idle).compile(checkpointer="memory"),
    "negative interval": lambda: single(idle, retry_policy=RetryPolicy(initial_interval=-1)),
    "retry_on": lambda: single(idle, retry_policy=RetryPolicy(retry_on="ValueError")),
    "Pass seconds": lambda: single(waiting, timeout="5s"),
    "Pass a function": lambda: task("fetch"),
    "needs its parentheses": lambda: entrypoint(idle),
    "is reserved. Choose": lambda: graph_on(__interrupt__=int),
    "reducer": lambda: graph_on(total=Annotated[int, lambda only: only]),
    "from_conn_string": lambda: SqliteSaver("checkpoints.sqlite"),
    "Give kind=": lambda: NodeTimeoutError("n", 1.0, kind="idle", run_timeout=1.0),
    "needs a role": lambda: add_messages([], [{"role": "narrator", "content": "once"}]),
    "'log'": lambda: single(idle, input_schema=OtherReducer).compile(),
}


@pytest.mark.parametrize("complaint", BUILDING)
def test_while_building(complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        BUILDING[complaint]()


GRAPH = single(idle).compile()
PAST = {"configurable": {"thread_id": "t", "checkpoint_id": "absent"}}
CALLING = [
    (TypeError, "no option 'stream'", lambda: GRAPH.invoke({}, stream=True)),
    (TypeError, "Pass a dict", lambda: GRAPH.invoke({}, "t")),
    (ValueError, "unknown key 'y'", lambda: GRAPH.invoke({}, output_keys=["y"])),
    (InvalidUpdateError, "input", lambda: GRAPH.invoke("hello")),
    (EmptyInputError, "checkpointer", lambda: GRAPH.invoke(None)),
    (ValueError, "absent", lambda: saved(single(idle)).invoke(None, PAST)),
    (
        InvalidUpdateError,
        "no parent graph",
        lambda: saved(single(idle)).invoke(Command(graph=Command.PARENT, goto="n"), THREAD),
    ),
    (
        InvalidUpdateError,
        "unknown node 'm'",
        lambda: saved(single(idle)).update_state(THREAD, {}, as_node="m"),
    ),
    (
        InvalidUpdateError,
        "cannot pause",
        lambda: pausing_router().update_state(THREAD, {}, as_node="n"),
    ),
    (RuntimeError, "outside a graph run", lambda: interrupt("now?")),
    (InvalidUpdateError, "sibling", lambda: returning(Command(graph="sibling"))),
    (InvalidUpdateError, "'m'", lambda: returning(Command(goto=Send("m", {})))),
    (InvalidUpdateError, "START|__start__", lambda: returning(Command(goto=START))),
    (
        InvalidUpdateError,
        "Pass a dict of state keys",
        lambda: single(lambda state, runtime: runtime.write(3)).compile().invoke({}),
    ),
    (
        InvalidUpdateError,
        "tasks have no state",
        lambda: single(writing_from_a_task).compile().invoke({}),
    ),
    (
        ValueError,
        "no AI message",
        lambda: (
            StateGraph(MessagesState)
            .add_node(ToolNode([idle]))
            .add_edge(START, "tools")
            .compile()
            .invoke({"messages": [("user", "hi")]})
        ),
    ),
    (UnsavableValueError, "factory", lambda: saving({"log": [collections.defaultdict(idle)]})),
    (
        UnsavableValueError,
        "'socket'",
        lambda: saving(Command(goto=[Send("n", {"x": 1}), Send("n", {"socket": object()})])),
    ),
    (UnsavableValueError, "'log'", lambda: saved(single(idle)).invoke({"log": [idle]}, THREAD)),
]


@pytest.mark.parametrize(("error", "complaint", "call"), CALLING, ids=[row[1] for row in CALLING])
def test_while_running(error, complaint, call):
    with pytest.raises(error, match=complaint):
        call()


def test_a_context_of_the_wrong_type():
    builder = StateGraph(State, context_schema=TypedDict("Context", {"user": str}))
    graph = builder.add_node(idle).add_edge(START, "idle").compile()
    with pytest.raises(TypeError, match="user"):
        graph.invoke({}, context={"user": 7})


@pytest.mark.parametrize(
    ("hint", "good", "bad"),
    [
        (Literal["on", "off"], "on", "dim"),
        (list[Annotated[int, "a count"]], [1], ["one"]),
        (list[int], [complex(1)], [b"one", "one"]),
    ],
)
def test_a_write_of_the_wrong_type(hint, good, bad):
    def writing(value):
        builder = graph_on(key=hint).add_node("n", lambda state: {"key": value})
        return builder.add_edge(START, "n").compile().invoke({})

    assert writing(good) == {"key": good}
    with pytest.raises(InvalidUpdateError, match="key"):
        writing(bad)
