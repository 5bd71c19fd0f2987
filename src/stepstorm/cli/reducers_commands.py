"""`stepstorm reducers`, and `replay` and `export` on one of its findings."""

import os
from dataclasses import replace
from pathlib import Path

from ..harness.model.report import EXIT_CLEAN, EXIT_FINDINGS, EXIT_UNTESTED
from ..harness.reducers.replays import is_near, load_reducer_replay, with_replays
from ..harness.reducers.replays import is_reducer_replay as is_replay
from ..harness.reducers.report import ReducersReport
from ..harness.reducers.run import examine_all
from ..harness.render.reducers import reducers_lines
from ..harness.render.words import line, plural
from ..harness.runner.files import BadReplayFile
from ..harness.runner.run import OUTPUT_FOLDER
from ..harness.specs import BadSpec
from .commands import _OTHER_PATH, _check_writable, _write
from .exporting import print_script
from .reducers_api import REFERENCE, options_of, subjects_of
from .terminal import Terminal
from .usage import UsageError

__all__ = ["export", "is_replay", "reducers", "replay"]


def reducers(
    specs: list[str], require: list[str], seed: int | None, examples: int | None, json: Path | None
) -> int:
    folder = OUTPUT_FOLDER / "findings"
    _check_writable(json, _OTHER_PATH)
    _check_writable(folder / "*.json", "Run from a folder that you can write.")
    options, terminal = options_of(require, seed, examples), Terminal()
    subjects = subjects_of(specs)
    heading = f"Testing {plural(len(subjects), 'reducer')} with --seed {options.seed}"
    terminal.show([line((heading, "bold")), line()])
    report = with_replays(
        examine_all(subjects, options, REFERENCE, specs), options.examples, folder
    )
    _deliver(report, json, terminal)
    return report.exit_code


def replay(file: Path, target: str | None, profile: str | None, json: Path | None) -> int:
    _check_writable(json, _OTHER_PATH)
    if json and os.path.realpath(json) == os.path.realpath(file):
        raise UsageError(f"the report would overwrite the replay file {file}. {_OTHER_PATH}")
    if profile:
        raise UsageError(f"{file} is about a reducer, which has no profile. Leave out --profile.")
    try:
        saved = load_reducer_replay(file)
        if target is None and not is_near(saved.spec):
            raise UsageError(
                f"{file} names {saved.spec}, which is neither in the current folder nor an "
                "installed package. If you trust it, name it with --target."
            )
    except (BadReplayFile, BadSpec) as error:
        raise UsageError(str(error)) from None
    spec, terminal = target or saved.spec, Terminal()
    terminal.show([line((f"Importing {spec} to replay {saved.check}/{saved.reducer}", "bold"))])
    name = saved.reducer.partition("#")[0]
    found = {subject.name: subject for subject in subjects_of([spec])}
    subject = found.get(saved.reducer) or found.get(name)
    if subject is None:
        raise UsageError(f"{spec} has no reducer {name!r}. Run `stepstorm reducers` on it again.")
    require = [] if saved.check == "terminates" else [saved.check]
    options = options_of(require, saved.seed, saved.examples)
    report = examine_all([replace(subject, name=saved.reducer)], options, REFERENCE, [spec])
    shown = [it for it in report.findings if it.check == saved.check]
    findings = tuple(it.model_copy(update={"replay": str(file)}) for it in shown)
    report = report.model_copy(update={"command": "replay", "findings": findings, "advice": ()})
    terminal.show([line()])
    _deliver(report, json, terminal)
    if findings:
        return EXIT_FINDINGS
    laws = report.reducers[0].laws
    judged = laws["no-mutation" if saved.check == "terminates" else saved.check] != "not-tested"
    return EXIT_CLEAN if judged else EXIT_UNTESTED


def export(file: Path) -> int:
    try:
        script = load_reducer_replay(file).counterexample
    except BadReplayFile as error:
        raise UsageError(str(error)) from None
    if script is None:
        raise UsageError(f"{file} holds no input to export. Use `stepstorm replay` on it.")
    return print_script(f"{script}\n")


def _deliver(report: ReducersReport, json: Path | None, terminal: Terminal) -> None:
    try:
        if json:
            _write(json, report.model_dump(mode="json"))
    finally:
        terminal.show(reducers_lines(report, terminal.text_width))
