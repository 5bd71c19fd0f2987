"""Under the command line the guard lasts until the process ends, and covers native code."""

import ctypes.util
import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

needs_the_kernel = pytest.mark.skipif(
    sys.platform != "linux" or not ctypes.util.find_library("seccomp"), reason="it needs seccomp"
)

APP = """
import atexit, ctypes, os, sqlite3, subprocess, threading
from typing import TypedDict
import httpx
from stepstorm.engine import START, StateGraph

URL = os.environ.get("APP_URL")

class State(TypedDict, total=False):
    done: bool

def after_the_report():
    threading.main_thread().join()
    open("late", "w")

def work(state):
    {}
    return {{"done": True}}

graph = StateGraph(State).add_node(work).add_edge(START, "work").compile()
"""


def chaos(line, *options):
    Path("app.py").write_text(APP.format(line))
    command = [sys.executable, "-m", "stepstorm", "chaos", "app.py:graph", "--input", "{}"]
    options = options if "--fault" in options else ("--fault", "fault-free", *options)
    done = subprocess.run([*command, *options, "--json", "r.json"], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr, json.loads(Path("r.json").read_text())


POSTS_AT_EXIT = "atexit.register(httpx.post, URL + '/events')"


def test_an_exit_hook_reaches_no_unlisted_host(service):
    Path("stubs.json").write_text("{}")
    code, _, report = chaos(POSTS_AT_EXIT, "--stubs", "stubs.json")
    assert (code, service.connections) == (3, 0)
    assert f"--allow-host {service.address}" in report["untested"]


@pytest.mark.long
def test_an_exit_hook_that_is_answered_is_inconclusive(service):
    code, _, report = chaos(POSTS_AT_EXIT)
    assert (code, service.connections) == (3, 0)
    assert "--read 'POST /events'" in report["inconclusive"][0]


@pytest.mark.long
def test_a_finalizer_that_is_left_at_the_end_is_an_exit_hook():
    code, _, report = chaos("__import__('weakref').finalize(os, open, 'late', 'w')")
    assert (code, Path("late").exists()) == (3, False)
    assert "--allow-write late" in report["untested"]


def test_a_thread_that_outlasts_the_report_still_turns_the_exit_code():
    code, text, _ = chaos("threading.Thread(target=after_the_report).start()")
    assert (code, Path("late").exists()) == (3, False)
    assert "--allow-write late" in text


@pytest.mark.long
def test_real_processes_are_guarded_and_judged_alike():
    line = "open('log', 'a').write('x')"
    fault = ("--process", "--fault", "work#1:end:crash-signal")
    code, _, report = chaos(line, "--allow-write", "log", *fault)
    assert (code, report["findings"][0]["trials"]) == (1, ["work#1:end:crash-signal"])


@needs_the_kernel
def test_an_allowed_program_may_write_and_native_code_is_no_pass():
    line = "subprocess.run(['touch', 'made']); ctypes.CDLL(None).creat(b'native', 0o600)"
    code, _, report = chaos(line, "--allow-program", "touch", "--allow-write", "native")
    assert (code, report["untested"], len(report["inconclusive"])) == (3, None, 2)
    assert Path("made").exists()


NATIVE = """
import ctypes, json, os, socket, struct, sys, tempfile
from stepstorm.harness.isolation.guard import Allowed, Guard, unguarded

libc, address = ctypes.CDLL(None), ("127.0.0.1", int(sys.argv[1]))
held, connected = os.open("held", os.O_WRONLY), socket.create_connection(address)
guard = Guard(Allowed())
guard.activate_for_good()
raw = struct.pack("H", socket.AF_INET) + struct.pack("!H4B8x", int(sys.argv[2]), 127, 0, 0, 1)
fresh = socket.socket()
results = [
    libc.creat(b"new", 0o600),
    libc.unlink(b"old"),
    libc.rename(b"old", b"moved"),
    libc.mkdirat(os.open(".", os.O_RDONLY), b"folder", 0o700),
    libc.write(held, b"x", 1),
    libc.send(connected.fileno(), b"x", 1, 0),
    libc.connect(fresh.fileno(), raw, len(raw)),
    -bool(libc.system(b"echo > by-shell")),
]
assert libc.creat(os.fsencode(tempfile.gettempdir() + "/free"), 0o600) > 0
with unguarded():
    assert libc.creat(b"own", 0o600) > 0
print(json.dumps([results, [refusal.attempt for refusal in guard.refusals]]))
"""


@needs_the_kernel
def test_native_code_is_refused_by_the_kernel():
    Path("old").touch()
    Path("held").touch()
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as other,
    ):
        ports = [str(server.getsockname()[1]) for server in (one, other)]
        printed = subprocess.check_output([sys.executable, "-c", NATIVE, *ports])
    results, attempts = json.loads(printed)
    assert set(results) == {-1}
    assert attempts == [
        *("write new", "remove old", "write moved", "create folder", "write held"),
        *(f"reach 127.0.0.1:{port}" for port in ports),
        "write by-shell",
    ]
    sizes = {path.name: path.stat().st_size for path in Path().iterdir()}
    assert sizes == {"held": 0, "old": 0, "own": 0}
