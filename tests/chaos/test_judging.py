"""What counts as an effect, as a repeat of one, and as a run that is stuck."""

import asyncio
import contextlib
import enum
import functools
import itertools
import json
import sys
import time
import uuid

import httpx
import pytest
from chaos_graphs import State, doing, graph_of
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy, TimeoutPolicy, interrupt

from stepstorm import engine
from stepstorm.chaos import Chaos, Response
from stepstorm.harness.chaos.play import injector

RETRY = RetryPolicy(retry_on=Exception)


@pytest.fixture
def post(service):
    def send(path, body=None, method="POST", **options):
        answer = httpx.request(method, service.url + path, json=body, **options)
        return answer.raise_for_status()

    return send


def numbering():
    """A service that makes a new thing for each request."""
    numbers = itertools.count()
    return lambda request: {"id": f"thing_{next(numbers)}"}


def checks(remarks):
    return [remark.check for remark in remarks]


@pytest.mark.parametrize(
    ("path", "body", "answer", "is_effect"),
    [
        ("/graphql", {"query": " mutation { pay }"}, {"data": {}}, True),
        ("/graphql", {"query": "{ price }"}, {"id": 1}, False),
        ("/things", {}, "OK", True),
        ("/things", {}, "a long and useful text", True),
        ("/things", {"idempotency_key": "k"}, {"items": []}, True),
    ],
)
def test_whether_a_post_is_an_effect(post, path, body, answer, is_effect):
    chaos = Chaos(doing(lambda: post(path, body).text), {}, stubs={"*": answer})
    assert bool(chaos.run("fault-free").effects) == is_effect


def test_a_get_can_be_declared_a_write(post):
    graph = doing(lambda: post("/send", method="GET").text)
    [effect] = Chaos(graph, {}, stubs={"*": {}}, writes="GET /send").run("fault-free").effects
    assert effect.endpoint == "GET /send"


def test_a_key_that_a_stub_ignores_still_makes_one_effect(post):
    graph = doing(lambda: post("/charges", {"idempotency_key": "k"}).text, retry_policy=RETRY)
    trial = Chaos(graph, {}, stubs={"*": {"id": "ch"}}).run("work:POST /charges#1:lost")
    assert ([effect.key for effect in trial.effects], trial.findings) == (["k"], ())


def test_a_service_that_says_it_knew_the_request_made_one_effect(post):
    seen = []

    def answer(request):
        seen.append(request)
        return {"status": "already exists" if seen[1:] else "created"}

    graph = doing(lambda: post("/charges", {}).status_code, retry_policy=RETRY)
    trial = Chaos(graph, {}, stubs=answer, reset=seen.clear).run("work:POST /charges#1:lost")
    assert (len(trial.effects), trial.findings) == (1, ())


def test_a_write_that_is_taken_back_may_be_made_again(post):
    def reserve():
        hold = post("/holds", {"sku": "mug"}).json()["id"]
        try:
            post("/stock", method="GET")
        except httpx.HTTPError:
            post(f"/holds/{hold}/release")
            raise

    chaos = Chaos(doing(reserve, retry_policy=RETRY), {}, stubs=numbering())
    trial = chaos.run("work:GET /stock#1:503")
    assert (len(trial.effects), trial.findings) == (3, ())


def test_a_repeat_with_a_new_field_value_is_still_a_repeat(post):
    def charge(state, runtime):
        colour = ("red", "green", "blue")[runtime.execution_info.node_attempt - 1]
        post("/charges", {"cents": 5, "tag": colour})

    chaos = Chaos(graph_of(charge, retry_policy=RETRY), {}, stubs=numbering())
    assert checks(chaos.run("work:POST /charges#1:lost").findings) == ["duplicate-effect"]


def test_a_second_provider_after_a_lost_answer_is_a_repeat(post):
    def charge():
        try:
            post("/first/charges", {"cents": 5})
        except httpx.HTTPError:
            post("/second/charges", {"cents": 5})

    chaos = Chaos(doing(charge), {}, stubs=numbering())
    assert checks(chaos.run("work:POST /first/charges#1:lost").findings) == ["duplicate-effect"]
    assert chaos.run("work:POST /first/charges#1:reset").findings == ()


def test_a_put_to_a_new_address_is_a_repeat(post):
    def upload():
        post(f"/files/{uuid.uuid4()}", {"text": "report"}, method="PUT")

    chaos = Chaos(doing(upload, retry_policy=RETRY), {}, stubs={"*": {}})
    [finding] = chaos.run("work:PUT /files/*#1:lost").findings
    assert finding.remedy == "Derive the URL from the state."


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("x-request-id", {"headers": {"X-Request-Id": "r-1"}}),
        ("client_reference_id", {"body": {"client_reference_id": "r-1"}}),
    ],
)
def test_the_remedy_names_what_only_looks_like_a_key(post, name, options):
    graph = doing(lambda: post("/charges", **options).json()["id"], retry_policy=RETRY)
    lost = "work:POST /charges#1:lost"
    [finding] = Chaos(graph, {}).run(lost).findings
    assert finding.remedy.startswith("Send an Idempotency-Key")
    assert f"Its {name} stayed the same" in finding.remedy
    assert Chaos(graph, {}, stubs=lambda request: {"id": "ch_1"}).run(lost).findings == ()


