"""The application lives in the present, with its services and its tokens."""

import json
import pickle
import time
from datetime import UTC, date, datetime
from email.utils import formatdate, parsedate_to_datetime

import httpx
import jwt
import pytest
from chaos_graphs import doing
from langgraph.types import RetryPolicy
from loopback import answering

from stepstorm.chaos import Chaos
from stepstorm.harness.chaos import fault_free
from stepstorm.harness.chaos.play import timing
from stepstorm.harness.sim.clock import real_sleep

KEY = "k" * 32


def test_every_clock_starts_at_the_present_and_moves_with_the_others(monkeypatch):
    def work():
        began = time.time()
        time.sleep(200_000)
        with pytest.raises(jwt.ExpiredSignatureError):
            jwt.decode(jwt.encode({"exp": began + 100_000}, KEY), KEY, ["HS256"])
        assert date.today() == datetime.today().date() == date.fromtimestamp(time.time())
        readings = [
            datetime.now().timestamp(),
            pickle.loads(pickle.dumps(datetime.now))(tz=UTC).timestamp(),
            datetime.utcnow().replace(tzinfo=UTC).timestamp(),
            parsedate_to_datetime(formatdate(usegmt=True)).timestamp(),
            time.mktime(time.strptime(time.asctime())),
            httpx.imported_by_name(),
        ]
        return [began, [round(reading - began) for reading in readings]]

    monkeypatch.setattr(httpx, "imported_by_name", time.time, raising=False)
    monkeypatch.setattr("stepstorm.harness.chaos.app.clocks._scanned", set())
    before, real_now = time.time(), vars(datetime)["now"]
    began, readings = Chaos(doing(work), {}).run("fault-free").state["result"]
    assert before <= began <= time.time() + 1
    assert readings == [200_000] * 6
    assert vars(datetime)["now"] is real_now


def test_a_token_that_a_service_has_just_issued_is_valid_in_every_run():
    def issue(asked):
        real_sleep(0.002)
        now = time.time()
        return 200, [], json.dumps([now, jwt.encode({"nbf": now, "exp": now + 30}, KEY)]).encode()

    def work():
        issued, token = httpx.get(f"{url}/session").json()
        jwt.decode(token, KEY, ["HS256"])
        return issued <= time.time()

    with answering(issue) as url:
        chaos = Chaos(doing(work), {}, allow_hosts=url)
        for point in ("fault-free", "work:GET /session#1:crash"):
            trial = chaos.run(point)
            assert (trial.outcome, trial.state) == ("recovered", {"result": True})


def test_a_later_fault_free_run_does_not_outlive_a_token():
    def expiring():
        first.append(time.time())
        if first[-1] > first[0] + 30:
            raise PermissionError("expired")

    first = []
    assert Chaos(doing(expiring), {}).sweep(["fault-free"]).exit_code == 0


@pytest.mark.parametrize(
    "start",
    ["23:59:58", *(pytest.param(it, marks=pytest.mark.long) for it in ("11:59:58", "08:15:20"))],
)
@pytest.mark.parametrize("layout", ["%Y-%m-%d", "%H", "%H:%M", "%A"])
def test_the_verdict_does_not_depend_on_the_time_of_day(monkeypatch, start, layout):
    moment = datetime.fromisoformat(f"2031-12-31 {start}").timestamp()
    monkeypatch.setattr(timing, "real_time", lambda: moment)
    chaos = Chaos(doing(lambda: datetime.now().strftime(layout)), {})
    assert chaos.run("work#1:start:crash").outcome == "recovered"


def signed(url, **options):
    def work():
        headers = {"authorization": f"Bearer {jwt.encode({'iat': time.time()}, KEY)}"}
        return httpx.get(f"{url}/me", headers=headers, **options).raise_for_status().json()

    return doing(work, retry_policy=RetryPolicy(initial_interval=0.3, jitter=False))


def strict(asked):
    token = asked.headers["authorization"].split()[1]
    issued = jwt.decode(token, options={"verify_signature": False})["iat"]
    return 401 if issued > time.time() else 200, [], b"{}"


def test_a_service_that_refuses_a_time_to_come_causes_no_finding(monkeypatch):
    monkeypatch.setattr(fault_free, "_A_SECOND_LATER", 0.1)
    with answering(strict) as url:
        chaos = Chaos(signed(url, timeout=10**6), {}, allow_hosts=url)
        assert chaos.run("work:GET /me#1:503").outcome == "recovered"
        report = chaos.sweep(["work:GET /me#1:hang"])
    assert (report.exit_code, report.findings) == (3, ())
    assert "ahead of the service's" in report.inconclusive[0]


def test_a_refusal_that_waiting_does_not_change_stands():
    def work():
        time.sleep(next(waits, 10**6))
        return httpx.get(f"{url}/admin", params={"at": time.time()}).status_code

    waits = iter([1])
    with answering(lambda asked: (403, [], b"{}")) as url:
        trial = Chaos(doing(work), {}, allow_hosts=url).run("work#1:end:crash")
    assert (trial.outcome, trial.state) == ("recovered", {"result": 403})
