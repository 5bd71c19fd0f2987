"""With no service named, answers are invented. The loopback server only counts connections."""

import os
import runpy
import shlex
import sys
import threading
import time
from pathlib import Path
from typing import Annotated, TypedDict

import httpx
import pytest
from chaos_graphs import doing
from langgraph.graph import END, START, StateGraph
from langgraph.types import RetryPolicy

from stepstorm.chaos import Chaos
from stepstorm.harness.chaos import stub_file

RETRIED = {"retry_policy": RetryPolicy(retry_on=httpx.HTTPError)}
LOST = "work:POST /charges#1:lost"


@pytest.fixture(autouse=True)
def url(service):
    yield service.url
    assert service.connections == 0


def checks_in(trial):
    return [finding.check for finding in trial.findings]


@pytest.mark.parametrize("verb", ["reads_", pytest.param("pulls_", marks=pytest.mark.long)])
@pytest.mark.slow
def test_ordinary_code_gets_to_its_end(verb):
    names = runpy.run_path(Path(__file__).parent / "apps/readers.py")
    readers = [name for name in names if name.startswith(verb)]
    Path("app.py").write_text(
        Path(names["__file__"]).read_text()
        + "from chaos_graphs import doing\n"
        + f"graph = doing(lambda: [name for name in {readers} if globals()[name]()])"
    )
    trial = Chaos("app.py:graph", {}).run("fault-free")
    assert (trial.state["result"], trial.outcome) == (readers, "recovered")


@pytest.mark.parametrize(("key", "checks"), [({}, ["duplicate-effect"]), ({"dedupe_key": "1"}, [])])
def test_only_a_key_makes_a_repeat_the_same_write(url, key, checks):
    def pay():
        if not httpx.get(f"{url}/stock").json()["available"]:
            return None
        return httpx.post(
            f"{url}/charges", json={"at": time.monotonic() * bool(key), **key}
        ).json()["id"]

    assert checks_in(Chaos(doing(pay, **RETRIED), {}).run(LOST)) == checks


def test_two_writes_under_one_key_get_one_answer(url):
    def pay(cents):
        headers = {"Idempotency-Key": "order-1"}
        return httpx.post(f"{url}/charges", json={"cents": cents}, headers=headers).json()["cents"]

    trial = Chaos(doing(lambda: [pay(5), pay(7)]), {}).run("fault-free")
    assert (trial.state["result"], checks_in(trial)) == ([5, 5], ["lost-effect"])


def by_listing(url):
    if httpx.get(f"{url}/charges?order=1").json()["data"]:
        return
    httpx.post(f"{url}/charges")


def by_a_flag(url):
    if not httpx.get(f"{url}/orders/1").json()["paid"]:
        httpx.post(f"{url}/charges")


def by_a_status(url):
    if httpx.get(f"{url}/orders/1").json()["status"] != "paid":
        httpx.post(f"{url}/charges")


@pytest.mark.parametrize("pay", [by_listing, by_a_flag, by_a_status])
def test_code_that_looks_before_it_writes_sees_its_write(url, pay):
    trial = Chaos(doing(lambda: pay(url), **RETRIED), {}).run(LOST)
    assert (checks_in(trial), len(trial.effects)) == ([], 1)


def test_a_match_that_cannot_be_invented_is_told(url):
    def pay():
        if httpx.get(f"{url}/cart").json()["owner"] == os.getcwd():
            httpx.post(f"{url}/charges")

    notes = Chaos(doing(pay), {}).sweep(["fault-free"]).notes
    assert any(note.startswith("Not tested: what follows a match at") for note in notes)


class Job(TypedDict, total=False):
    job: dict
    seats: Annotated[list[int] | None, "any"]


def test_each_branch_on_an_answer_is_a_path_and_a_wait_ends(url):
    def poll(state):
        job = httpx.get(f"{url}/job").json()
        return {"job": job, "seats": job["seats"], "first": "abc"[: job["shown"]]}

    def route(state):
        return "wait" if state["job"]["status"] == "pending" else END

    builder = StateGraph(Job).add_node(poll).add_node("wait", lambda state: {})
    builder.add_edge(START, "poll").add_conditional_edges("poll", route).add_edge("wait", "poll")
    chaos = Chaos(builder, {})
    usual = chaos.run("fault-free")
    assert (usual.nodes, usual.state["seats"]) == (("poll",), [1])
    assert chaos.run("with GET /job status=pending").nodes == ("poll", "wait", "poll")


@pytest.mark.parametrize("tries", [9, 10**6], ids=["bounded", "endless"])
@pytest.mark.slow
def test_polling_in_vain_is_neither_stuck_nor_a_pass(url, tries):
    def wait():
        with httpx.Client() as client:
            for _ in range(tries):
                if client.get(f"{url}/job").text.endswith("done"):
                    break
                time.sleep(1)

    report = Chaos(doing(wait), {}).sweep(["fault-free"], folder=None)
    assert (report.exit_code, report.findings) == (3, ())
    assert "asked again and again" in (report.untested or report.inconclusive[0])


