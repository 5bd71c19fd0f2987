"""What only a real process shows: signals, pipes, encodings, hash seeds and imports."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
REPLAY = str(TESTS / "samples" / "replay-1.json")

WITH_TOYS = f"""
import sys, types
sys.path.insert(0, {str(TESTS / "conformance")!r})
import toys
from stepstorm.api import engines as api
from stepstorm.cli import main

class Chatty(toys.Toy):
    def run(self, scenario):
        if len(self.played) == 40:
            print("under way", file=sys.stderr, flush=True)
        return super().run(scenario)

api.registry.CLAUSES, api.registry.SUITES = toys.CLAUSES, (toys.ERRORS,)
api.payloads = lambda seed: ("text",)
api.TARGETS["toy"] = types.SimpleNamespace(profile="spec", load=Chatty)
main()
"""


@pytest.fixture
def python(tmp_path):
    started = []

    def start(*arguments, **environment):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=os.environ | environment,
            # A shell's background job would hand down an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **pipes,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process:
            process.kill()


def test_help_imports_neither_hypothesis_nor_langgraph(python):
    out, imports = python("-X", "importtime", "-m", "stepstorm", "--help").communicate()
    assert b"replay" in out
    assert b"typer" in imports
    assert (b"hypothesis" in imports, b"langgraph" in imports) == (False, False)


@pytest.mark.long
def test_one_seed_gives_one_report_whatever_the_hash_seed(python, tmp_path):
    suites = ("--suite", "retry", "--suite", "resume", "--suite", "swarm")
    run = ("-m", "stepstorm", "run", *suites, "--seed", "5", "--examples", "12", "--json")
    processes = [
        python(*run, "1.json", PYTHONHASHSEED="1"),
        python(*run, "2.json", PYTHONHASHSEED="2", CI="true"),
    ]
    first, second = (process.communicate() for process in processes)
    assert first == second
    assert (tmp_path / "1.json").read_bytes() == (tmp_path / "2.json").read_bytes()
    assert json.loads((tmp_path / "1.json").read_bytes())["digest"]
    assert not (tmp_path / ".hypothesis").exists()


def test_ctrl_c_writes_what_was_found(python, tmp_path):
    run = ("run", "--target", "toy", "--seed", "1", "--examples", "1000000", "--json", "r.json")
    process = python("-c", WITH_TOYS, *run)
    assert process.stderr.readline() == b"under way\n"
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=60)
    report = json.loads((tmp_path / "r.json").read_bytes())
    assert (process.returncode, err, report["interrupted"]) == (1, b"", True)
    assert (tmp_path / report["findings"][0]["replay"]).exists()
    assert b"1 finding (interrupted)" in out


@pytest.mark.slow
def test_a_closed_pipe_costs_neither_the_report_nor_the_exit_code(python, tmp_path):
    process = python("-c", WITH_TOYS, "replay", REPLAY, "--profile", "spec", "--json", "r.json")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 1)
    assert json.loads((tmp_path / "r.json").read_bytes())["findings"]


@pytest.mark.usefixtures("unmeasured_programs")
def test_an_ascii_terminal_gets_escapes(python):
    out, err = python("-c", WITH_TOYS, "replay", REPLAY, PYTHONIOENCODING="ascii").communicate()
    assert (rb"introuvable \u6587" in out, err) == (True, b"")
