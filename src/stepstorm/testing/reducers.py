"""A test for each reducer."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pytest

from ..api.gating import open_gate
from ..api.reducers import REFERENCE, options_of, subjects_in
from ..api.reducers_gating import gated, reducer_in
from ..harness.reducers.replays import with_replays
from ..harness.reducers.run import examine_all
from ..harness.report.files import OUTPUT_FOLDER
from ..harness.usercode.environment import environment
from ..harness.usercode.hints import UNKNOWN
from ..harness.usercode.project import default_spec
from .items import TestFunction, entry_ids, excuse, fail_with, one_item_each, seed_for


def reducer_tests(
    *targets: Any,
    require: str | Iterable[str] = (),
    seed: int | None = None,
    cases: int | None = None,
    baseline: str | Path | None = None,
    all_functions: bool = False,
    time_limit: float | None = None,
) -> TestFunction:
    """An item for each reducer that `stepstorm.check_reducers` finds in the targets."""
    named = [reducer_in(entry_id) for entry_id in entry_ids("reducers", baseline)]
    targets = targets or (default_spec(),)
    with environment(*targets):
        subjects = {it.name: it for it in subjects_in(targets, all_functions, named)}
    laws = [require] if isinstance(require, str) else list(require)
    specs = [target for target in targets if isinstance(target, str)]

    def judge(name: str, request: pytest.FixtureRequest) -> None:
        options = options_of(laws, seed_for(request, seed), cases, time_limit)
        gate, own = open_gate("reducers", baseline), [subjects[name]] if name in subjects else []
        unread = [it for it in subjects.values() if it.function is UNKNOWN]
        with environment(*specs):
            found = examine_all(own, options, REFERENCE, specs)
            report = gated(found, gate, [*own, *unread], options, only=name) if gate else found
        if report.interrupted:
            raise KeyboardInterrupt
        if report.exit_code:
            fail_with(with_replays(report, options.examples, OUTPUT_FOLDER / "findings"))
        excuse(report.baseline.known if report.baseline else ())

    # The entry of a reducer that is gone needs an item to be stale in.
    return one_item_each(list(dict.fromkeys((*subjects, *named))), judge)
