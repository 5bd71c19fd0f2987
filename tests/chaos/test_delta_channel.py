"""The reducer of a `DeltaChannel` is watched like any other."""

from typing import Annotated, TypedDict

import pytest
from langgraph.channels import DeltaChannel
from langgraph.graph import START, StateGraph

from stepstorm.chaos import Chaos


def extends(rows, writes):
    rows.extend(row for write in writes for row in write)
    return rows


def marks_a_write(rows, writes):
    for write in writes:
        write.append("seen")
    return [*rows, *(write[0] for write in writes)]


def empties_its_batch(rows, writes):
    while writes:
        rows = rows + writes.pop(0)
    return rows


@pytest.mark.parametrize(
    ("reducer", "argument"),
    [(extends, "first"), (marks_a_write, "second"), (empties_its_batch, "")],
)
def test_a_mutation_is_found(reducer, argument):
    class State(TypedDict):
        rows: Annotated[list, DeltaChannel(reducer)]

    builder = StateGraph(State).add_node("add", lambda state: {"rows": ["a"]})
    report = Chaos(builder.add_edge(START, "add"), {"rows": ["0"]}).sweep(["add#1:end:crash"])
    verdict = next(clause.verdict for clause in report.clauses if clause.id == "reducer-mutates")
    assert verdict == ("fail" if argument else "pass")
    assert [finding.check for finding in report.findings] == ["reducer-mutates"] * bool(argument)
    for finding in report.findings:
        assert reducer.__name__ in finding.summary
        assert argument in finding.summary
        assert "test_delta_channel.py" in finding.place
