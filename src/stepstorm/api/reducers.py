"""`stepstorm reducers` as a function."""

from collections.abc import Callable, Collection, Iterable, Sequence
from importlib import metadata
from typing import Any

from ..cli.options import seed_of
from ..engine.storage import codec
from ..harness.errors import UsageError, choose
from ..harness.reducers.discovery import discover
from ..harness.reducers.report import DEFAULT_EXAMPLES, LAWS, MAX_EXAMPLES, ReducersReport
from ..harness.reducers.run import examine_all
from ..harness.reducers.subject import Options, Serializer, Subject
from ..harness.reducers.text import reducers_lines
from ..harness.usercode.specs import BadSpec

__all__ = ["check_reducers"]

_TEXT_WIDTH = 100

REFERENCE = Serializer(
    "reference",
    lambda value: codec.loads(codec.dumps(value)),
    metadata.version("stepstorm"),
    (
        "from stepstorm.engine.storage import codec",
        "saved = lambda value: codec.loads(codec.dumps(value))",
    ),
)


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
    specs = [target for target in targets if isinstance(target, str)]
    report = examine_all(subjects_of(targets, all_functions), options, REFERENCE, specs)
    if report.interrupted:
        raise KeyboardInterrupt
    if report.exit_code:
        lines = reducers_lines(report.model_copy(update={"advice": ()}), _TEXT_WIDTH)
        raise AssertionError("\n".join(line.plain for line in lines))
    return report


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
    return Options(seed, examples or DEFAULT_EXAMPLES, laws, time_limit=time_limit, **given)


def subjects_of(
    targets: Sequence[Any], all_functions: bool = False, named: Collection[str] = ()
) -> list[Subject]:
    try:
        return discover(targets, REFERENCE, all_functions=all_functions, named=named)
    except BadSpec as error:
        raise UsageError(str(error)) from error.__cause__
