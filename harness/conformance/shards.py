"""Put the reports of a run's shards together, into the report of the whole run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from ..errors import UsageError
from ..model.clause import Verdict
from ..model.report import (
    ClauseResult,
    CutCount,
    FeaturePair,
    Finding,
    HarnessError,
    Report,
    ShardResult,
    SuiteResult,
)
from .digest import digest_sum
from .unplayed import with_untested

T = TypeVar("T")

_WORST_FIRST: tuple[Verdict, ...] = (
    "fail",
    "inconclusive",
    "differs",
    "pass",
    "unsupported",
    "not-exercised",
)


def whole_runs(shards: Iterable[Report]) -> list[Report]:
    """One report for each engine among the shards."""
    by_engine = _grouped(shards, lambda r: (r.target, r.target_option, r.profile, r.process))
    return [_merged(sorted(parts, key=lambda r: _shard(r).index)) for parts in by_engine]


def _merged(parts: Sequence[Report]) -> Report:
    _check_complete(parts)
    ranked = [(_shard(r).ranks.get(f.id), f) for r in parts for f in r.findings]
    findings = map(_finding, _grouped(ranked, lambda pair: pair[1].id))
    errors = _grouped((e for r in parts for e in r.errors), _error_identity)
    suites = _grouped((s for r in parts for s in r.suites), lambda suite: suite.name)
    cuts = _grouped((c for r in parts for c in r.cuts), lambda cut: cut.kind)
    clauses = _grouped((c for r in parts for c in r.clauses), lambda clause: clause.id)
    whole = parts[0].model_copy(
        update={
            "shard": None,
            "scenarios": sum(part.scenarios for part in parts),
            "interrupted": any(part.interrupted for part in parts),
            "digest": digest_sum(*(part.digest for part in parts)),
            "suites": tuple(map(_suite, suites)),
            "cuts": tuple(sorted(map(_cut, cuts), key=lambda cut: cut.kind)),
            "clauses": tuple(map(_clause, clauses)),
            "findings": tuple(sorted(findings, key=lambda f: (f.check, f.kind))),
            "errors": tuple(map(_error, errors)),
        }
    )
    # What one shard could not play, another may have.
    return with_untested(whole) if any(part.untested for part in parts) else whole


def _check_complete(parts: Sequence[Report]) -> None:
    engine = parts[0].target.title
    settings: dict[str, Callable[[Report], object]] = {
        "--seed": lambda r: r.seed,
        "number of shards": lambda r: _shard(r).count,
        "--suite": lambda r: [suite.name for suite in r.suites],
        "--examples or --time-budget": lambda r: (_shard(r).examples, _shard(r).timed),
        "--baseline": lambda r: r.baseline and r.baseline.model_copy(update={"file": ""}),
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


def _shard(report: Report) -> ShardResult:
    assert report.shard is not None
    return report.shard


def _grouped(items: Iterable[T], key: Callable[[T], object]) -> list[list[T]]:
    groups: dict[object, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _finding(ranked: Sequence[tuple[tuple[object, ...] | None, Finding]]) -> Finding:
    """The one that a single run would have shrunk: the smallest as it was found."""
    _, best = min(ranked, key=lambda pair: (pair[0] is None, pair[0] or ()))
    return best.model_copy(update={"occurrences": sum(f.occurrences for _, f in ranked)})


def _clause(parts: Sequence[ClauseResult]) -> ClauseResult:
    worst = min(parts, key=lambda part: _WORST_FIRST.index(part.verdict))
    return worst.model_copy(update={"exercised": sum(part.exercised for part in parts)})


def _suite(parts: Sequence[SuiteResult]) -> SuiteResult:
    pairs = _grouped((pair for part in parts for pair in part.pairs), lambda pair: pair.features)
    return SuiteResult(
        name=parts[0].name,
        scenarios=sum(part.scenarios for part in parts),
        unsupported=sum(part.unsupported for part in parts),
        named=any(part.named for part in parts),
        pairs=tuple(
            FeaturePair(features=same[0].features, scenarios=sum(p.scenarios for p in same))
            for same in pairs
        ),
    )


def _cut(parts: Sequence[CutCount]) -> CutCount:
    planned, fired = sum(part.planned for part in parts), sum(part.fired for part in parts)
    return CutCount(kind=parts[0].kind, planned=planned, fired=fired)


def _error_identity(error: HarnessError) -> object:
    return error.source, error.error.partition(":")[0], error.frames[-1:]


def _error(parts: Sequence[HarnessError]) -> HarnessError:
    return parts[0].model_copy(update={"occurrences": sum(part.occurrences for part in parts)})
