"""`stepstorm reducers`, and `replay` of one of its findings."""

from dataclasses import replace
from pathlib import Path

from ..api.gating import Gate
from ..api.reducers import REFERENCE, options_of, subjects_of
from ..api.reducers_gating import gated, reducer_in
from ..harness.errors import UsageError
from ..harness.model.report import EXIT_CLEAN, EXIT_FINDINGS, EXIT_UNTESTED
from ..harness.reducers.replays import is_near, reducer_replay_in, with_replays
from ..harness.reducers.report import LAWS, UNSETTLED
from ..harness.reducers.run import examine_all
from ..harness.reducers.subject import Options
from ..harness.report.files import OUTPUT_FOLDER, BadFile
from ..harness.report.words import line, plural
from ..harness.usercode.specs import BadSpec, split_spec
from .outputs import Outputs, check_findings_folder
from .terminal import Terminal
from .unfinished import begin_work


def reducers(
    specs: list[str], all_functions: bool, options: Options, outputs: Outputs, gate: Gate | None
) -> int:
    check_findings_folder(OUTPUT_FOLDER)
    named = [reducer_in(entry.id) for entry in gate.baseline.entries] if gate else []
    try:
        outputs.check(gate.path if gate else None, *(split_spec(spec)[0] for spec in specs))
    except BadSpec as error:
        raise UsageError(str(error)) from None
    begin_work("reducers", {"seed": options.seed}, outputs)
    subjects = subjects_of(specs, all_functions, named)
    heading = f"Testing {plural(len(subjects), 'reducer')} with --seed {options.seed}"
    Terminal().show([line((heading, "bold")), line()])
    report = examine_all(subjects, options, REFERENCE, specs)
    report = with_replays(report, options.examples, OUTPUT_FOLDER / "findings")
    return outputs.deliver(gated(report, gate, subjects, options) if gate else report)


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
    found = {subject.name: subject for subject in subjects_of([spec], named=(saved.reducer, name))}
    subject = found.get(saved.reducer) or found.get(name)
    if subject is None:
        raise UsageError(f"{spec} has no reducer {name!r}. Run `stepstorm reducers` on it again.")
    require = [saved.check] if saved.check in LAWS else []
    options = options_of(require, saved.seed, saved.examples)
    report = examine_all([replace(subject, name=saved.reducer)], options, REFERENCE, [spec])
    shown = [it for it in report.findings if it.check == saved.check]
    findings = tuple(it.model_copy(update={"replay": str(file)}) for it in shown)
    report = report.model_copy(update={"command": "replay", "findings": findings, "advice": ()})
    terminal.show([line()])
    outputs.deliver(report)
    if report.interrupted:
        return EXIT_UNTESTED
    if findings:
        return EXIT_FINDINGS
    # An incident may come in any call, so it is gone only if all of them were made.
    statuses = [it for law, it in report.reducers[0].laws.items() if law == saved.check]
    is_settled = not UNSETTLED.intersection(statuses)
    is_whole = statuses or not report.reducers[0].incomplete
    return EXIT_CLEAN if is_settled and is_whole else EXIT_UNTESTED
