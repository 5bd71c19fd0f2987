"""`stepstorm reducers` as a function."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

from ..engine.storage import codec
from ..harness.errors import EXIT_CLEAN, EXIT_FINDINGS, EXIT_UNTESTED, UsageError, choose
from ..harness.lint.writers import ParallelWriters
from ..harness.reducers.discovery import discover
from ..harness.reducers.reducer import Options, Reducer, Serializer
from ..harness.reducers.replays import is_near
from ..harness.reducers.report import (
    DEFAULT_EXAMPLES,
    LAWS,
    MAX_EXAMPLES,
    UNSETTLED,
    ReducerReplay,
    ReducersReport,
)
from ..harness.reducers.run import examine_all
from ..harness.usercode.environment import environment, told_environment
from ..harness.usercode.hints import UNKNOWN
from ..harness.usercode.project import default_spec, project_of
from ..harness.usercode.specs import BadSpec
from .reports import lines_of
from .seeds import seed_of

REFERENCE = Serializer(
    "reference",
    lambda value: codec.loads(codec.dumps(value)),
    metadata.version("stepstorm"),
    (
        "from stepstorm.engine.storage import codec",
        "saved = lambda value: codec.loads(codec.dumps(value))",
    ),
)
SEEDS_PER_SEARCH = 5
"""How many a stored search tries before its finding counts as gone, beginning with its own.

A file stores a seed and no input. Another version of stepstorm, or of the reducer, draws other
cases for that seed, and they may miss a rare bug that is still there.
"""


def check_reducers(
    *targets: Any,
    require: str | Iterable[str] = (),
    states: Any = None,
    updates: Any = None,
    examples: Iterable[tuple[Any, Any]] = (),
    equal: Callable[[Any, Any], bool] | None = None,
    seed: int = 0,
    cases: int = DEFAULT_EXAMPLES,
    all_functions: bool = False,
    time_limit: float | None = None,
) -> ReducersReport:
    """Raise an AssertionError if a reducer breaks a required law, or cannot be tested.

    A target is a function, a module, a state schema, a graph, `Annotated[T, reducer]` or a SPEC.
    The default is the current folder's langgraph.json.
    `states` and `updates` replace the hints: each is a Hypothesis strategy, a list of values or
    a type. `examples` are (state, update) pairs to try first. `equal` compares two results.
    `all_functions` also tries the functions of a module that no state or graph declares.
    """
    __tracebackhide__ = True
    pairs = tuple(examples) if isinstance(examples, Iterable) else (examples,)
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise UsageError("examples must be (state, update) pairs. For their number, pass cases.")
    if any(isinstance(given, list | tuple) and not given for given in (states, updates)):
        raise UsageError("states or updates is empty. Give at least one value, or leave it out.")
    if equal is not None and not callable(equal):
        raise UsageError("equal must be a function that compares two results.")
    laws = [require] if isinstance(require, str) else require
    given = {"states": states, "updates": updates, "pairs": pairs, "equal": equal}
    options = options_of(laws, seed_of(seed), cases, time_limit, **given)
    targets = targets or (default_spec(),)
    specs = [target for target in targets if isinstance(target, str)]
    with told_environment(*specs):
        report = examine_all(subjects_in(targets, all_functions), options, REFERENCE, specs)
    if report.interrupted:
        raise KeyboardInterrupt
    if report.exit_code:
        lines = lines_of(report.model_copy(update={"advice": ()}))
        raise AssertionError("\n".join(line.plain for line in lines))
    return report


def subjects_in(
    targets: Sequence[Any], all_functions: bool = False, named: Collection[str] = ()
) -> list[Reducer]:
    """A project stands for its graphs. One that cannot be loaded does not stop the others."""
    if not any(map(project_of, targets)):
        return discover(targets, all_functions, named)
    from ..harness.chaos.offline import offline  # It imports each HTTP client.

    with offline():
        return _in_projects(targets, all_functions, named)


def _in_projects(
    targets: Sequence[Any], all_functions: bool, named: Collection[str]
) -> list[Reducer]:
    loaded, unloaded = [], []
    for target in targets:
        specs = project.specs() if (project := project_of(target)) else {}
        for name, spec in specs.items() if len(specs) > 1 else ():
            try:
                discover([spec])
            except BadSpec as bad:
                unloaded.append(Reducer(name, UNKNOWN, obstacle=f"It could not be loaded: {bad}"))
            else:
                loaded.append(spec)
        loaded += [] if len(specs) > 1 else specs.values() or [target]
    return [*discover(loaded, all_functions, named), *unloaded]


def options_of(
    require: Iterable[str],
    seed: int,
    examples: int | None,
    time_limit: float | None = None,
    **given: Any,
) -> Options:
    laws = frozenset(choose("law", name, {law: law for law in LAWS}) for name in require)
    if examples is not None and not 1 <= examples <= MAX_EXAMPLES:
        raise UsageError(f"cannot try {examples} cases. Give a number from 1 to {MAX_EXAMPLES}.")
    if time_limit is not None and not (isinstance(time_limit, int | float) and time_limit > 0):
        raise UsageError(f"{time_limit!r} is no time limit. Give a number of seconds above 0.")
    given |= {"time_limit": time_limit, "parallel_writers": ParallelWriters()}
    return Options(seed, examples or DEFAULT_EXAMPLES, laws, **given)


def spec_to_replay(saved: ReducerReplay, file: Path, target: str | None) -> str:
    if target is None and not is_near(saved.spec):
        raise UsageError(
            f"{file} names {saved.spec}, which is neither in the current folder nor an "
            "installed package. If you trust it, name it with --target."
        )
    return target or saved.spec


def replay_reducer(saved: ReducerReplay, file: Path, spec: str) -> tuple[ReducersReport, int]:
    """The report, and the exit code, which speaks of the saved finding alone."""
    with environment(spec):
        return _replay(saved, file, spec)


def _replay(saved: ReducerReplay, file: Path, spec: str) -> tuple[ReducersReport, int]:
    name = saved.reducer.partition("#")[0]
    found = {subject.name: subject for subject in subjects_in([spec], named=(saved.reducer, name))}
    subject = found.get(saved.reducer) or found.get(name)
    if subject is None:
        raise UsageError(f"{spec} has no reducer {name!r}. Run `stepstorm reducers` on it again.")
    required = [saved.check] if saved.check in LAWS else []
    for seed in range(saved.seed, saved.seed + SEEDS_PER_SEARCH):
        options = options_of(required, seed, saved.examples)
        report = examine_all([replace(subject, name=saved.reducer)], options, REFERENCE, [spec])
        report, exit_code = _replayed(report, saved, file)
        if exit_code != EXIT_CLEAN:
            break
    return report, exit_code


def _replayed(
    report: ReducersReport, saved: ReducerReplay, file: Path
) -> tuple[ReducersReport, int]:
    shown = [it for it in report.findings if it.check == saved.check]
    findings = tuple(it.model_copy(update={"replay": str(file)}) for it in shown)
    report = report.model_copy(update={"command": "replay", "findings": findings, "advice": ()})
    if report.interrupted or findings:
        return report, EXIT_UNTESTED if report.interrupted else EXIT_FINDINGS
    # A hang or an effect may come in any call, so it is gone only if all of them were made.
    statuses = [it for law, it in report.reducers[0].laws.items() if law == saved.check]
    is_settled = not UNSETTLED.intersection(statuses)
    is_whole = statuses or not report.reducers[0].incomplete
    return report, EXIT_CLEAN if is_settled and is_whole else EXIT_UNTESTED
