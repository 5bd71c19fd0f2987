import io
import json
import shlex
import sys
from pathlib import Path
from typing import get_args

import pytest
from manual import ROOT, blocks

import stepstorm
from stepstorm.fixtures.adapter_checks import ADAPTER_CHECKS
from stepstorm.harness.model import history as h
from stepstorm.harness.model.coherence import incoherence
from stepstorm.harness.targets.builtin import TARGETS
from stepstorm.harness.targets.stdio import messages
from stepstorm.harness.targets.stdio.schemas import schemas
from stepstorm.harness.targets.stdio.server import serve
from stepstorm.harness.targets.target import TargetUnavailable

NOISY = """
import os
from stepstorm.engine import *
import stepstorm.engine

print("loading")

def get_config():
    os.write(1, b"noise\\n")
    return stepstorm.engine.get_config()
"""


@pytest.mark.parametrize(
    ("suites", "passes"), [(["resume"], 0), pytest.param([], 50, marks=pytest.mark.long)]
)
@pytest.mark.slow
def test_the_reference_engine_gets_the_same_report_through_the_protocol(folder, suites, passes):
    Path("noisy.py").write_text(NOISY)
    server = [sys.executable, "-m", "stepstorm", "serve", "--target", "noisy.py"]
    direct, served = (
        stepstorm.run(target, suites=suites, seed=1, examples=5)
        for target in ("reference", f"cmd:{shlex.join(server)}")
    )
    assert sum(clause.verdict == "pass" for clause in served.clauses) > passes
    assert (served.digest, served.clauses, served.errors) == (direct.digest, direct.clauses, ())


def test_the_published_schemas_are_current():
    files = (ROOT / "docs/schemas").iterdir()
    assert {file.name: json.loads(file.read_bytes()) for file in files} == schemas(), "make docs"


def test_the_reference_names_every_event():
    text = (ROOT / "docs/protocol.md").read_text("utf-8")
    kinds = [kind.__dataclass_fields__["event"].default for kind in get_args(get_args(h.Event)[0])]
    assert [kind for kind in kinds if f"`{kind}`" not in text] == []


def documented(mark):
    [exchange] = blocks("docs/protocol.md", "jsonl")
    return [line[2:].encode() + b"\n" for line in exchange.splitlines() if line[0] == mark]


def answers_of(load):
    replies = io.BytesIO()
    serve(load, io.BytesIO(b"".join(documented(">"))), replies)
    return [json.loads(line) for line in replies.getvalue().splitlines()]


def test_the_documented_exchange_is_what_the_reference_engine_answers():
    assert all(messages.decode(line, messages.FROM_ADAPTER) for line in documented("<"))
    _, *answers = answers_of(TARGETS["reference"].load)
    for answer in answers:
        answer.get("event", {}).pop("claims", None)
    assert answers == [json.loads(line) for line in documented("<")[1:]]


def test_the_server_passes_on_why_its_target_is_unavailable():
    def load():
        raise TargetUnavailable("install it")

    replies = io.BytesIO()
    with pytest.raises(TargetUnavailable):
        serve(load, io.BytesIO(documented(">")[0]), replies)
    assert json.loads(replies.getvalue()) == {"type": "unavailable", "message": "install it"}


BEGAN = {"event": "call-began", "action": "start", "scripted": 0, "thread": "t"}
ENDED = {"event": "call-ended", "how": "returned"}
NODE = {
    "event": "began",
    "id": 1,
    "role": "node",
    "label": "a",
    "node": "a",
    "scope": "",
    "step": 1,
}


@pytest.mark.parametrize(
    ("events", "said"),
    [
        ([BEGAN, ENDED | {"seq": 5}], "has the seq 5"),
        ([BEGAN | {"at": 9}, ENDED], "time runs backwards"),
        ([NODE, BEGAN, ENDED], "must open with"),
        ([BEGAN, NODE, NODE, ENDED], "began twice"),
        ([BEGAN, BEGAN], "call-began came where call-ended was due"),
        ([BEGAN | {"scripted": None}, ENDED], "wrong `scripted`"),
        ([BEGAN, NODE | {"node": "z"}, ENDED], "does not fit the scenario"),
    ],
)
def test_incoherent_histories(events, said):
    lines = (
        messages.encode(type="event", case=1, event={"seq": seq, "at": 0} | event)
        for seq, event in enumerate(events)
    )
    history = tuple(messages.decode(line, messages.FROM_ADAPTER).event for line in lines)
    assert said in incoherence(ADAPTER_CHECKS[0].scenario, history)[1]
