"""A test for each clause of an engine."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from filelock import FileLock, Timeout
from rich.text import Text

from ..api.engines import planned
from ..api.gating import open_gate
from ..api.reports import load_whole_runs
from ..harness.conformance.report import RunReport, unplayed
from ..harness.conformance.run import run_plan
from ..harness.conformance.text.report import run_outline, target_words
from ..harness.errors import choose
from ..harness.model.clause import EVERY_SUITE
from ..harness.model.profile import Profile
from ..harness.redaction import SECRETS
from ..harness.report.files import write_json
from ..harness.report.terminal import remark_lines, stale_line
from ..harness.report.words import TEXT_WIDTH, line
from ..harness.targets.target import Target
from ..properties import registry
from .items import (
    TestFunction,
    entry_ids,
    excuse,
    fail,
    one_item_each,
    seed_for,
    selected_subjects,
)


def engine_tests(
    target: str | Target = "reference",
    *,
    suites: str | Iterable[str] = (),
    profile: str | Profile | None = None,
    seed: int | None = None,
    examples: int | None = None,
    baseline: str | Path | None = None,
) -> TestFunction:
    """An item for each clause. The arguments are those of `stepstorm.run`."""
    by_name = {suite.name: suite for suite in registry.SUITES}
    asked = [suites] if isinstance(suites, str) else list(suites)
    chosen = [choose("suite", name, by_name) for name in asked] or registry.SUITES
    judged_in = {
        clause.id: names
        for clause in registry.CLAUSES
        if (
            names := [
                s.name for s in chosen if s.all_clauses or clause.suite in (s.name, EVERY_SUITE)
            ]
        )
    }
    # Every entry is played, whatever the suites, so each needs an item to be stale in.
    for entry in entry_ids("run", baseline):
        judged_in.setdefault(entry.partition("/")[0], [chosen[0].name])
    runs: dict[pytest.Session, RunReport | str] = {}

    def search(request: pytest.FixtureRequest) -> RunReport:
        needed = {name for clause in selected_subjects(request) for name in judged_in[clause]}

        def play(shard: str | None) -> RunReport:
            gate, own_seed = open_gate("run", baseline), seed_for(request, seed)
            with planned(
                target, needed, profile, own_seed, examples, shard=shard, gate=gate
            ) as plan:
                return SECRETS.document(run_plan(replace(plan, named=bool(asked))))

        return _among_workers(request, play)

    def judge(clause: str, request: pytest.FixtureRequest) -> None:
        if request.session not in runs:
            try:
                runs[request.session] = search(request)
            except Exception as error:
                # Or each item would start the search again, and take seconds to show a traceback.
                runs[request.session] = SECRETS.error(error)
                raise
        if isinstance(run := runs[request.session], str):
            fail([line(f"The search could not run. {run}")])
        _conclude(run, clause)

    return one_item_each(list(judged_in), judge)


def _among_workers(
    request: pytest.FixtureRequest, play: Callable[[str | None], RunReport]
) -> RunReport:
    """A verdict rests on the whole search, so the workers of one machine share it as shards."""
    worker = getattr(request.config, "workerinput", {})
    workers = worker.get("workercount", 1)
    if workers == 1:
        return play(None)
    function = (worker["testrunuid"], request.node.parent.nodeid, request.node.originalname)
    name = hashlib.blake2b(ascii(function).encode(), digest_size=8).hexdigest()
    folder = request.getfixturevalue("tmp_path_factory").getbasetemp().parent
    files = [folder / f"stepstorm-{name}-{index}.json" for index in range(1, workers + 1)]
    # First the shards that nobody has taken. Then wait for the rest, or do a dead worker's.
    for patience in (0, -1):
        for index, file in enumerate(files, 1):
            with suppress(Timeout), FileLock(file.with_suffix(".lock"), timeout=patience):
                if not file.exists():
                    write_json(file, play(f"{index}/{workers}").model_dump(mode="json"))
    [whole] = load_whole_runs(files)
    assert isinstance(whole, RunReport)
    return whole


def _conclude(report: RunReport, clause: str) -> None:
    if report.interrupted:
        raise KeyboardInterrupt
    if lines := list(_failures(report, clause)):
        engine = target_words(report.target, report.profile)
        fail([*lines, line(f"On {engine}, seed {report.seed}")])
    excuse(
        [known for known in report.baseline.known if known.check == clause]
        if report.baseline
        else ()
    )
    result = next((result for result in report.clauses if result.id == clause), None)
    if result is None or result.verdict in ("not-exercised", "unsupported"):
        pytest.skip(f"unsupported: {result.note}" if result and result.note else "not-exercised")


def _failures(report: RunReport, clause: str) -> Iterator[Text]:
    """A harness error fails every clause: none of them saw all the scenarios."""
    own = tuple(finding for finding in report.findings if finding.check == clause)
    outline = run_outline(report.model_copy(update={"findings": own}))
    yield from remark_lines(outline, TEXT_WIDTH, in_full=True)
    for stale in report.baseline.stale if report.baseline else ():
        if stale.id.partition("/")[0] == clause:
            yield stale_line(outline, stale.id)
    suites = {result.id: result.suite for result in report.clauses}
    for name, why in unplayed(report).items():
        # A suite with no clause of its own has no item of its own either.
        if suites.get(clause) == (name if name in suites.values() else EVERY_SUITE):
            yield line(f"Could not test: the suite {name} was not played: {why}.")
    if not any(result.exercised for result in report.clauses):
        yield line("Could not test: no clause was exercised.")