def test_a_handler_that_cannot_use_an_answer_is_not_stuck(url):
    has_failed = []

    def work():
        if not has_failed:
            try:
                return httpx.get(f"{url}/price").status_code
            except httpx.HTTPError:
                has_failed.append(True)
        return int(httpx.get(f"{url}/fallback").text)

    chaos = Chaos(doing(work), {}, reset=has_failed.clear)
    report = chaos.sweep(["work:GET /price#1:reset"], folder=None)
    assert (report.exit_code, report.findings) == (3, ())
    assert "/fallback (ValueError" in report.inconclusive[0]


def test_an_error_that_owes_nothing_to_an_answer_is_no_trouble(url):
    def work():
        price = httpx.get(f"{url}/price").json()["price"]
        try:
            rate = {}["rate"]
        except KeyError:
            rate = 2
        return price * rate

    report = Chaos(doing(work), {}).sweep(["work:GET /price#1:503"], folder=None)
    assert (report.exit_code, report.inconclusive) == (0, ())


SERVICES = """
import os, httpx
from chaos_graphs import doing

URL = os.environ["APP_URL"]

def work():
    cents = int(httpx.get(URL + "/price?api_key=SECRETquery0123").text)
    try:
        code = httpx.get(URL + "/hooks/SECRETpath0123456789abcd/tax").text.split(";")[1]
        return httpx.post(URL + "/charges", json={"cents": cents, "tax": code}).json()["id"]
    except Exception:
        return "failed"

graph = doing(work)
"""


def fill_in(path, ending, answer):
    text = Path(path).read_text()
    Path(path).write_text(text.replace(f"{ending}': ...", f"{ending}': {answer}"))
    return Path(path).read_text()


def test_the_stub_file_leads_to_a_verdict_step_by_step(cli, monkeypatch):
    Path("app.py").write_text(SERVICES)
    monkeypatch.setattr(stub_file, "scope", type("scope", (), {"process_is_ours": True}))

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["stepstorm", *words])
        outcome = cli(*words)
        sys.modules.pop("stubs_app_py", None)  # As a new process would not have it.
        commands = [it for it in outcome.out.splitlines() if it.startswith("stepstorm chaos")]
        return outcome.code, [word for it in commands for word in shlex.split(it)[1:]]

    bare = ("chaos", "app.py", "--input", "{}", "--fault", "work#1:end:crash")
    code, command = run(*bare)
    first = command[-1].removesuffix(":STUBS")
    assert (code, "Read at app.py:8" in Path(first).read_text()) == (3, True)
    assert run(*command) == (3, command)
    edited = fill_in(first, "/price", 5)
    assert run(*bare)[1] != command
    code, command = run(*command)
    second = command[-1].removesuffix(":STUBS")
    assert (code, Path(first).read_text()) == (3, edited)
    assert "SECRET" not in fill_in(second, "/tax", "Response(200, {}, b'a;b')")
    assert run(*command) == (1, [])


def test_an_import_that_cannot_use_an_answer_gets_a_stub_file():
    head = "import os, httpx\nfrom chaos_graphs import doing\n"
    fetch = "PRICE = int(httpx.get(os.environ['APP_URL'] + '/price').text)\n"
    Path("app.py").write_text(f"{head}{fetch}graph = doing(lambda: PRICE)")
    assert "stubs='.stepstorm/stubs_app_py.py:STUBS'" in Chaos("app.py", {}).sweep().untested
    fill_in(".stepstorm/stubs_app_py.py", "/price", 5)
    trial = Chaos("app.py", {}, stubs=".stepstorm/stubs_app_py.py:STUBS").run("fault-free")
    assert trial.state == {"result": 5}


def test_named_stubs_leave_to_the_stand_in_only_what_they_say(url):
    graph = doing(lambda: [httpx.get(f"{url}/{it}").status_code for it in "ab"])
    assert Chaos(graph, {}, stubs={"GET /a": 1, "*": ...}).run("fault-free").finished
    assert "nothing answers GET" in Chaos(graph, {}, stubs={"GET /a": ...}).sweep().untested


def test_an_invented_answer_gets_into_no_lasting_cache(url):
    cache = Path(os.environ["XDG_CACHE_HOME"])
    cache.mkdir()
    graph = doing(lambda: (cache / "prices").write_text(httpx.get(url).text))
    assert "--allow-write" in Chaos(graph, {}).sweep().untested
    assert not (cache / "prices").exists()


@pytest.mark.parametrize(("name", "is_free"), [("replies", False), ("matplotlib/fonts", True)])
def test_nor_does_an_answer_of_the_model_in_a_later_run(url, name, is_free):
    path, replies = Path(os.environ["XDG_CACHE_HOME"], name), []
    path.parent.mkdir(parents=True)

    def work():
        if replies:
            path.write_text(replies[0])
        asked = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
        replies.append(httpx.post(url + "/v1/chat/completions", json=asked).text)

    untested = Chaos(doing(work), {}).sweep(["fault-free"]).untested
    assert path.exists() == is_free
    assert is_free or "It could keep answers that stepstorm made up" in untested


def test_a_thread_is_answered_and_its_write_is_not_judged(url):
    statuses = []

    def work():
        thread = threading.Thread(target=lambda: statuses.append(httpx.post(url + "/a").is_success))
        thread.start()
        thread.join()

    report = Chaos(doing(work), {}).sweep(["fault-free"], folder=None)
    assert set(statuses) == {True}
    assert "POST /a from a thread of its own" in report.inconclusive[0]
