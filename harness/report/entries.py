"""What a run made of each entry of a baseline."""

from dataclasses import dataclass, field

from ..model.baseline import BaselineResult, Entry, Known, Stale, Withdrawn


@dataclass(slots=True)
class Entries:
    known: list[Known] = field(default_factory=list)
    stale: list[Stale] = field(default_factory=list)
    withdrawn: list[Withdrawn] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)

    def add(self, entry: Entry, shows: bool | None, check: str, summary: str) -> None:
        """`shows` is None if there is no telling. The summary is of a finding that shows."""
        if shows:
            self.known.append(Known(id=entry.id, check=check, summary=summary, reason=entry.reason))
        elif shows is None:
            self.unchecked.append(entry.id)
        else:
            self.stale.append(Stale(id=entry.id, reason=entry.reason))

    def result(self, file: str) -> BaselineResult:
        return BaselineResult(
            file=file,
            known=tuple(self.known),
            stale=tuple(self.stale),
            withdrawn=tuple(self.withdrawn),
            unchecked=tuple(self.unchecked),
        )
