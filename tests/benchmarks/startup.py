"""What `stepstorm --help` loads, and what that costs."""

import resource
import subprocess
import sys

_HEAVY = ("hypothesis", "langgraph")


def measure():
    before = _children_seconds()
    command = (sys.executable, "-X", "importtime", "-m", "stepstorm", "--help")
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    rows = (line for line in log.splitlines() if line.startswith("import time:"))
    _heading, *modules = (row.rpartition("|")[2].strip() for row in rows)
    packages = {module.partition(".")[0] for module in modules}
    return {
        "seconds": round(_children_seconds() - before, 3),
        "modules": len(modules),
        "imports": {package: package in packages for package in _HEAVY},
    }


def _children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
