"""`reducers`, and `replay` of one of its findings."""

from pathlib import Path

from ..api.reducers import REFERENCE, replay_reducer, spec_to_replay, subjects_in
from ..api.reducers_gating import gated, reducer_in
from ..harness.reducers.reducer import Options
from ..harness.reducers.replays import with_replays
from ..harness.reducers.report import ReducerReplay, ReducersReport
from ..harness.reducers.run import examine_all
from ..harness.report.files import OUTPUT_FOLDER
from ..harness.report.words import line, plural
from ..harness.usercode.environment import told_environment
from ..harness.usercode.project import default_spec
from ..harness.usercode.specs import split_spec
from .outputs import Outputs
from .terminal import Terminal


def reducers(specs: list[str], all_functions: bool, options: Options, outputs: Outputs) -> int:
    specs, gate = specs or [default_spec()], outputs.gate
    named = [reducer_in(entry.id) for entry in gate.baseline.entries] if gate else []
    outputs.check(*(split_spec(spec)[0] for spec in specs))
    nothing = dict.fromkeys(("clauses", "findings", "advice", "reducers"), ())
    outputs.begin_work(ReducersReport, "unknown", seed=options.seed, **nothing)
    with told_environment(*specs):
        subjects = subjects_in(specs, all_functions, named)
        heading = f"Testing {plural(len(subjects), 'reducer')} with --seed {options.seed}"
        Terminal().show([line((heading, "bold")), line()])
        report = examine_all(subjects, options, REFERENCE, specs)
        report = with_replays(report, options.examples, OUTPUT_FOLDER / "findings")
        report = gated(report, gate, subjects, options) if gate else report
    return outputs.deliver(report)


def replay(saved: ReducerReplay, file: Path, target: str | None, outputs: Outputs) -> int:
    spec = spec_to_replay(saved, file, target)
    heading = f"Importing {spec} to replay {saved.check}/{saved.reducer}"
    Terminal().show([line((heading, "bold")), line()])
    report, exit_code = replay_reducer(saved, file, spec)
    outputs.deliver(report)
    return exit_code
