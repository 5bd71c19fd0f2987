"""Small graphs for tests of chaos."""

from typing import TypedDict

from langgraph.graph import START, StateGraph


class State(TypedDict, total=False):
    result: object
    token: str


def doing(work, **options):
    """A graph of one node, `work`, whose result is what the function returns."""

    def node(state):
        return {"result": work()}

    return graph_of(node, **options)


def awaiting(work, **options):
    async def node(state):
        return {"result": await work()}

    return graph_of(node, **options)


def graph_of(node, **options):
    return StateGraph(State).add_node("work", node, **options).add_edge(START, "work")
