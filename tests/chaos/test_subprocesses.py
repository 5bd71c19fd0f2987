"""An allowed program that asyncio starts runs on virtual time, and is judged as a blocking one."""

import asyncio
import os
import signal
from asyncio.subprocess import PIPE
from pathlib import Path

import anyio
import pytest
from chaos_graphs import awaiting

from stepstorm.chaos import Chaos
from stepstorm.harness.chaos.wire import subprocesses, waiting

pytestmark = pytest.mark.usefixtures("traced_hook")


def result_of(work, *programs):
    reads = [f"RUN {program}" for program in programs]
    trial = Chaos(awaiting(work), {}, allow_programs=programs, reads=reads).run("fault-free")
    assert trial.outcome == "recovered"
    return trial.state["result"]


def test_timers_stand_still_while_it_works():
    async def work():
        script = "sleep 0.05; cat; echo oops >&2; exit 4"
        process = await asyncio.create_subprocess_shell(script, PIPE, PIPE, PIPE)
        out, errors = await asyncio.wait_for(process.communicate(b"x" * 300_000), 0.01)
        with pytest.raises(ProcessLookupError):
            process.kill()
        return len(out), errors.decode(), process.returncode

    assert result_of(work, "sh") == [300_000, "oops\n", 4]


def test_anyio_runs_it_with_its_folder_and_environment():
    async def work():
        command = ["sh", "-c", "echo $NAME; pwd"]
        done = await anyio.run_process(command, cwd="/", env={"NAME": "n"}, start_new_session=True)
        return done.stdout.decode()

    assert result_of(work, "echo", "sh") == "n\n/\n"


def test_it_can_be_talked_to_line_by_line():
    async def work():
        process, said = await asyncio.create_subprocess_exec("cat", stdin=PIPE, stdout=PIPE), []
        for line in (b"a\n", b"b\n"):
            process.stdin.write(line)
            said.append((await process.stdout.readline()).decode())
        process.terminate()
        return said, await process.wait()

    assert result_of(work, "cat") == [["a\n", "b\n"], -signal.SIGTERM]


def test_many_in_a_row_use_up_no_descriptors(monkeypatch):
    monkeypatch.setattr(subprocesses, "_LINGERING", 1)

    async def work():
        counts = []
        for _ in range(5):
            await anyio.run_process(["true"])
            counts.append(len(os.listdir("/dev/fd")))
        return counts[-1] - counts[1]

    assert result_of(work, "true") == 0


def test_input_that_it_does_not_read_is_dropped():
    async def work():
        process = await asyncio.create_subprocess_exec("true", stdin=PIPE)
        await process.communicate(bytes(300_000))
        return process.returncode

    assert result_of(work, "true") == 0


def test_one_that_never_ends_meets_its_time_out_and_outlives_nothing(monkeypatch):
    monkeypatch.setattr(waiting, "STILL_SECONDS", 0.02)
    monkeypatch.setattr(subprocesses, "GRACE_SECONDS", 0.01)
    started = []

    async def work():
        with anyio.move_on_after(0.02):
            await anyio.run_process(["sleep", "600"])
        started.append((await asyncio.create_subprocess_exec("sleep", "601")).pid)
        return "over"

    graph = awaiting(lambda: asyncio.to_thread(asyncio.run, work()))
    trial = Chaos(graph, {}, allow_programs="sleep", reads="RUN sleep").run("fault-free")
    assert trial.state == {"result": "over"}
    for pid in started:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_it_is_an_effect_if_declared_and_else_inconclusive():
    async def work():
        return await (await asyncio.create_subprocess_shell("touch sent")).wait()

    report = Chaos(awaiting(work), {}, allow_programs="touch").sweep(["fault-free"])
    assert (report.exit_code, Path("sent").exists()) == (3, True)
    assert "--write 'RUN touch'" in report.inconclusive[0]
    chaos = Chaos(awaiting(work), {}, allow_programs="touch", writes="RUN touch")
    assert [it.check for it in chaos.run("work#1:end:crash").findings] == ["duplicate-effect"]
