"""Run exported scripts cheaply: Python's in forks of this process, and JS's in one Node."""

import gc
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from stepstorm.harness.sim import Simulation

_MOST_SECONDS = 120


@dataclass
class Ran:
    code: int
    output: str


def on_reference(script):
    """The same script, with LangGraph's names taken from the reference engine."""
    return re.sub(
        r"from (langgraph[\w.]*|langchain_core\.messages) ", "from stepstorm.engine ", script
    )


def run_python(script, swaps=(), virtual=False):
    """`swaps` are a mutant's. On virtual time, a script's waits are free and exact."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        if (child := os.fork()) == 0:
            code = 70
            try:
                code = _as_main(script, swaps, virtual, output)
            finally:
                output.flush()
                os._exit(code)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        output.seek(0)
        return Ran(code, output.read())


def _as_main(script, swaps, virtual, output):
    gc.freeze()
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_MOST_SECONDS)
    sys.stdout = sys.stderr = output
    sys.excepthook = sys.__excepthook__
    main = sys.modules["__main__"] = type(sys)("__main__")
    patches = ExitStack()
    for swap in swaps:
        patches.enter_context(swap.applied())
    run = partial(exec, compile(script, "script.py", "exec"), vars(main))
    if virtual:
        run = partial(patches.enter_context(Simulation(wall_clock=False)).call, run)
    try:
        try:
            run()
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException:
            sys.excepthook(*sys.exc_info())
            return 1
    except SystemExit as stop:
        return stop.code or 0
    return 0


def run_js(files, folder):
    """`folder` holds node_modules. A program read from stdin resolves its imports from there."""
    runner = Path(__file__).with_name("run_exported.cjs").read_bytes()
    command = ["node", "-", *map(str, files)]
    done = subprocess.run(command, input=runner, cwd=folder, stdout=subprocess.PIPE, check=True)
    return [Ran(**result) for result in json.loads(done.stdout)]
