import operator
from dataclasses import dataclass
from typing import Annotated, NotRequired, TypedDict

import pytest
from langgraph import graph as langgraph
from langgraph.channels import BinaryOperatorAggregate
from pydantic import BaseModel, Field

from stepstorm import UsageError, engine
from stepstorm.harness.reducers.discovery import discover


def names(*targets):
    return [subject.name for subject in discover(targets, all_functions=True)]


class Plain(TypedDict):
    log: Annotated[list, operator.add]
    late: NotRequired[Annotated[int, "a note", max]]
    channel: Annotated[list, BinaryOperatorAggregate(list, operator.add)]
    documented: Annotated[str, "no reducer"]
    bare: int


@dataclass
class Data:
    total: Annotated[int, lambda old, new: old + new] = 0


class Model(BaseModel):
    total: Annotated[int, operator.add] = 0
    positive: Annotated[int, Field(gt=0)] = 1


def test_each_kind_of_state_gives_its_reducer_fields():
    found = names(Plain, Data, Model)
    assert found == ["Plain.log", "Plain.late", "Plain.channel", "Data.total", "Model.total"]


class Outer(TypedDict):
    log: Annotated[list, operator.add]


class Inner(TypedDict):
    count: Annotated[int, operator.add]


class Called(TypedDict):
    tags: Annotated[set, operator.or_]


@pytest.mark.parametrize("api", [langgraph, engine], ids=["langgraph", "reference"])
@pytest.mark.parametrize("compiled", [False, True], ids=["builder", "compiled"])
def test_a_graph_gives_the_reducers_of_its_subgraphs_too(api, compiled):
    def small(state):
        return api.StateGraph(state).add_node("a", lambda s: {}).add_edge(api.START, "a")

    called = small(Called).compile()
    builder = small(Outer).add_node("inner", small(Inner).compile())
    builder.add_node("caller", lambda state: called.invoke({}))
    builder.add_edge("a", "inner").add_edge("inner", "caller")
    found = names(builder.compile() if compiled else builder)
    assert sorted(found) == ["Called.tags", "Inner.count", "Outer.log"]


def test_a_module_gives_its_own_public_reducers_and_no_node(project):
    source = """
        from os.path import join
        from typing import Annotated, TypedDict
        import operator

        def merge(left, right, deep=False): ...
        def _private(left, right): ...
        def one(state): ...
        def three(a, b, c): ...
        def charge(state, config): ...
        def notify(current, rt: "Runtime[dict]"): ...

        class State(TypedDict):
            a: Annotated[dict, merge]
            b: Annotated[list, operator.add]
    """
    merge, added = discover([project("mixed.py", source)], all_functions=True)
    assert (merge.name, [field.name for field in merge.fields]) == ("merge", ["State.a"])
    assert added.name == "State.b"


def test_two_reducers_with_one_name_are_both_kept(project):
    files = [project(name, "def merge(a, b): ...") for name in ("one.py", "two.py")]
    assert names(*files, files[0]) == ["merge", "merge#2"]


def test_a_script_that_exits_at_its_end_is_read_and_one_that_exits_early_is_not(project):
    assert names(project("a-script.py", "def merge(a, b): ...\nraise SystemExit(1)")) == ["merge"]
    with pytest.raises(UsageError, match="SystemExit"):
        names(project("early.py", "raise SystemExit(1)\ndef merge(a, b): ..."))


def test_only_what_is_declared_or_named_counts_by_default(project):
    source = """
        from typing import Annotated, TypedDict
        from langgraph.channels import BinaryOperatorAggregate, DeltaChannel, UntrackedValue

        def merge(left, right): ...
        def batch(left, rights): ...
        def largest(left, right): ...
        def charge(card, cents): ...

        class Largest(BinaryOperatorAggregate):
            def __init__(self, typ):
                super().__init__(typ, largest)

        channel = DeltaChannel(batch)

        class State(TypedDict):
            a: Annotated[dict, merge]
            b: Annotated[list, channel]
            c: Annotated[int, Largest]
            d: Annotated[int, charge, UntrackedValue]
    """
    file = project("shop.py", source)
    assert [it.name for it in discover([file])] == ["merge", "batch", "largest"]
    assert [it.name for it in discover([f"{file}:charge"])] == ["charge"]
    assert [it.fields[0].batched for it in discover([f"{file}:channel"])] == [True]
    assert "charge" in names(file)


def test_a_module_may_hold_what_another_declares(project):
    source = """
        from typing import Annotated, TypedDict
        from folds import merge
        class State(TypedDict):
            a: Annotated[dict, merge]
    """
    files = project("folds.py", "def merge(a, b): ..."), project("shapes.py", source)
    assert [it.name for it in discover([*files, project("bare.py", "")])] == ["State.a"]
    with pytest.raises(UsageError, match=r"tools\.py declares no reducer"):
        discover([*files, project("tools.py", "def send(to, text): ...")])


def test_a_postponed_annotation_can_do_no_harm(project, tmp_path):
    source = """
        from __future__ import annotations
        from typing import Annotated, TypedDict

        def factory():
            open("made", "w")

        class State(TypedDict):
            a: Annotated[dict, factory()]
    """
    subjects = discover([project("late.py", source)])
    assert "tried to write made" in subjects[-1].obstacle
    assert not (tmp_path / "made").exists()
