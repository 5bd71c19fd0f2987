"""On Python 3.14, users' annotations may name what only a type checker imports, unquoted."""

import json
import sys
from pathlib import Path

import pytest

from stepstorm.cli.app import exit_code_of

pytestmark = pytest.mark.skipif(sys.version_info < (3, 14), reason="needs lazy annotations")

APP = """
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, TypedDict

from stepstorm.engine import START, StateGraph

if TYPE_CHECKING:
    from collections.abc import Sequence
    from decimal import Decimal

    from langchain_core.runnables import RunnableConfig


def extend(old: list[Line], new: Sequence[Line]) -> list[Line]:
    old += new
    return old


def join(old: Sequence[str], new: Sequence[str]) -> Sequence[str]:
    return [*old, *new]


@dataclass
class Line:
    sku: str
    price: Decimal | None = None


class State(TypedDict):
    log: Annotated[list[str], join]


def pay(amount: Decimal) -> None:
    pass


def charge(state: State, config: RunnableConfig) -> dict[str, Sequence[str]]:
    pay(3)
    return {"log": ["charged"]}


def make(config: RunnableConfig):
    return StateGraph(State).add_node(charge).add_edge(START, "charge")
"""


@pytest.mark.parametrize(
    ("command", "checks"),
    [
        ("lint lazy.py:make", set()),
        ("reducers lazy.py:extend --seed 1", {"no-mutation"}),
        ("chaos lazy.py:make --input {} --effect lazy:pay", {"duplicate-effect"}),
    ],
)
def test_a_command_judges_the_code_as_usual(command, checks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lazy.py").write_text(APP, encoding="utf-8")
    assert exit_code_of([*command.split(), "--json", "r.json"]) == bool(checks)
    assert {f["check"] for f in json.loads(Path("r.json").read_bytes())["findings"]} == checks
