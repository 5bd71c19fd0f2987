"""What the three kinds of generated test share."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import chdir
from pathlib import Path
from typing import NoReturn

import pytest
from rich.text import Text

from ..api.gating import open_gate
from ..api.reports import lines_of
from ..harness.errors import UsageError
from ..harness.model.baseline import Command, Known
from ..harness.redaction import SECRETS
from ..harness.report.records import Report
from ..harness.report.words import line

TestFunction = Callable[..., None]
Judge = Callable[[str, pytest.FixtureRequest], None]


def one_item_each(subjects: Sequence[str], judge: Judge) -> TestFunction:
    @pytest.mark.stepstorm
    @pytest.mark.parametrize("subject", subjects, ids=_selectable)
    def test(_self: object = None, /, *, subject: str, request: pytest.FixtureRequest) -> None:
        try:
            # A project's own fixtures may have moved to another folder.
            with chdir(request.config.invocation_params.dir):
                return judge(subject, request)
        except UsageError as error:
            complaint = line(str(error))
        fail([complaint])

    return test


def entry_ids(command: Command, baseline: str | Path | None) -> list[str]:
    """A bad file is for the items to report: an error in collection would stop every other test."""
    try:
        gate = open_gate(command, baseline)
    except UsageError:
        return []
    return [entry.id for entry in gate.baseline.entries] if gate else []


def _selectable(subject: str) -> str:
    """`-k` cannot match spaces, parentheses and the like."""
    return re.sub(r"[^\w:+./-]+", "_", SECRETS.text(subject)).strip("_")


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
    pytest.fail(SECRETS.text("\n".join(each.plain for each in lines)), pytrace=False)


def fail_with(report: Report) -> NoReturn:
    """The command line's text, without advice and without the entries that other items judge."""
    baseline = report.baseline and report.baseline.model_copy(update={"unchecked": ()})
    own = report.model_copy(update={"advice": (), "baseline": baseline})
    fail(lines_of(SECRETS.document(own)))


def excuse(known: Sequence[Known]) -> None:
    """A known finding shows as an expected failure, and so never as a pass."""
    if known:
        said = (f"{f'bug {it.bug}' if it.bug else it.id}: {it.reason}" for it in known)
        pytest.xfail("; ".join(dict.fromkeys(said)))