def test_the_remedy_passes_over_a_request_id_that_changes(post):
    graph = doing(lambda: post("/charges", headers={"X-Request-Id": uuid.uuid4().hex}).text)
    [finding] = Chaos(graph, {}).run("work:POST /charges#1:lost").findings
    assert "stayed the same" not in finding.remedy


def test_two_writes_under_one_key_lose_the_second(post):
    def charge():
        for cents in (5, 7):
            post("/charges", {"cents": cents}, headers={"Idempotency-Key": "order"})

    trial = Chaos(doing(charge), {}, stubs={"*": {"id": "ch"}}).run("fault-free")
    assert checks(trial.findings) == ["lost-effect"]


def test_a_failed_read_that_changes_the_result_unsaid_is_advice(post):
    def prices():
        try:
            return post("/prices", method="GET").json()
        except httpx.HTTPError:
            return []

    trial = Chaos(doing(prices), {}, stubs={"*": [3, 4]}).run("work:GET /prices#1:503")
    assert ("error-swallowed" in checks(trial.advice), trial.findings) == (True, ())


@pytest.mark.parametrize("is_answered", [True, False])
def test_a_tool_call_in_the_format_of_the_responses_api(post, is_answered):
    items = [{"role": "user", "content": "hi"}]
    items += [{"type": "function_call", "call_id": "c1", "name": "search"}]
    items += [{"type": "function_call_output", "call_id": "c1"}] * is_answered
    graph = doing(lambda: post("/v1/responses", {"model": "m", "input": items}).text)
    trial = Chaos(graph, {}, stubs={"*": {}}).run("fault-free")
    assert checks(trial.findings) == ([] if is_answered else ["dangling-tool-call"])


@pytest.mark.parametrize("beats", [True, False])
def test_a_stream_that_keeps_coming_needs_heartbeats(service, beats):
    async def listen(state, runtime):
        async with httpx.AsyncClient() as client, client.stream("GET", service.url) as answer:
            async for _ in answer.aiter_lines():
                if beats:
                    runtime.heartbeat()

    events = Response(200, {"content-type": "text/event-stream"}, b"data: word\n\n" * 8)
    chaos = Chaos(graph_of(listen, timeout=TimeoutPolicy(idle_timeout=1)), {}, stubs={"*": events})
    trial = chaos.run("work:steady")
    assert checks(trial.findings) == ([] if beats else ["timeout-while-progressing"])


def test_an_exit_on_failure_is_loud_and_the_run_is_resumed(post):
    def fetch():
        try:
            return post("/prices", method="GET").text
        except httpx.HTTPError:
            sys.exit("no prices")

    trial = Chaos(doing(fetch), {}, stubs={"*": 1}).run("work:GET /prices#1:503")
    assert (trial.outcome, trial.finished) == ("failed-loudly", True)


def test_a_sync_entrypoint_may_wait_for_its_tasks(post):
    @task
    def charge(cents):
        return post("/charges", {"cents": cents}).json()

    @entrypoint()
    def checkout(order):
        return [future.result() for future in (charge(5), charge(7))]

    chaos = Chaos(checkout, {"order": 1}, stubs={"*": {"id": "ch"}})
    assert [effect.body["cents"] for effect in chaos.run("fault-free").effects] == [5, 7]
    assert checks(chaos.run("checkout/charge:POST /charges#1:crash").findings) == [
        "duplicate-effect"
    ]


def test_an_injected_error_is_one_that_the_node_retries():
    graph = doing(lambda: 1, retry_policy=RetryPolicy(retry_on=KeyError))
    trial = Chaos(graph, {}).run("work#1:start:error")
    assert trial.outcome == "recovered"
    assert any("KeyError" in event.text for event in trial.timeline)


def test_a_lasting_error_strikes_each_retry_until_the_run_fails():
    trial = Chaos(doing(int, retry_policy=RETRY), {}).run("work#1:start:error-always")
    assert (trial.outcome, trial.finished, len(trial.nodes)) == ("failed-loudly", True, 4)


def test_a_fault_free_run_that_shows_a_finding_has_no_fault_points():
    builder = StateGraph(State)
    for name in ("one", "other"):
        builder.add_node(name, lambda state: {"result": 1}).add_edge(START, name)
    report = Chaos(builder, {}).sweep()
    assert (checks(report.findings), len(report.trials)) == (["concurrent-update"], 1)


