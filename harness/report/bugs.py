"""An engine's known bugs in a report: the text of each, and how they are counted."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from ..model.baseline import BaselineResult, Known
from ..model.bug import BugReport, Harm
from .blocks import FindingText, Row
from .words import joined, plural, some_of

_NODES_NAMED = 12
# No user name before the host, and nothing that could end a link in Markdown.
_LINK = re.compile(r"https://[a-z\d.-]+(/[\w./#?=%~+-]*)?", re.ASCII)


@dataclass(frozen=True, slots=True, eq=False)
class BugText:
    bug: BugReport
    findings: Sequence[FindingText] = ()
    """With none, it does not fail the run."""

    @property
    def rows(self) -> list[Row]:
        """But for the links, which each format draws in its own way."""
        bug = self.bug
        nodes = ("node" if len(bug.nodes) == 1 else "nodes", some_of(bug.nodes, _NODES_NAMED))
        return [nodes, ("trigger", bug.trigger), ("workaround", bug.workaround)]

    @property
    def details(self) -> list[Row]:
        """More, for the page, which has the room."""
        return [("cause", self.bug.cause), ("seen on", joined(self.bug.versions))]


def by_bug(
    bugs: Sequence[BugReport], findings: Sequence[FindingText]
) -> tuple[list[FindingText], list[BugText]]:
    """The findings that belong to none of the bugs, and the bugs that have findings."""
    texts = (BugText(bug, [it for it in findings if it.bug == bug.id]) for bug in bugs)
    ids = {bug.id for bug in bugs}
    return [it for it in findings if it.bug not in ids], [it for it in texts if it.findings]


def harm_rank(bug: BugReport) -> int:
    """A report that a script wrote may name another harm, which comes last."""
    return (*get_args(Harm), bug.harm).index(bug.harm)


def is_link(url: str) -> bool:
    """A report file may come from anyone. What is no plain https address stays text."""
    return bool(_LINK.fullmatch(url))


def counted(bugs: int, findings: int, noun: str = "bug") -> str:
    return f"{plural(bugs, noun)} ({plural(findings, 'finding')})" if bugs else ""


def known_without_bug(baseline: BaselineResult) -> list[Known]:
    ids = {bug.id for bug in baseline.bugs}
    return [known for known in baseline.known if known.bug not in ids]


def known_count(baseline: BaselineResult) -> str:
    others = len(known_without_bug(baseline))
    if not baseline.bugs:
        return f"{others:,} known"
    bugs = counted(len(baseline.bugs), len(baseline.known) - others, "known bug")
    return joined((bugs, others and plural(others, "other known finding")))


def reason_for(bug: BugReport, baseline: BaselineResult) -> str:
    """What the team wrote in its entry. That starts as the bug's title, which is told anyway."""
    reasons = (it.reason for it in baseline.known if it.bug == bug.id and it.reason != bug.title)
    return joined(dict.fromkeys(reasons), "; ")
