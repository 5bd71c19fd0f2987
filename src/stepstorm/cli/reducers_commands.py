"""`stepstorm reducers`, and `replay` of one of its findings."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..harness.model.baseline import Entry
from ..harness.model.report import EXIT_CLEAN, EXIT_FINDINGS, EXIT_UNTESTED
from ..harness.reducers.replays import is_near, reducer_replay_in, with_replays
from ..harness.reducers.report import MAX_EXAMPLES, Evidence, ReducersReport
from ..harness.reducers.run import examine_all
from ..harness.reducers.subject import Options, Subject
from ..harness.render.words import line, plural
from ..harness.runner.files import OUTPUT_FOLDER, BadFile
from ..harness.specs import BadSpec, split_spec
from .gating import Gate
from .outputs import Outputs, check_findings_folder
from .reducers_api import REFERENCE, options_of, subjects_of
from .terminal import Terminal
from .usage import UsageError


def reducers(
    specs: list[str],
    require: list[str],
    seed: int,
    examples: int | None,
    outputs: Outputs,
    gate: Gate | None,
) -> int:
    folder = OUTPUT_FOLDER / "findings"
    check_findings_folder(OUTPUT_FOLDER)
    options, terminal = options_of(require, seed, examples), Terminal()
    subjects = subjects_of(specs)
    outputs.check(gate.path if gate else None, *(split_spec(spec)[0] for spec in specs))
    heading = f"Testing {plural(len(subjects), 'reducer')} with --seed {options.seed}"
    terminal.show([line((heading, "bold")), line()])
    report = with_replays(
        examine_all(subjects, options, REFERENCE, specs), options.examples, folder
    )
    if gate:
        still_shows = partial(entry_shows, report, subjects, options)
        report = gate.judged(report, still_shows, partial(_witness_of, options))
    return outputs.deliver(report)


def _witness_of(options: Options, finding: Evidence) -> dict[str, Any]:
    return {"seed": options.seed, "examples": options.examples}


def entry_shows(
    report: ReducersReport, subjects: list[Subject], options: Options, entry: Entry
) -> bool | None:
    """This seed may have missed a rare case, so the search that found it is repeated."""
    check, _, name = entry.id.partition("/")
    subject = next((subject for subject in subjects if subject.name == name), None)
    if subject is None:
        return False
    match entry.witness:
        case {"seed": int(seed), "examples": int(examples)} if 1 <= examples <= MAX_EXAMPLES:
            if (seed, examples) != (options.seed, options.examples):
                again = replace(options, seed=seed, examples=examples)
                report = examine_all([subject], again, REFERENCE, report.specs)
    if any(evidence.id == entry.id for evidence in (*report.findings, *report.advice)):
        return True
    laws = next(reducer.laws for reducer in report.reducers if reducer.name == name)
    statuses = [status for law, status in laws.items() if law == check] or laws.values()
    return None if all(status == "not-tested" for status in statuses) else False


def replay(
    file: Path, document: object, target: str | None, profile: str | None, outputs: Outputs
) -> int:
    if profile:
        raise UsageError(f"{file} is about a reducer, which has no profile. Leave out --profile.")
    try:
        saved = reducer_replay_in(file, document)
        if target is None and not is_near(saved.spec):
            raise UsageError(
                f"{file} names {saved.spec}, which is neither in the current folder nor an "
                "installed package. If you trust it, name it with --target."
            )
    except (BadFile, BadSpec) as error:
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
    outputs.deliver(report)
    if findings:
        return EXIT_FINDINGS
    laws = report.reducers[0].laws
    judged = laws["no-mutation" if saved.check == "terminates" else saved.check] != "not-tested"
    return EXIT_CLEAN if judged else EXIT_UNTESTED
