"""Phrases are looked up by name, so a rare note or error could lack one unnoticed."""

import ast
import json
import subprocess
from itertools import product
from typing import get_args

import pytest
from node_side import needs_node

from stepstorm.harness.conformance.export import notes
from stepstorm.harness.conformance.export.js.spelling import JavaScript
from stepstorm.harness.conformance.export.observing import observation
from stepstorm.harness.conformance.export.python.spelling import Python
from stepstorm.harness.model import policies
from stepstorm.harness.model.scenario import Scenario
from stepstorm.harness.targets.builtin import TARGETS

from .reproducing import reproduction

DETAILS = {
    "given": notes.ERROR_FIELDS,
    "error": notes.ERROR_FIELDS,
    "claim": (*notes.CLAIMS, "step"),
    "outcome": ("returned", "paused", "drained", "aborted", "crashed", "stuck", "raised KeyError"),
    "kept": notes.LASTING_CLAIMS,
}
TAKEN = (
    *get_args(notes.StartTopic)[1:],
    "drain",
    *get_args(notes.CallTopic),
    "state",
    "next",
    "open",
)
ERRORS = (policies.AppErrorType, policies.BuiltinErrorType, policies.ClientErrorType)


@pytest.fixture
def repro(frozen):
    scenario = Scenario.model_validate({"graph": {"nodes": [{"name": "a"}], "entry": ["a"]}})
    return reproduction(TARGETS["reference"].load(), scenario)


def statements(lang):
    for topic in TAKEN:
        call = None if topic in (*get_args(notes.StartTopic), "drain") else 1
        for detail in DETAILS.get(topic, ("log", "messages")):
            yield observation(lang, notes.Note(topic, "a", call=call, detail=detail))
    kinds = (kind for group in ERRORS for kind in get_args(group))
    for kind, client in product((*kinds, "cancelled"), get_args(policies.Client)):
        fields = {"status": 418, "response_status": 500, "nested_code": "x", "cause": {}}
        yield lang.error(policies.ErrorSpec(type=kind, client=client, **fields), "no")


def test_every_note_and_error_is_valid_python(repro):
    written = list(statements(Python(repro)))
    assert all(ast.parse(statement).body for statement in written)


@needs_node
def test_every_note_and_error_is_valid_javascript(repro):
    source = ";\n".join(statements(JavaScript(repro)))
    program = f"new Function({json.dumps(f'async () => {{ {source} }}')})"
    subprocess.run(["node", "-"], input=program.encode(), check=True)
