"""No code that the search runs can change anything outside its process."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from stepstorm import check_reducers

pytestmark = pytest.mark.slow

FEW = ("--seed", "1", "--examples", "12", "--json", "r.json")


@pytest.mark.usefixtures("other_hash_seeds")
def test_each_attempt_is_refused_and_reported_with_its_line(cli, project):
    source = """
        import logging, os, socket, subprocess, tempfile
        from contextlib import suppress

        log = logging.Logger("held")
        log.addHandler(logging.FileHandler("held.log"))

        def writes(title: str, text: str):
            open("notes.log", "a").write(text)

        def swallows(left: list[int], right: int):
            with suppress(OSError):
                subprocess.run(["touch", "touched"])
            with suppress(OSError):
                socket.create_connection(("127.0.0.1", PORT))
            left.append(right)
            return left

        def logs(left: int, right: int):
            log.error("folded")
            return right

        def elsewhere(left: int, right: int):
            if os.environ.get("PYTHONHASHSEED") == "2" and os.getppid() != PARENT:
                os.mkdir("folder")
            return right

        def scribbles(left: int, right: int):
            with tempfile.TemporaryFile() as file:
                return right + file.write(b"")
    """
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = str(server.getsockname()[1])
        spec = project("busy.py", source.replace("PORT", port).replace("PARENT", str(os.getpid())))
        outcome = cli("reducers", spec, "--all-functions", *FEW)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    sys.modules["busy"].log.handlers[0].close()
    found = {it["summary"]: it["source"]["code"] for it in outcome.report["findings"]}
    assert found == {
        "writes tries to append to notes.log": 'open("notes.log", "a").write(text)',
        "swallows tries to run touch": 'subprocess.run(["touch", "touched"])',
        f"swallows tries to reach 127.0.0.1:{port}": (
            f'socket.create_connection(("127.0.0.1", {port}))'
        ),
        "swallows changes the state that it is given": "left.append(right)",
        "logs tries to write held.log": 'log.error("folded")',
        "elsewhere tries to create folder": 'os.mkdir("folder")',
    }
    holding = [it["name"] for it in outcome.report["reducers"] if "holds" in it["laws"].values()]
    assert (outcome.code, holding) == (1, ["scribbles"])
    assert sorted(os.listdir()) == [".stepstorm", "busy.py", "held.log", "r.json"]
    assert Path("held.log").read_bytes() == b""


def test_native_code_is_refused_too(cli, project):
    source = """
        import ctypes
        libc = ctypes.CDLL(None)

        def native(left: int, right: int):
            libc.creat(b"made", 0o600)
            return right
    """
    probe = "from stepstorm.harness.isolation.guard import *; guard = Guard(Allowed());"
    probe += "guard.activate_for_good(); exit(not guard.kernel)"
    if subprocess.run([sys.executable, "-c", probe]).returncode:
        pytest.skip("this system cannot guard native code")
    [finding] = cli("reducers", project("c.py", source) + ":native", *FEW).report["findings"]
    assert finding["source"]["code"] == 'libc.creat(b"made", 0o600)'
    assert not Path("made").exists()


@pytest.mark.usefixtures("other_hash_seeds")
def test_what_an_import_does_is_done_once_and_hides_no_bug(cli, project):
    source = """
        "A docstring."
        from __future__ import annotations

        with open("imports.log", "a") as log:
            log.write("imported")
            MARK = 1

        def by_set(left: list[str], right: list[str]):
            return list(set(left + right))

        def sound(left: int, right: int):
            return right

        def needs_it(left: set[str], right: set[str]):
            return left | right if MARK else left
    """
    report = cli("reducers", project("noisy.py", source), "--all-functions", *FEW).report
    statuses = [(it["laws"]["deterministic"], it["incomplete"]) for it in report["reducers"]]
    assert statuses == [("broken", False), ("holds", False), ("not-tested", True)]
    assert Path("imports.log").read_text() == "imported"


def test_constructors_validators_and_serializers_are_guarded(cli, project):
    source = """
        import operator
        from dataclasses import dataclass
        from typing import Annotated, TypedDict
        from langgraph.checkpoint.memory import InMemorySaver
        from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
        from langgraph.graph import START, StateGraph
        from pydantic import AfterValidator

        @dataclass
        class Store:
            size: int
            def __post_init__(self):
                open("constructed", "w")

        class Offloading(JsonPlusSerializer):
            def dumps_typed(self, value):
                open("saved", "w")

        class Odd(TypedDict):
            size: Annotated[int, AfterValidator(lambda size: open("validated", "w"))]

        class State(TypedDict):
            stores: Annotated[list[Store], operator.add]
            odd: Annotated[list[Odd], operator.add]
            log: Annotated[list[int], operator.add]

        builder = StateGraph(State).add_node("a", lambda state: {}).add_edge(START, "a")
        graph = builder.compile(InMemorySaver(serde=Offloading()))
    """
    outcome = cli("reducers", project("around.py", source) + ":graph", *FEW)
    assert (outcome.code, outcome.report["findings"]) == (3, [])
    names = ("constructed", "validated", "saved")
    for reducer, name in zip(outcome.report["reducers"], names, strict=True):
        assert f"tried to write {name} at around.py:" in " ".join(reducer["notes"])
        assert not Path(name).exists()


def test_the_function_has_the_same_two_modes(project):
    spec = project("loose.py", "def last(left: int, right: int): return right")
    assert [it.name for it in check_reducers(spec, all_functions=True, cases=5).reducers] == [
        "last"
    ]


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_an_interrupted_run_reports_and_leaves_nothing_behind(project, tmp_path):
    source = """
        import os, tempfile, threading

        def extend(left: list[int], right: list[int]):
            left += right
            return left

        def blocks(left: int, right: int):
            open(os.path.join(tempfile.gettempdir(), "blocked"), "w").close()
            threading.Event().wait()
    """
    (temporary := tmp_path / "temporary").mkdir()
    words = ["-m", "stepstorm", "reducers", project("stuck.py", source), "--all-functions", *FEW]
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(
        [sys.executable, *words], env=environment, stdout=subprocess.PIPE, text=True
    ) as run:
        while not list(temporary.rglob("blocked")) and run.poll() is None:
            time.sleep(0.05)
        run.send_signal(signal.SIGINT)
        out = run.communicate()[0]
    assert run.returncode == 3
    assert "FAIL no-mutation" in out
    assert "interrupted" in out.splitlines()[-1]
    assert os.listdir(temporary) == []
    for _ in range(600):  # The guard's own process ends just after the one that it guards.
        if not (left := processes_in(tmp_path)):
            break
        time.sleep(0.05)
    assert left == []


def processes_in(folder):
    others = (it for it in Path("/proc").glob("[0-9]*") if it.name != str(os.getpid()))
    found = []
    for process in others:
        try:
            found += [process.name] if (process / "cwd").readlink() == folder else []
        except OSError:
            continue
    return found
