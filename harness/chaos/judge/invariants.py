"""The user's own checks."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..app.places import UsersCode
from ..errors import Untestable
from ..trial import Run, run_of
from .violation import CheckContext, Violation, shown


def broken_invariants(
    invariants: Sequence[Callable[..., Any]], code: UsersCode, ctx: CheckContext
) -> Iterator[Violation]:
    for invariant in invariants:
        name = getattr(invariant, "__name__", type(invariant).__name__)
        statement = "its result"
        try:
            problem = "it returned False" if invariant(run_of(ctx.view, Run)) is False else None
        except AssertionError as error:
            statement = traceback.extract_tb(error.__traceback__)[-1].line or ""
            problem = str(error) or statement or "it failed"
        except Exception as error:
            raise Untestable(
                f"the invariant {name} raised {error!r} in the trial {ctx.log.point.id}. "
                "Make it assert, or return False, for any final state."
            ) from None
        if problem:
            summary = f"{name} does not hold: {shown(problem, 300)}."
            place, parts = code.definition(invariant), ctx.trigger | {statement}
            yield Violation(name, "", place, summary, "", parts=parts)
