"""Saves findings, and decides what a replay may import on a file's word."""

import re
import sys
from pathlib import Path

from ..report.files import save_as
from ..report.words import command
from ..usercode.places import shortest
from ..usercode.project import split_project
from ..usercode.specs import split_spec
from .report import Evidence, ReducerReplay, ReducersReport

_MAX_STEM = 100


def with_replays(report: ReducersReport, examples: int, folder: Path) -> ReducersReport:
    specs = {reducer.name: reducer.spec for reducer in report.reducers}

    def saved(finding: Evidence) -> Evidence:
        spec = specs[finding.reducer]
        if spec is None:
            return finding
        source, attribute = split_spec(spec)
        if source.endswith(".py") or split_project(spec):
            spec = shortest(str(Path(source).resolve())) + (f":{attribute}" if attribute else "")
        replay = ReducerReplay(
            spec=spec,
            reducer=finding.reducer,
            check=finding.check,
            seed=report.seed,
            examples=examples,
            summary=finding.summary,
            counterexample=finding.counterexample,
        )
        stem = re.sub(r"[^A-Za-z0-9._]+", "-", finding.id)[:_MAX_STEM].strip("-.")
        path = save_as(folder, f"reducers-{stem}", (spec, finding.id), replay)
        words = command("replay", path, *(() if is_near(spec) else ("--target", spec)))
        return finding.model_copy(update={"replay": path, "replay_command": words})

    return report.model_copy(update={"findings": tuple(map(saved, report.findings))})


def is_near(spec: str) -> bool:
    """Whether it is a file under the current folder, or a module that someone installed."""
    source = split_spec(spec)[0]
    if source.endswith(".py") or split_project(spec):
        return Path(source).resolve().is_relative_to(Path.cwd().resolve())
    parts = source.split(".")
    # Importing a package's `__main__`, or some of the standard library, starts a program.
    return "__main__" not in parts and parts[0] not in sys.stdlib_module_names
