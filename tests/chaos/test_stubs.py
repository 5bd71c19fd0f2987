import operator
from typing import Annotated, TypedDict

import httpx
import pytest

from stepstorm.chaos import Chaos
from stepstorm.engine import START, RetryPolicy, StateGraph


class State(TypedDict):
    log: Annotated[list[str], operator.add]


@pytest.mark.parametrize(
    ("answer", "checks"),
    [({"id": "ch_1"}, ["duplicate-effect"]), (lambda request: {"id": "ch_1"}, [])],
    ids=["fixed", "computed"],
)
def test_only_a_computed_answer_shows_that_a_repeat_was_recognised(service, answer, checks):
    async def charge(state):
        async with httpx.AsyncClient() as client:
            await client.post(f"http://{service.address}/charges", json={"cents": 5})
        return {"log": ["charged"]}

    builder = StateGraph(State).add_node(charge, retry_policy=RetryPolicy())
    chaos = Chaos(builder.add_edge(START, "charge"), {"log": []}, stubs={"POST /charges": answer})
    trial = chaos.run("charge:POST /charges#1:lost")
    assert [finding.check for finding in trial.findings] == checks
