"""`reducers`, and `replay` of one of its findings."""

from pathlib import Path

from ..api.reducers import REFERENCE, replay_reducer, spec_to_replay
from ..api.reducers_gating import gated, reducer_in
from ..harness.reducers.discovery import discover
from ..harness.reducers.reducer import Options
from ..harness.reducers.replays import with_replays
from ..harness.reducers.report import ReducerReplay, ReducersReport
from ..harness.reducers.run import examine_all
from ..harness.report.files import OUTPUT_FOLDER
from ..harness.report.words import line, plural
from ..harness.usercode.specs import split_spec
from .outputs import Outputs
from .terminal import Terminal


def reducers(specs: list[str], all_functions: bool, options: Options, outputs: Outputs) -> int:
    gate = outputs.gate
    named = [reducer_in(entry.id) for entry in gate.baseline.entries] if gate else []
    outputs.check(*(split_spec(spec)[0] for spec in specs))
    nothing = dict.fromkeys(("clauses", "findings", "advice", "reducers"), ())
    outputs.begin_work(ReducersReport, "unknown", seed=options.seed, **nothing)
    subjects = discover(specs, all_functions, named)
    heading = f"Testing {plural(len(subjects), 'reducer')} with --seed {options.seed}"
    Terminal().show([line((heading, "bold")), line()])
    report = examine_all(subjects, options, REFERENCE, specs)
    report = with_replays(report, options.examples, OUTPUT_FOLDER / "findings")
    return outputs.deliver(gated(report, gate, subjects, options) if gate else report)


def replay(saved: ReducerReplay, file: Path, target: str | None, outputs: Outputs) -> int:
    spec = spec_to_replay(saved, file, target)
    heading = f"Importing {spec} to replay {saved.check}/{saved.reducer}"
    Terminal().show([line((heading, "bold")), line()])
    report, exit_code = replay_reducer(saved, file, spec)
    outputs.deliver(report)
    return exit_code
