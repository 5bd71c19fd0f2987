"""Both ends of the protocol, when the other end or the engine breaks it."""

import io
import json
import shlex
import sys

import pytest

from stepstorm.harness.model.scenario import Scenario
from stepstorm.harness.targets.stdio import host
from stepstorm.harness.targets.stdio.messages import BadLine
from stepstorm.harness.targets.stdio.server import serve
from stepstorm.harness.targets.target import Unsupported

from ..conformance.toys import Toy
from .test_misbehaviour import target as bad_adapter

SCENARIO = Scenario.model_validate({"graph": {"nodes": [{"name": "a"}], "entry": ["a"]}})
HELLO = {"type": "hello", "protocol": 1}
RUN = {"type": "run", "case": 1, "scenario": SCENARIO.model_dump(mode="json")}


def replies(target, *requests):
    sent, answered = "".join(f"{json.dumps(it)}\n" for it in requests), io.BytesIO()
    serve(lambda: target, io.BytesIO(sent.encode()), answered)
    return [json.loads(line) for line in answered.getvalue().splitlines()]


def test_a_host_that_says_nothing_gets_nothing():
    assert replies(Toy()) == []


@pytest.mark.parametrize(
    ("requests", "complaint"), [([RUN], "'hello' was due"), ([HELLO, HELLO], "after the handshake")]
)
def test_a_host_out_of_turn_is_refused(requests, complaint):
    with pytest.raises(BadLine, match=complaint):
        replies(Toy(), *requests)


@pytest.mark.parametrize(
    ("error", "kind"), [(Unsupported("no store"), "unsupported"), (SystemExit(1), "error")]
)
def test_an_engine_that_raises_ends_only_its_case(error, kind):
    class Raising(Toy):
        def run(self, scenario):
            raise error

    assert [it["type"] for it in replies(Raising(), HELLO, RUN, RUN)] == ["hello", kind, kind]


def saying(*messages):
    lines = "".join(f"{json.dumps(message)}\n" for message in messages)
    program = f"import sys; print({lines!r}, end='', flush=True); sys.stdin.read()"
    return "cmd:" + shlex.join([sys.executable, "-S", "-c", program])


GREETING = HELLO | {"name": "mine", "version": "1", "capabilities": ["store"]}


@pytest.mark.parametrize(
    ("messages", "complaint"),
    [
        ([{"type": "end", "case": 1}], "where 'hello' was due"),
        ([GREETING, GREETING], "after the handshake"),
    ],
)
def test_an_adapter_out_of_turn_cannot_be_tested(cli, messages, complaint):
    outcome = cli("run", "--target", saying(*messages), "--suite", "calm", "--examples", 1)
    assert (outcome.code, complaint in " ".join((outcome.out + outcome.err).split())) == (3, True)


def test_a_time_limit_that_is_no_number(cli, monkeypatch):
    monkeypatch.setenv(host.TIMEOUT_VARIABLE, "soon")
    outcome = cli("run", "--target", saying(GREETING))
    assert (outcome.code, "number of seconds" in outcome.err) == (2, True)


def test_checking_an_adapter_that_keeps_dying_ends_early(cli):
    outcome = cli("check-adapter", "--target", bad_adapter("dies"))
    assert outcome.code == 3
    assert outcome.out.splitlines()[-1].startswith("Mend the adapter")
    assert outcome.out.count("exited with code 7") == 1 + host.MAX_RESTARTS
