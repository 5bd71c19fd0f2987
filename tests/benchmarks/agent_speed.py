"""Time a default sweep of the README's agent, from the command's start to its end."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.manual import ROOT, blocks, is_excerpt

from . import results

MOST_SECONDS = 60


def measure():
    with tempfile.TemporaryDirectory() as folder:
        project = shutil.copytree(ROOT / "fixtures" / "apps", Path(folder, "apps"))
        command = (sys.executable, "-m", "stepstorm", "chaos", "--json", "report.json")
        wide, began = os.environ | {"COLUMNS": "100"}, time.perf_counter()
        ended = subprocess.run(command, cwd=project, env=wide, capture_output=True, text=True)
        seconds = time.perf_counter() - began
        # A sweep that stops short is quick too.
        if not is_excerpt(blocks("README.md", "text")[0], ended.stdout):
            sys.exit(f"The sweep did not print what README.md shows:\n{ended.stdout}{ended.stderr}")
        trials = json.loads((project / "report.json").read_text(encoding="utf-8"))["trials"]
    return {"seconds": round(seconds, 1), "trials": len(trials), "cores": os.cpu_count()}


def main():
    results.save("agent-speed", measured := measure())
    print(
        "The three-tool agent: {trials} trials in {seconds} s on {cores} cores".format(**measured)
    )
    if measured["seconds"] > MOST_SECONDS:
        sys.exit(f"That is over the limit of {MOST_SECONDS} s.")


if __name__ == "__main__":
    main()
