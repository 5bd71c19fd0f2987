"""Mistakes that LangGraph's users have reported. Each shows with no fault injected."""

import operator
import uuid
from typing import Annotated, TypedDict

import world
from kit import BUGGY, chain
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel


class Notes(TypedDict, total=False):
    notes: list


class NotesModel(BaseModel):
    notes: list


def fail_once(runtime):
    if runtime.execution_info.node_attempt == 1:
        raise ConnectionError("once")


def effect_on_retry():
    def pay(state, runtime):
        world.pay(uuid.uuid4() if BUGGY else runtime.execution_info.task_id, 10)
        fail_once(runtime)

    return chain(Notes, pay)


def extend(old, new):
    old.extend(new)
    return old


def mutating_reducer():
    class Trail(TypedDict):
        trail: Annotated[list, extend if BUGGY else operator.add]

    def step(state):
        return {"trail": ["step"]}

    return chain(Trail, step).add_conditional_edges("step", lambda state: END)


def mutation_on_retry(schema=Notes):
    def note(state, runtime):
        notes = dict(state)["notes"] if BUGGY else list(dict(state)["notes"])
        notes.append("n")
        fail_once(runtime)
        return {"notes": notes}

    return chain(schema, note)


def model_mutation_on_retry():
    return mutation_on_retry(NotesModel)


def parallel_write():
    class Flag(TypedDict):
        done: bool if BUGGY else Annotated[bool, operator.or_]

    builder = StateGraph(Flag)
    for name in ("p", "q"):
        builder.add_node(name, lambda state: {"done": True}).add_edge(START, name)
    return builder
