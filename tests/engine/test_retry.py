import asyncio
import errno

import httpx
import openai
import pytest
import requests
from engine_kit import RETRY, THREAD, Script, abort_after, saved, single

from stepstorm.engine import NodeCancelledError, RetryPolicy, default_retry_on


def having(**attributes):
    error = Exception("boom")
    vars(error).update(attributes)
    return error


def requests_error(status):
    response = requests.Response()
    response.status_code = status
    return requests.HTTPError(response=response)


def openai_error(code):
    response = httpx.Response(429, request=httpx.Request("POST", "http://api.invalid"))
    return openai.RateLimitError("slow down", response=response, body={"code": code})


@pytest.mark.parametrize(
    ("error", "retried"),
    [
        (ValueError("x"), True),
        (requests_error(404), False),
        (requests_error(408), True),
        (having(status="409"), False),
        (having(status_code=410), True),
        (having(status=404, response=having(status=503)), True),
        (having(name="AbortError"), False),
        (type("GraphValueError", (Exception,), {})(), False),
        (Exception("Cancelled by user"), False),
        (Exception("cancelled"), True),
        (having(code="ECONNABORTED"), False),
        (OSError(errno.ECONNABORTED, "aborted"), False),
        (ConnectionResetError(), True),
        (having(error={"code": "insufficient_quota"}), False),
        (having(code="insufficient_quota"), True),
        (openai_error("insufficient_quota"), False),
        (openai_error("rate_limit"), True),
    ],
)
def test_default_eligibility(error, retried):
    assert default_retry_on(error) is retried


def test_waits_grow_up_to_the_cap_and_the_last_error_surfaces(sim):
    node = Script("n", *(ValueError(n) for n in range(9)))
    policy = RETRY._replace(backoff_factor=3, max_interval=10, max_attempts=5)
    with pytest.raises(ValueError, match="4"):
        sim.run(single(node, retry_policy=policy).compile().ainvoke({}))
    assert node.gaps == [1, 3, 9, 10]


def test_jitter_adds_under_a_second_and_respects_the_cap(sim):
    node = Script("n", ValueError(), ValueError())
    policy = RETRY._replace(jitter=True, max_interval=2)
    sim.run(single(node, retry_policy=policy).compile().ainvoke({}))
    assert 1 < node.gaps[0] < 2
    assert node.gaps[1] == 2


def test_the_predicate_is_not_asked_after_the_last_attempt(sim):
    asked = []
    policy = RETRY._replace(retry_on=lambda error: asked.append(error.args[0]) or True)
    with pytest.raises(KeyError):
        sim.run(
            single(Script("n", *map(KeyError, "abc")), retry_policy=policy).compile().ainvoke({})
        )
    assert asked == ["a", "b"]


def test_the_first_matching_policy_decides(sim):
    node = Script("n", KeyError(), OSError(), OSError())
    policies = [
        RETRY._replace(retry_on=OSError, max_attempts=2),
        RETRY._replace(retry_on=[KeyError]),
    ]
    with pytest.raises(OSError, match=r"^$"):
        sim.run(single(node, retry_policy=policies).compile().ainvoke({}))
    assert node.runs == 2


def test_a_throwing_predicate_replaces_the_error(sim):
    builder = single(
        Script("n", ValueError()),
        retry_policy=RETRY._replace(retry_on=lambda error: 1 / 0),
        error_handler=lambda state, error: {"log": [type(error.error).__name__]},
    )
    assert sim.run(builder.compile().ainvoke({})) == {"log": ["ZeroDivisionError"]}


@pytest.mark.parametrize(("enabled", "levels"), [(True, ["WARNING"] * 2), (False, [])])
def test_each_retry_logs_one_warning(sim, caplog, enabled, levels):
    node = Script("n", ValueError(), ValueError())
    sim.run(single(node, retry_policy=RetryPolicy(log_warning=enabled)).compile().ainvoke({}))
    assert [record.levelname for record in caplog.records] == levels


def test_only_the_attempt_number_changes_between_attempts(sim):
    seen = []

    async def node(state, runtime):
        seen.append(runtime.execution_info)
        return {} if len(seen) == 3 else None

    sim.run(single(node, retry_policy=RETRY).compile().ainvoke({}, {**THREAD, "run_id": 7}))
    assert [info.node_attempt for info in seen] == [1, 2, 3]
    assert len({(i.task_id, i.checkpoint_id, i.node_first_attempt_time) for i in seen}) == 1
    assert (seen[0].thread_id, seen[0].run_id) == (None, "7")


def test_an_abort_ends_a_backoff_wait_and_the_node_reruns_on_resume(sim):
    node, handler = Script("n", ValueError()), Script("handler")
    graph = saved(single(node, retry_policy=RETRY, error_handler=handler))
    sim.run(abort_after(0.5, graph.ainvoke({}, THREAD)))
    assert (node.runs, handler.runs) == (1, 0)
    assert sim.run(graph.ainvoke(None, THREAD)) == {"log": ["n"]}


@pytest.mark.parametrize("timeout", [None, 5])
def test_a_node_that_cancels_itself_fails_for_good(sim, timeout):
    node = Script("n", asyncio.CancelledError())
    with pytest.raises(NodeCancelledError):
        sim.run(single(node, retry_policy=RETRY, timeout=timeout).compile().ainvoke({}))
    assert node.runs == 1
