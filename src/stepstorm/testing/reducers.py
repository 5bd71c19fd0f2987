"""A test for each reducer."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pytest

from ..cli.gating import open_gate
from ..cli.reducers_api import REFERENCE, options_of, subjects_of
from ..cli.reducers_commands import entry_shows
from ..harness.model.baseline import Entry
from ..harness.reducers.replays import with_replays
from ..harness.reducers.run import examine_all
from ..harness.runner.files import OUTPUT_FOLDER
from .items import TestFunction, entry_ids, excuse, fail_with, one_item_each, seed_for


def reducer_tests(
    *targets: Any,
    require: str | Iterable[str] = (),
    seed: int | None = None,
    cases: int | None = None,
    baseline: str | Path | None = None,
) -> TestFunction:
    """An item for each reducer that `stepstorm.check_reducers` finds in the targets."""
    subjects = {subject.name: subject for subject in subjects_of(targets)}
    laws = [require] if isinstance(require, str) else list(require)
    specs = [target for target in targets if isinstance(target, str)]

    def judge(name: str, request: pytest.FixtureRequest) -> None:
        options = options_of(laws, seed_for(request, seed), cases)
        gate, own = open_gate("reducers", baseline), [subjects[name]] if name in subjects else []
        found = examine_all(own, options, REFERENCE, specs)

        def still_shows(entry: Entry) -> bool | None:
            is_own = _reducer_in(entry.id) == name
            return entry_shows(found, own, options, entry) if is_own else None

        report = gate.judged(found, still_shows, lambda finding: None) if gate else found
        if report.exit_code:
            fail_with(with_replays(report, options.examples, OUTPUT_FOLDER / "findings"))
        excuse(report.baseline.known if report.baseline else ())

    # The entry of a reducer that is gone needs an item to be stale in.
    names = dict.fromkeys((*subjects, *map(_reducer_in, entry_ids("reducers", baseline))))
    return one_item_each(list(names), judge)


def _reducer_in(finding_id: str) -> str:
    return finding_id.partition("/")[2]
