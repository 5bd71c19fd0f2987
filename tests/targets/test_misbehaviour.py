"""An adapter that misbehaves costs the run its exit code, but no results and no stray process."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from stepstorm.harness.targets.stdio import host, pipes

ADAPTER = Path(__file__).with_name("bad_adapter.py")
ALWAYS = 10**6


def target(mode, good=0):
    return "cmd:" + shlex.join([sys.executable, "-S", str(ADAPTER), mode, str(good)])


def run(cli, mode, good=0, *options, suite="calm"):
    arguments = ("--suite", suite, "--seed", 1, "--examples", 600, "--json", "report.json")
    return cli("run", "--target", target(mode, good), *arguments, *options)


def report():
    return json.loads(Path("report.json").read_bytes())


def eventually(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not (holds := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return holds


def is_running(pid):
    try:
        os.kill(pid, 0)
        stat = Path(f"/proc/{pid}/stat")
        return not (stat.exists() and ") Z " in stat.read_text())
    except (ProcessLookupError, FileNotFoundError):
        return False


def starts():
    """How often the adapter was started, once all of its processes are gone."""
    pids = [int(pid) for pid in Path("pids").read_text().split()]
    assert eventually(lambda: not any(map(is_running, pids)))
    return len(pids) // 2


FAULTS = {
    "garbage": ["no protocol message", r"line: \xff\x1b[2J{{{"],
    "logs": ["logs belong on stderr", "line: Retrying task in 500ms"],
    "logs-json": ['line: {"level": "warn"}'],
    "dies": ["exited with code 7"],
    "dies-mid-line": ["exited with code 0", 'line: {"type": "ev'],
    "long-line": ["flooded stdout with a line", "line: flood flood"],
    "many-events": ["flooded stdout with over 500 events"],
    "wrong-case": ["answered the wrong case", '"case": 100'],
    "empty": ["incoherent history: it has no events"],
    "unfinished": ["it ends where call-ended was due"],
    "stranger": ["invocation 1 never began", '"event": "ended"'],
    "unknown-field": ["invalid message", '"mood": "fine"'],
}


@pytest.mark.parametrize("mode", FAULTS)
def test_a_fault_ends_the_run_with_its_evidence(cli, monkeypatch, mode):
    monkeypatch.setattr(host, "MAX_EVENTS", 500)
    outcome = run(cli, mode, 2)
    said = " ".join(outcome.out.split())
    assert outcome.code == 3
    assert [w for w in (*FAULTS[mode], "stderr: my last words") if w not in said] == []
    assert starts() == 1 + host.MAX_RESTARTS
    assert report()["scenarios"] == 2 + starts()
    assert {c["id"]: c["exercised"] for c in report()["clauses"]}["toy.ends"] == 2


def test_a_flood_on_stderr_is_cut_short(cli, monkeypatch):
    monkeypatch.setattr(pipes, "MAX_TURN_BYTES", 2**20)
    outcome = run(cli, "floods-stderr")
    assert (outcome.code, starts()) == (3, 3)
    assert "flooded stdout or stderr" in outcome.out
    assert 0 < outcome.out.count("stderr: noise") < 30


def test_a_hang_runs_into_the_deadline(cli, monkeypatch):
    monkeypatch.setenv(host.TIMEOUT_VARIABLE, "1")
    monkeypatch.setattr(host, "MAX_RESTARTS", 0)
    monkeypatch.setattr(host, "_START_UP_FACTOR", 30)
    outcome = run(cli, "hangs")
    assert (outcome.code, starts()) == (3, 1)
    assert "did not finish its answer in 1 s" in " ".join(outcome.out.split())


@pytest.mark.parametrize("good", [12, 20], ids=["searching", "shrinking"])
def test_findings_are_kept_but_the_exit_code_is_3(cli, good):
    assert run(cli, "dies", good, "--examples", 20, suite="errors").code == 3
    [finding] = report()["findings"]
    assert Path(finding["replay"]).exists()
    assert {error["source"] for error in report()["errors"]} == {"adapter"}
    assert starts() == 3


def test_workers_give_up_too(cli):
    assert run(cli, "dies", 2, "--jobs", 2, "--examples", 100_000).code == 3
    assert report()["scenarios"] == 5
    assert starts() <= 1 + 2 * 3


def test_endless_errors_end_the_run(cli):
    outcome = run(cli, "errors")
    assert (outcome.code, "my own bug" in outcome.out) == (3, True)
    assert (report()["scenarios"], starts()) == (host.MAX_ERRORS_IN_A_ROW, 1)


@pytest.mark.parametrize(("mode", "note"), [("refuses", "not today"), ("no-store", "lacks store")])
def test_refusals_are_never_a_pass(cli, mode, note):
    ran = run(cli, mode, 0, "--examples", 3)
    assert ran.code == 3
    assert ran.out.count(note) == 1
    assert ": 3 scenarios (3 refused) on " in ran.out
    assert {(c["verdict"], note in c["note"]) for c in report()["clauses"]} == {
        ("unsupported", True)
    }


@pytest.mark.parametrize(
    ("mode", "code", "said"),
    [
        ("unavailable", 2, "stepstorm: the engine is missing; install it\n"),
        ("banner", 3, "line: Welcome to my engine"),
        ("newer", 3, "protocol 2, and this stepstorm speaks 1"),
        ("own-profile", 3, "profile: Extra inputs are not permitted"),
        ("odd-capability", 3, "teleport"),
    ],
)
def test_a_failed_handshake(cli, mode, code, said):
    outcome = run(cli, mode)
    assert (outcome.code, said in outcome.err, starts()) == (code, True, 1)
    assert "Traceback" not in outcome.err


@pytest.mark.parametrize(
    ("command", "said"),
    [("cmd:", "it is empty"), ("cmd:a 'b", "quotation"), ("cmd:./absent", "cannot start")],
)
def test_a_command_that_cannot_start(cli, command, said):
    outcome = cli("run", "--target", command)
    [line] = outcome.err.splitlines()
    assert (outcome.code, said in line) == (2, True)


def test_a_replay_runs_only_the_command_that_the_user_gives(cli):
    outcome = run(cli, "dies", ALWAYS, "--examples", 6, "--profile", "langgraph-js", suite="errors")
    assert (outcome.code, starts()) == (1, 1)
    [printed] = [row for row in outcome.out.splitlines() if "stepstorm replay" in row]
    arguments = shlex.split(printed.partition("stepstorm ")[2])
    # The adapter calls itself `reference`, which must not send the file to the built-in target.
    unasked = cli(*arguments[:2])
    assert (unasked.code, "Pass --target" in unasked.err, starts()) == (2, True, 1)
    asked = cli(*arguments)
    assert (asked.code, "profile langgraph-js" in asked.out, starts()) == (1, True, 2)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
def test_nothing_outlives_the_host(folder, number):
    program = (
        "import signal, sys\n"
        "from stepstorm.harness.model.scenario import Scenario\n"
        "from stepstorm.harness.targets.stdio import StdioTarget\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "graph = {'nodes': [{'name': 'a'}], 'entry': ['a']}\n"
        "StdioTarget(sys.argv[1:]).run(Scenario(graph=graph))\n"
    )
    command = [sys.executable, "-c", program, sys.executable, str(ADAPTER), "hangs", "0"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        reached = eventually(Path("hanging").exists, 60)
        process.send_signal(number)
    assert (reached, process.returncode, starts()) == (True, -number, 1)
