"""Inputs obey the hints, whatever those are, and a counterexample can spell them."""

import operator
import re
from typing import Annotated, TypedDict

import pytest
from langgraph.channels import DeltaChannel
from langgraph.graph import StateGraph
from pydantic import Field

from stepstorm import check_reducers

ORDERS = """
import abc, enum
from collections import defaultdict
from dataclasses import InitVar, dataclass
from fractions import Fraction
from pathlib import Path
from typing import Annotated, NewType, Protocol, TypedDict

from langchain_core.messages import BaseMessage
from pydantic import Field

Sku = NewType("Sku", str)

class Size(enum.Enum):
    SMALL = 1

class Priced(Protocol):
    price: int

class Payment(abc.ABC):
    @abc.abstractmethod
    def pay(self): ...

@dataclass
class Card(Payment):
    digits: InitVar[int]
    def pay(self): ...

class Tags(list[str]):
    pass

class Note:
    def __init__(self, text="", *more, **options):
        self.text = text
    def __eq__(self, other):
        return self.text == other.text

class Order(TypedDict):
    sku: Sku
    size: Size
    item: Priced
    payment: Payment
    tags: Tags
    note: Note
    share: Fraction
    receipt: Path
    stock: defaultdict[str, int]
    message: BaseMessage
    rating: Annotated[int, Field(ge=1, le=5)]
    cents: Annotated[int, Field(title="any number")]
    contact_email: str
    created_at: str

def place(ratings: list[int], order: Order):
    classes = {"size": Size, "payment": Card, "tags": Tags, "note": Note, "receipt": Path}
    classes |= {"stock": defaultdict, "message": BaseMessage, "share": Fraction}
    is_sound = (
        all(isinstance(order[key], cls) for key, cls in classes.items())
        and 1 <= order["rating"] <= 5
    )
    if not is_sound:
        raise ValueError(order)
    ratings.append(order["rating"])
    return ratings
"""
POSTPONED = """
from __future__ import annotations
from typing import TYPE_CHECKING, Annotated, TypedDict

if TYPE_CHECKING:
    from collections.abc import Sequence
    from elsewhere import Thing

def update(left: list[int], right: Sequence[int]):
    left.extend(right)
    return left

class State(TypedDict):
    things: Annotated[list[Thing[int]], lambda old, new: old.extend(new) or old]
"""


def remarks_of(cli, spec):
    outcome = cli(
        "reducers", spec, "--all-functions", "--seed", "1", "--examples", "20", "--json", "r.json"
    )
    return {it["id"]: it for it in outcome.report["findings"] + outcome.report["advice"]}


def assert_fails(remark):
    with pytest.raises(AssertionError):
        exec(remark["counterexample"], {})


@pytest.mark.usefixtures("one_process")
@pytest.mark.slow
def test_a_record_of_many_kinds_of_type(cli, project):
    remarks = remarks_of(cli, project("orders.py", ORDERS) + ":place")
    assert "raises/place" not in remarks
    assert_fails(remarks["no-mutation/place"])


@pytest.mark.usefixtures("real_helper")
@pytest.mark.slow
def test_names_that_only_a_type_checker_imports_in_a_file_that_no_import_can_name(cli, project):
    remarks = remarks_of(cli, project("my-state.py", POSTPONED))
    assert_fails(remarks["no-mutation/update"])
    assert_fails(remarks["no-mutation/State.things"])


@pytest.mark.long  # Hypothesis first reads through all of Unicode.
def test_texts_match_their_pattern():
    def add(left: list[str], right: Annotated[str, Field(pattern="^[A-Z]{3}$")]):
        if re.fullmatch("[A-Z]{3}", right):
            return [*left, right]
        return left.append(right)

    [reducer] = check_reducers(add, cases=20).reducers
    assert reducer.laws["no-mutation"] == "holds"


@pytest.mark.usefixtures("one_process")
def test_examples_stand_in_for_hints():
    with pytest.raises(AssertionError, match="no-mutation"):
        check_reducers(lambda left, right: left.update(right), examples=[({}, {"a": 1})], cases=5)


@pytest.mark.usefixtures("one_process")
def test_values_for_one_side_go_with_the_hint_of_the_other():
    def merge(left: list[int], right: list[int]):
        return left + [number for number in right if 1 / number]

    [reducer] = check_reducers(merge, updates=[[1], [2, 3]], cases=20).reducers
    assert reducer.exercised["no-mutation"] >= 20


@pytest.mark.usefixtures("one_process")
def test_a_delta_channel_is_given_its_updates_in_batches():
    def concatenate(state, batches):
        return [*state, *(item for batch in batches for item in batch)]

    class State(TypedDict):
        log: Annotated[list[int], DeltaChannel(concatenate)]

    [reducer] = check_reducers(StateGraph(State), cases=20).reducers
    assert (reducer.laws["no-mutation"], reducer.laws["idempotent"]) == ("holds", "broken")


@pytest.mark.slow
def test_a_reducer_that_no_other_process_can_be_sent_is_still_tested(tmp_path):
    with (tmp_path / "log").open("w") as log:

        def merge(left: list[str], right: list[str]):
            log.flush()
            return operator.add(left, right)

        [reducer] = check_reducers(merge, cases=20).reducers
    assert reducer.laws["no-mutation"] == "holds"
    assert "hash seeds" in " ".join(reducer.notes)
