"""What the three kinds of generated test share."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NoReturn

import pytest
from rich.text import Text

from ..harness.model.baseline import Known

TEXT_WIDTH = 100

TestFunction = Callable[..., None]
Judge = Callable[[str, pytest.FixtureRequest], None]


def one_item_each(subjects: Sequence[str], judge: Judge) -> TestFunction:
    @pytest.mark.stepstorm
    @pytest.mark.parametrize("subject", subjects, ids=_selectable)
    def test(subject: str, request: pytest.FixtureRequest) -> None:
        judge(subject, request)

    return test


def _selectable(subject: str) -> str:
    """`-k` cannot match spaces, parentheses and the like."""
    return re.sub(r"[^\w:+./-]+", "_", subject).strip("_")


def selected_subjects(request: pytest.FixtureRequest) -> list[str]:
    """What `-k` and the like have left of the running test function. Workers agree on it."""
    return [
        str(item.callspec.params["subject"])
        for item in request.session.items
        if isinstance(item, pytest.Function) and item.function is request.function
    ]


def seed_for(request: pytest.FixtureRequest, given: int | None) -> int:
    return request.config.getoption("stepstorm_seed", 1) if given is None else given


def fail(lines: Iterable[Text]) -> NoReturn:
    pytest.fail("\n".join(line.plain for line in lines), pytrace=False)


def excuse(known: Sequence[Known]) -> None:
    """A known finding shows as an expected failure, and so never as a pass."""
    if known:
        pytest.xfail("; ".join(f"{entry.id}: {entry.reason}" for entry in known))