def test_a_graph_in_which_no_node_runs_cannot_be_tested():
    builder = StateGraph(State).add_node("work", lambda state: {})
    builder.add_conditional_edges(START, lambda state: [])
    assert "no node was seen to run" in Chaos(builder, {}).sweep().untested


def test_a_node_that_retries_for_ever_is_stuck(post):
    def insist():
        broken = False
        while True:
            try:
                if not broken:
                    return post("/prices", method="GET").text
            except httpx.HTTPError:
                broken = True
            time.sleep(100_000)

    trial = Chaos(doing(insist), {}, stubs={"*": 1}).run("work:GET /prices#1:503")
    assert checks(trial.findings) == ["stuck"]


def test_a_node_that_polls_for_ever_is_stuck(monkeypatch):
    def wait():
        while httpx.get("http://shop.test/job").is_error:
            time.sleep(5)

    monkeypatch.setattr(injector, "_ENDLESS_REPEATS", 55)
    trial = Chaos(doing(wait), {}, stubs={"*": {}}).run("work:GET /job#1:503-always")
    assert [finding.id for finding in trial.findings] == ["stuck/work/GET /job"]


def test_the_guess_that_gets_the_most_work_done_answers_interrupts():
    def work():
        return interrupt("Pay?") == "yes" and httpx.post("http://shop.test/payouts").status_code

    report = Chaos(doing(work), {}, stubs={"*": {}}).sweep(["work#1:start:crash"])
    assert 'answered with "yes", which is a guess' in report.notes[0]


def test_a_ledger_is_reported_as_plain_data():
    class Colour(enum.Enum):
        RED = "red"

    entry = [Colour.RED, {2, 1}, object()]
    entry.append(entry)
    chaos = Chaos(doing(lambda: 1), {}, ledger=lambda: [entry])
    [effect] = chaos.run("fault-free").effects
    assert json.dumps(effect.body) == '["red", [1, 2], "<object>", "<nested>"]'


@pytest.mark.slow
def test_a_loop_that_a_fault_makes_endless_is_stuck(post):
    def fetch(state):
        with contextlib.suppress(httpx.HTTPError):
            return {"result": state.get("token") or post("/prices", method="GET").text}
        return {"token": "failed", "result": "failed"}

    builder = graph_of(fetch)
    builder.add_conditional_edges("work", lambda state: ["work"] * (state["result"] == "failed"))
    chaos = Chaos(builder, {}, stubs={"*": 1}, config={"recursion_limit": 100_000})
    [finding] = chaos.run("work:GET /prices#1:503").findings
    assert (finding.check, "still being run" in finding.summary) == ("stuck", True)


@pytest.mark.parametrize(("key", "advice"), [("error", []), ("prices", ["error-swallowed"])])
def test_an_error_body_in_the_state_owns_up_only_under_a_name_that_says_so(service, key, advice):
    def fetch():
        answer = httpx.get(f"{service.url}/prices")
        return {"prices": [3], key if answer.is_error else "prices": answer.json()}

    trial = Chaos(doing(fetch), {}, stubs={"*": [3]}).run("work:GET /prices#1:503")
    assert [check for check in checks(trial.advice) if check == "error-swallowed"] == advice


def test_polls_that_bring_news_are_progress(service):
    async def poll(state):
        async with httpx.AsyncClient() as client:
            for page in range(8):
                await client.get(f"{service.url}/pages/{page}")
                await asyncio.sleep(0.2)

    graph = graph_of(poll, timeout=TimeoutPolicy(idle_timeout=1))
    trial = Chaos(graph, {}, stubs={"*": []}).run("fault-free")
    assert checks(trial.findings) == ["timeout-while-progressing"]


def test_a_default_handler_is_named_and_a_partial_is_placed_at_its_function(post):
    def notify(path, state):
        post(path, {"to": "ann"})

    builder = graph_of(functools.partial(notify, "/emails"))
    builder.set_node_defaults(error_handler=lambda state: {"result": "failed"})
    chaos = Chaos(builder, {}, stubs={"*": {}})
    assert chaos.run("work:POST /emails#1:503").nodes == ("work", "default.on_error")
    [finding] = chaos.run("work#1:end:crash").findings
    assert "test_judging.py" in finding.place


def test_tasks_and_handlers_of_the_reference_engine_are_watched(service):
    @engine.task
    async def charge():
        async with httpx.AsyncClient() as client:
            (await client.post(f"{service.url}/charges", json={})).raise_for_status()

    async def work(state):
        return {"result": await charge()}

    builder = engine.StateGraph(State).add_node(work, error_handler=lambda state: {"result": "no"})
    chaos = Chaos(builder.add_edge(engine.START, "work"), {}, stubs={"*": {}})
    trial = chaos.run("work/charge:POST /charges#1:503")
    assert (trial.state, len(trial.nodes)) == ({"result": "no"}, 3)
