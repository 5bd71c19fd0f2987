"""The library agents in tests/chaos/apps/library.py, each swept by a bare `stepstorm chaos`.

Run as a script, it sweeps them all, or those whose line holds one of its arguments, such as
`swarm`, `gemini` or `approval/anthropic/unkeyed`.
"""

import io
import json
import os
import shutil
import socket
import sys
import tempfile
import time
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from stepstorm.cli.app import exit_code_of

LIBRARY = Path(__file__).parents[1] / "chaos" / "apps" / "library.py"
PROVIDERS = {
    "tools": ("openai", "responses", "anthropic", "gemini"),
    "output_by_tool": ("anthropic",),
    "output_by_provider": ("responses", "gemini"),
    "approval": ("anthropic",),
    "approval_per_call": ("openai",),
    "store": ("gemini",),
    "summarising": ("openai",),
    "retrying": ("anthropic",),
    "limited": ("responses",),
    "react": ("openai",),
    "swarm": ("openai",),
    "supervisor": ("gemini",),
    "agent_as_tool": ("responses",),
    "deep": ("anthropic",),
}


class Case(NamedTuple):
    agent: str
    provider: str
    is_keyed: bool

    def __str__(self):
        return f"{self.agent}/{self.provider}/{'keyed' if self.is_keyed else 'unkeyed'}"


CASES = [
    Case(agent, provider, is_keyed)
    for agent, providers in PROVIDERS.items()
    for provider in providers
    for is_keyed in (False, True)
]


@contextmanager
def project(case):
    """A folder as `langgraph new` leaves it. Its URL is a port that nobody else can listen on."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder), socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        shutil.copy(LIBRARY, "library.py")
        graphs = {"agent": f"./library.py:{case.agent}"}
        Path("langgraph.json").write_text(json.dumps({"dependencies": ["."], "graphs": graphs}))
        variables = {
            "APP_URL": f"http://127.0.0.1:{held.getsockname()[1]}",
            "PROVIDER": case.provider,
            "BUGGY": "" if case.is_keyed else "1",
            "XDG_CACHE_HOME": folder,
        }
        with patch.dict(os.environ, variables), patch.object(sys, "path", sys.path.copy()):
            yield


def swept(case, *options):
    """The exit code, the JSON report if there is one, and the output."""
    printed = io.StringIO()
    with project(case), redirect_stdout(printed), redirect_stderr(printed):
        code = exit_code_of(["chaos", "--json", "report.json", *options])
        report = json.loads(Path("report.json").read_text()) if Path("report.json").exists() else {}
    return code, report, printed.getvalue()


def problems_in(case, code, report):
    if code != (0 if case.is_keyed else 1):
        yield f"exit {code}"
    findings = report.get("findings", [])
    yield from (f"false alarm {it['id']}" for it in findings if it["check"] != "duplicate-effect")
    if not case.is_keyed and not any("POST /payments" in it["id"] for it in findings):
        yield "missed the second payment"
    yield from (f"never reached {node}" for node in report.get("unreached", []))
    for trial in report.get("trials", []):
        if trial["outcome"] in ("not-fired", "inconclusive"):
            yield f"{trial['outcome']} {trial['id']}"


def main(words):
    cases = [case for case in CASES if not words or any(word in str(case) for word in words)]
    if not cases:
        sys.exit(f"No case has such a name. There are: {', '.join(map(str, CASES))}")
    wrong = 0
    for case in cases:
        began = time.perf_counter()
        code, report, printed = swept(case)
        problems = list(problems_in(case, code, report))
        verdict = f"WRONG  {'; '.join(problems[:3])}" if problems else "right"
        trials, seconds = len(report.get("trials", [])), time.perf_counter() - began
        print(f"{case!s:<40}{trials:5} trials{seconds:5.0f} s  {verdict}", flush=True)
        if problems:
            wrong += 1
            print(printed, file=sys.stderr)
    print(f"{len(cases) - wrong} of {len(cases)} right")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
