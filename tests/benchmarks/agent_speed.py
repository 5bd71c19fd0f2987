"""Time a default sweep of the README's agent, from the command's start to its end."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from . import results

PROJECT = Path(__file__).parents[2] / "fixtures" / "apps" / "langgraph.json"
MOST_SECONDS = 30


def measure():
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        command = (sys.executable, "-m", "stepstorm", "chaos", PROJECT, "--json", report)
        began = time.perf_counter()
        ended = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        seconds = time.perf_counter() - began
        if ended.returncode != 1:  # A sweep that stops short is quick too.
            sys.exit(f"The sweep did not find the agent's bug:\n{ended.stdout}{ended.stderr}")
        trials = len(json.loads(report.read_text(encoding="utf-8"))["trials"])
    return {"seconds": round(seconds, 1), "trials": trials, "cores": os.cpu_count()}


def main():
    measured = measure()
    results.save("agent-speed", measured)
    print(
        "{trials} trials of the three-tool agent: {seconds} s on {cores} cores".format(**measured)
    )
    if measured["seconds"] > MOST_SECONDS:
        sys.exit(f"That is over the limit of {MOST_SECONDS} s.")


if __name__ == "__main__":
    main()
