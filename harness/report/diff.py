"""What changed between two reports. It reads only the keys that every report has."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pydantic import BaseModel

from ..model.clause import Verdict
from ..model.report import ADAPTER, EXIT_CLEAN, EXIT_FINDINGS, EXIT_UNTESTED
from ..reducers.report import UNSETTLED

_JUDGED: tuple[Verdict, ...] = ("pass", "fail", "differs")


class Engine(BaseModel):
    name: str
    version: str


class Judged(BaseModel):
    id: str
    verdict: Verdict


class Found(BaseModel):
    id: str
    check: str
    summary: str = ""
    replay: str | None = None
    group: str | None = None
    """A report may name only this, which is the id without what tells a group's bugs apart."""
    entry: str | None = None
    """What a baseline calls it, if not its id."""


class Excused(BaseModel):
    known: tuple[Found, ...] = ()


class Trouble(BaseModel):
    source: str = ""


class Reducer(BaseModel):
    name: str
    laws: dict[str, str]


class Outline(BaseModel):
    format: Literal[1]
    command: str
    seed: int
    target: Engine
    clauses: tuple[Judged, ...] = ()
    findings: tuple[Found, ...]
    baseline: Excused | None = None
    profile: str | None = None
    interrupted: bool = False
    reducers: tuple[Reducer, ...] = ()
    errors: tuple[Trouble, ...] = ()
    untested: str | None = None
    shard: object = None

    @cached_property
    def found(self) -> dict[str, Found]:
        """A baseline decides what fails a run, and not what an engine does."""
        known = self.baseline.known if self.baseline else ()
        return {finding.entry or finding.id: finding for finding in (*self.findings, *known)}

    @cached_property
    def tested(self) -> dict[str, Verdict]:
        """With every check that has a finding, since a few have no row among the clauses."""
        judged = {clause.id: clause.verdict for clause in self.clauses if clause.verdict in _JUDGED}
        judged.update((finding.check, "fail") for finding in self.found.values())
        return judged

    def would_show(self, finding: Found) -> bool:
        """A law that holds for some reducers may be untested for the one that broke it."""
        for reducer in self.reducers:
            if (finding.group or finding.id) == f"{finding.check}/{reducer.name}":
                own = reducer.laws.get(finding.check)
                return not UNSETTLED.issuperset([own] if own else reducer.laws.values())
        return finding.check in self.tested

    @property
    def is_partial(self) -> bool:
        return self.interrupted or bool(self.errors) or bool(self.untested)


@dataclass(frozen=True, slots=True)
class Diff:
    old: Outline
    new: Outline
    broken: tuple[Found, ...]
    fixed: tuple[Found, ...]
    remaining: tuple[Found, ...]
    uncovered: tuple[Found, ...]
    """New findings under clauses that the old run did not test, so they may have been there."""
    untested: tuple[str, ...]
    """The clauses that only the old run tested, and findings that the new one could not see."""
    changed: tuple[tuple[str, Verdict, Verdict], ...]
    """The clauses that went from `pass` to `differs`, or back."""
    compared: int

    @property
    def exit_code(self) -> int:
        if any(error.source == ADAPTER for error in self.new.errors):
            return EXIT_UNTESTED  # As for the run itself: its findings rest on that adapter's word.
        if self.broken:
            return EXIT_FINDINGS
        return EXIT_CLEAN if self.compared and not self.new.is_partial else EXIT_UNTESTED


def _only_in(one: Outline, other: Outline) -> list[Found]:
    groups = {finding.group for finding in other.found.values()}
    return [
        finding
        for name, finding in one.found.items()
        if name not in other.found and name not in groups and finding.group not in other.found
    ]


def compare(old: Outline, new: Outline) -> Diff:
    before, after = old.tested, new.tested
    new_found = new.found
    appeared, gone = _only_in(new, old), _only_in(old, new)

    with_finding = {finding.check for finding in new_found.values()}
    appeared += (
        Found(id=name, check=name, summary="It fails, and the report holds no finding for it.")
        for name, verdict in after.items()
        if verdict == "fail" != before.get(name) and name not in with_finding
    )
    fixed = tuple(filter(new.would_show, gone))
    settled = {finding.check for finding in fixed}
    unseen = (f.id for f in gone if f.check in after and not new.would_show(f))

    def is_news(finding: Found) -> bool:
        # The other commands test the user's code, which may have had nothing to judge before.
        return finding.check in before or old.command != "run"

    return Diff(
        old,
        new,
        broken=tuple(filter(is_news, appeared)),
        fixed=fixed,
        remaining=tuple(finding for finding in new_found.values() if finding not in appeared),
        uncovered=tuple(finding for finding in appeared if not is_news(finding)),
        untested=(*(name for name in before if name not in after and name not in settled), *unseen),
        changed=tuple(
            (name, verdict, after[name])
            for name, verdict in before.items()
            if {verdict, after.get(name)} == {"pass", "differs"}
        ),
        compared=len(before.keys() & after.keys()),
    )
