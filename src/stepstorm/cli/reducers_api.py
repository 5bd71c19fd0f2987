"""`stepstorm reducers` as a function."""

from collections.abc import Callable, Iterable, Sequence
from importlib import metadata
from typing import Any

from ..engine.storage import codec
from ..harness.reducers.discovery import discover
from ..harness.reducers.report import DEFAULT_EXAMPLES, LAWS, MAX_EXAMPLES, ReducersReport
from ..harness.reducers.run import examine_all
from ..harness.reducers.subject import Options, Serializer, Subject
from ..harness.render.reducers import reducers_lines
from ..harness.specs import BadSpec
from .options import seed_of
from .usage import UsageError, choose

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
) -> ReducersReport:
    """Raise an AssertionError if a reducer breaks a required law, or if none can be tested.

    A target is a function, a module, a state schema, a graph, `Annotated[T, reducer]` or a SPEC.
    `states` and `updates` replace the hints: each is a Hypothesis strategy, a list of values or
    a type. `examples` are (state, update) pairs to try first. `equal` compares two results.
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
    options = options_of(
        laws, seed_of(seed), cases, states=states, updates=updates, pairs=pairs, equal=equal
    )
    specs = [target for target in targets if isinstance(target, str)]
    report = examine_all(subjects_of(targets), options, REFERENCE, specs)
    if report.exit_code:
        lines = reducers_lines(report.model_copy(update={"advice": ()}), _TEXT_WIDTH)
        raise AssertionError("\n".join(line.plain for line in lines))
    return report


def options_of(require: Iterable[str], seed: int, examples: int | None, **given: Any) -> Options:
    laws = frozenset(choose("law", name, {law: law for law in LAWS}) for name in require)
    if examples is not None and not 1 <= examples <= MAX_EXAMPLES:
        raise UsageError(f"cannot try {examples} cases. Give a number from 1 to {MAX_EXAMPLES}.")
    return Options(seed, examples or DEFAULT_EXAMPLES, laws, **given)


def subjects_of(targets: Sequence[Any]) -> list[Subject]:
    try:
        return discover(targets, REFERENCE)
    except BadSpec as error:
        raise UsageError(str(error)) from error.__cause__
