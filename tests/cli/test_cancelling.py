"""SIGTERM leaves a report and no process, whenever it comes and whoever else gets it."""

import json
import os
import select
import shlex
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

pytestmark = pytest.mark.slow

# Each process that reaches `arrive` keeps the FIFO open, so its end shows that all are gone.
MARKER = """
import os, select

def arrive():
    os.write(os.open({fifo!r}, os.O_WRONLY), b"!")

def hang():
    arrive()
    select.select([], [], [], 120)
"""
COMMAND = """
from stepstorm.cli import interruption, main
interruption._REPEAT_SECONDS = {patience}
main()
"""
ENGINE = """
from stepstorm.engine import *
import os, stepstorm.engine, marker

class StateGraph(stepstorm.engine.StateGraph):
    def compile(self, *args, **options):
        if {when}:
            marker.{action}()
        return super().compile(*args, **options)
"""
APPLICATION = """
import os, signal, sys, marker
from typing import TypedDict
from stepstorm.engine import START, StateGraph

signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))

class State(TypedDict):
    count: int

def node(state):
    if {when}:
        marker.hang()
    return {{}}

graph = StateGraph(State).add_node("n", node).add_edge(START, "n").compile()
"""
SWALLOWS = """
import select, marker

class Finalized:
    def __del__(self):
        marker.hang()

try:
    Finalized()
    select.select([], [], [], 120)
except BaseException:
    raise ImportError("no such luck") from None
"""
IN_A_FORK = "os.getsid(0) != os.getpid()"
IN_A_CALL = "os.getsid(0) not in (os.getpid(), os.getppid())"
IN_A_TRIAL = "os.getsid(0) != os.getpid()"
RUN = ("run", "--suite", "resume", "--seed", "1", "--examples", "100000", "--target", "mine.py")
FILES = ("--json", "r.json", "--junit", "r.xml", "--baseline", "b.json", "--update-baseline")


class Job:
    def __init__(self, folder):
        self.folder, self.process = folder, None
        os.mkfifo(fifo := folder / "fifo")
        self.marker = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
        (folder / "marker.py").write_text(MARKER.format(fifo=str(fifo)))

    def start(self, source, *arguments, patience=600):
        (self.folder / "mine.py").write_text(source)
        self.process = subprocess.Popen(
            [sys.executable, "-c", COMMAND.format(patience=patience), *arguments, *FILES],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            # As in a shell's background job, which is how many CI runners start a step.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),
        )
        assert self.heard() == b"!"

    def heard(self):
        assert select.select([self.marker], [], [], 100)[0]
        return os.read(self.marker, 1)

    def cancelled(self, kill=os.kill):
        kill(self.process.pid, signal.SIGTERM)
        out = self.process.communicate(timeout=100)[0].decode()
        assert (self.process.returncode, "Traceback" in out) == (3, False), out
        assert "interrupted" in out
        assert "interrupted" in (self.folder / "r.xml").read_text()
        assert not (self.folder / "b.json").exists()
        self.wait_for_all()
        return json.loads((self.folder / "r.json").read_bytes())

    def wait_for_all(self):
        while self.heard():
            pass


@pytest.fixture
def job(tmp_path):
    job = Job(tmp_path)
    yield job
    os.close(job.marker)
    with job.process:
        if job.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(job.process.pid, signal.SIGKILL)


def test_a_signal_to_the_whole_group_spoils_no_scenario(job):
    job.start(ENGINE.format(when=IN_A_FORK, action="arrive"), *RUN, "--jobs", "2", "--process")
    report = job.cancelled(os.killpg)
    assert (report["interrupted"], report["errors"], report["findings"]) == (True, [], [])
    assert report["scenarios"] > 0


@pytest.mark.long
def test_a_worker_that_hangs_is_not_waited_for(job):
    job.start(ENGINE.format(when=IN_A_FORK, action="hang"), *RUN, "--jobs", "2", patience=0.5)
    assert job.cancelled()["interrupted"]


def test_an_adapter_that_never_says_hello(job):
    adapter = "cmd:" + shlex.join([sys.executable, "mine.py"])
    job.start("import marker; marker.hang()", *RUN[:-1], adapter)
    assert job.cancelled()["interrupted"]


CHAOS = ("chaos", "mine.py:graph", "--input", "{}", "--allow-write", "fifo")


@pytest.mark.parametrize(
    ("when", "options"),
    [(True, ()), pytest.param(IN_A_TRIAL, ("--process",), marks=pytest.mark.long)],
)
def test_a_sweep_whose_application_has_a_handler_of_its_own(job, when, options):
    job.start(APPLICATION.format(when=when), *CHAOS, *options)
    report = job.cancelled()
    assert (report["untested"], report["findings"]) == ("the sweep was interrupted.", [])


def test_a_module_that_drops_the_interruption_and_then_makes_it_an_error(job):
    job.start(SWALLOWS, "reducers", "mine.py")
    assert job.cancelled()["interrupted"]


@pytest.mark.parametrize(
    ("source", "arguments"),
    [
        (ENGINE.format(when=IN_A_CALL, action="hang"), (*RUN, "--jobs", "2", "--process")),
        (APPLICATION.format(when=IN_A_TRIAL), (*CHAOS, "--process")),
    ],
    ids=["workers and their calls", "trials"],
)
@pytest.mark.long
def test_no_child_outlives_a_killed_parent(job, source, arguments):
    job.start(source, *arguments)
    job.process.kill()
    job.wait_for_all()
