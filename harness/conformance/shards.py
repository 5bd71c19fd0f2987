"""Put the reports of a run's shards together, into the report of the whole run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from ..errors import UsageError
from ..model.baseline import BaselineResult
from ..model.record import R, changed
from .grouping import grouped, plain_id
from .report import ClauseResult, RunFinding, RunReport, ShardResult, SuiteResult, with_untested
from .totals import digest_sum

T = TypeVar("T")

_WORST_FIRST = ("fail", "inconclusive", "differs", "pass", "unsupported", "not-exercised")


def whole_runs(shards: Iterable[RunReport]) -> list[RunReport]:
    """One report for each engine among the shards."""
    by_engine = _grouped(shards, lambda r: (r.target, r.target_option, r.profile, r.process))
    return [_merged(sorted(parts, key=lambda r: _shard(r).index)) for parts in by_engine]


def _merged(parts: Sequence[RunReport]) -> RunReport:
    _check_complete(parts)
    ranked = [(_shard(r).ranks.get(f.entry_id), f) for r in parts for f in r.findings]
    findings = map(_finding, _grouped(ranked, lambda pair: pair[1].entry_id))
    errors = _grouped((e for r in parts for e in r.errors), lambda error: error.identity)
    suites = _grouped((s for r in parts for s in r.suites), lambda suite: suite.name)
    cuts = _grouped((c for r in parts for c in r.cuts), lambda cut: cut.kind)
    clauses = _grouped((c for r in parts for c in r.clauses), lambda clause: clause.id)
    whole = _summed(
        parts,
        "scenarios",
        shard=None,
        interrupted=any(part.interrupted for part in parts),
        digest=digest_sum(*(part.digest for part in parts)),
        suites=tuple(map(_suite, suites)),
        cuts=tuple(sorted((_summed(c, "planned", "fired") for c in cuts), key=lambda c: c.kind)),
        clauses=tuple(map(_clause, clauses)),
        findings=tuple(findings),
        baseline=_baseline([r.baseline for r in parts if r.baseline]),
        errors=tuple(_summed(same, "occurrences") for same in errors),
    )
    excused = (bug for r in parts if r.baseline for bug in r.baseline.bugs)
    whole = grouped(whole, (*excused, *(bug for r in parts for bug in r.bugs)))
    # What one shard could not play, another may have.
    return with_untested(whole) if any(part.untested for part in parts) else whole


def _check_complete(parts: Sequence[RunReport]) -> None:
    engine = parts[0].target.title
    settings: dict[str, Callable[[RunReport], object]] = {
        "--seed": lambda r: r.seed,
        "number of shards": lambda r: _shard(r).count,
        "--suite": lambda r: [suite.name for suite in r.suites],
        "--examples or --time-budget": lambda r: (_shard(r).examples, _shard(r).timed),
        "--baseline": lambda r: r.baseline and (_shard(r).entries, r.baseline.stale),
    }
    for name, read in settings.items():
        if any(read(part) != read(parts[0]) for part in parts):
            raise UsageError(
                f"the shards of {engine} differ in their {name}. Run each with the same options."
            )
    total, given = _shard(parts[0]).count, Counter(_shard(part).index for part in parts)
    for index in range(1, total + 1):
        if given[index] != 1:
            problem = "is missing" if not given[index] else "is given twice"
            raise UsageError(f"shard {index}/{total} of {engine} {problem}. Give each shard once.")


def _baseline(parts: Sequence[BaselineResult]) -> BaselineResult | None:
    """Every shard plays all the entries, but each may meet other symptoms of their bugs."""
    known = _grouped((it for p in parts for it in p.known), lambda it: (plain_id(it.id), it.bug))
    return changed(parts[0], known=tuple(same[0] for same in known)) if parts else None


def _shard(report: RunReport) -> ShardResult:
    assert report.shard is not None
    return report.shard


def _grouped(items: Iterable[T], key: Callable[[T], object]) -> list[list[T]]:
    groups: dict[object, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _finding(ranked: Sequence[tuple[tuple[object, ...] | None, RunFinding]]) -> RunFinding:
    """The one that a single run would have shrunk: the smallest as it was found."""
    by_size = sorted(ranked, key=lambda pair: (pair[0] is None, pair[0] or ()))
    return _summed([finding for _, finding in by_size], "occurrences")


def _clause(parts: Sequence[ClauseResult]) -> ClauseResult:
    return _summed(sorted(parts, key=lambda it: _WORST_FIRST.index(it.verdict)), "exercised")


def _suite(parts: Sequence[SuiteResult]) -> SuiteResult:
    same = _grouped((pair for part in parts for pair in part.pairs), lambda pair: pair.features)
    pairs = tuple(_summed(each, "scenarios") for each in same)
    named = any(part.named for part in parts)
    return _summed(parts, "scenarios", "unsupported", pairs=pairs, named=named)


def _summed(parts: Sequence[R], *counts: str, **changes: object) -> R:
    """The first part, with the counts of all."""
    sums = {name: sum(getattr(part, name) for part in parts) for name in counts}
    return changed(parts[0], **sums, **changes)
