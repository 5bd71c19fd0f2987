import pytest
from judging import checks, kinds, traced
from rejections.retry import aborted, failing, lone

from stepstorm.harness.model import graph as g
from stepstorm.harness.model.calls import Options
from stepstorm.harness.model.clause import Dialect
from stepstorm.harness.model.policies import ErrorSpec, Retry
from stepstorm.harness.targets.errors import make_error, view_of
from stepstorm.properties.profiles import LANGGRAPH_PYTHON, SPEC
from stepstorm.properties.shared.checks.retry_rules import backoff, due_a_retry, retried_by_default


@pytest.mark.parametrize(
    ("error", "by_blocklist", "by_class"),
    [
        ({}, True, True),
        ({"type": "http", "status": 404}, False, False),
        ({"type": "http", "status": 408}, True, False),
        ({"type": "http", "status": 409, "client": "requests"}, False, False),
        ({"type": "http", "status": 429, "client": "requests"}, True, False),
        ({"type": "http", "status": 503, "client": "requests"}, True, True),
        ({"type": "http", "status": 401, "client": "openai"}, False, True),
        ({"type": "dropped", "client": "httpx"}, True, True),
        ({"type": "dropped", "client": "requests"}, True, False),
        ({"type": "quota"}, False, True),
        ({"nested_code": "insufficient_quota"}, False, True),
        ({"code": "insufficient_quota"}, True, True),
        ({"status": 407}, False, True),
        ({"response_status": 410}, True, True),
        ({"status": 404, "response_status": 500}, None, True),
        ({"type": "AbortError"}, False, True),
        ({"message": "Cancelled"}, False, True),
        ({"message": "cancelled"}, True, True),
        ({"type": "cancelled"}, False, False),
        ({"type": "GraphValueError"}, False, True),
        ({"code": "ECONNABORTED"}, False, True),
        ({"type": "ConnectionAbortedError"}, False, True),
        ({"type": "ConnectionResetError"}, True, True),
        ({"type": "TimeoutError"}, True, False),
        ({"type": "KeyError"}, True, False),
    ],
    ids=str,
)
def test_the_two_default_rules(error, by_blocklist, by_class):
    view = view_of(make_error(ErrorSpec(**error), 1))
    assert retried_by_default(view, SPEC) is by_blocklist
    assert retried_by_default(view, LANGGRAPH_PYTHON) is by_class


@pytest.mark.parametrize(
    ("retry", "failures", "ms"),
    [
        (Retry(), 1, 500),
        (Retry(), 3, 2000),
        (Retry(), 8, 64_000),
        (Retry(), 10, 128_000),
        (Retry(initial_ms=100, factor=1.5), 3, 225),
        (Retry(initial_ms=3000, cap_ms=20), 1, 20),
        (Retry(initial_ms=0), 5, 0),
    ],
)
def test_the_backoff_table(retry, failures, ms):
    assert backoff(retry, failures) == ms * 1000


def test_only_the_attempts_before_the_last_are_due_a_retry():
    assert [due_a_retry(each, SPEC) for each in traced(failing()).attempts] == [True, True, False]


def test_an_abort_during_the_wait_leaves_it_open_whether_a_retry_was_due():
    assert [due_a_retry(each, SPEC) for each in traced(aborted(100)).attempts] == [None]


@pytest.mark.parametrize(
    ("clause", "scenario", "kind"),
    [
        ("retry.default-status", failing(ErrorSpec(type="http", status=429)), "gave-up"),
        ("retry.default-other", failing(ErrorSpec(type="ValueError")), "gave-up"),
        ("retry.default-quota", failing(ErrorSpec(type="quota")), "retried-openai"),
        ("retry.max-interval", failing(cap_ms=10, max_attempts=5), "jitter-past-cap"),
        ("retry.log-warning", failing(), "missing"),
        (
            "info.thread-id",
            lone(g.Node(name="a"), options=Options(idle_thread_id=True)),
            "without-store",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_dialect_of_langgraph_differs_under_its_profile_and_fails_the_spec(
    clause, scenario, kind
):
    pytest.importorskip("langgraph")
    trace = traced(scenario, on="langgraph")
    own = checks(clause, trace, "langgraph-python")
    assert kinds(own) == set()
    assert any(isinstance(check, Dialect) for check in own)
    assert kinds(checks(clause, trace, "spec")) == {kind}


def test_no_profile_excuses_retrying_a_requests_404():
    error = ErrorSpec(type="http", client="requests", status=404)
    trace = traced(failing(error, retry_on="always"))
    judged = traced(failing(error), trace.history)
    for profile in ("spec", "langgraph-python", "langgraph-js"):
        assert kinds(checks("retry.default-status", judged, profile)) == {"retried-requests"}
