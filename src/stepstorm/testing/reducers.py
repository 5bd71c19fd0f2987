"""A test for each reducer."""

from collections.abc import Iterable
from typing import Any

import pytest

from ..cli.reducers_api import REFERENCE, options_of, subjects_of
from ..harness.documents import lines_of
from ..harness.reducers.replays import with_replays
from ..harness.reducers.run import examine_all
from ..harness.runner.run import OUTPUT_FOLDER
from .items import TEXT_WIDTH, TestFunction, fail, one_item_each, seed_for


def reducer_tests(
    *targets: Any,
    require: str | Iterable[str] = (),
    seed: int | None = None,
    cases: int | None = None,
) -> TestFunction:
    """An item for each reducer that `stepstorm.check_reducers` finds in the targets."""
    subjects = {subject.name: subject for subject in subjects_of(targets)}
    laws = [require] if isinstance(require, str) else list(require)
    specs = [target for target in targets if isinstance(target, str)]

    def judge(name: str, request: pytest.FixtureRequest) -> None:
        options = options_of(laws, seed_for(request, seed), cases)
        report = examine_all([subjects[name]], options, REFERENCE, specs)
        if report.exit_code:
            report = with_replays(report, options.examples, OUTPUT_FOLDER / "findings")
            fail(lines_of(report.model_copy(update={"advice": ()}), TEXT_WIDTH))

    return one_item_each(list(subjects), judge)
