"""What is known of one reducer so far. A fork sends on each change, in case it is cut off."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from .isolation import publish
from .report import Evidence, Law, Status
from .statements import Cause, Statement

_NAMELESS = ("calls",)
"""A memory shows only now and then, so the statements that share it are counted and not named."""


@dataclass
class Progress:
    statuses: dict[Law, Status] = field(default_factory=dict)
    exercised: dict[Law, int] = field(default_factory=dict)
    found: dict[tuple[str, Cause | None], Evidence] = field(default_factory=dict)
    """By check and cause. Those of one check are in the order in which they were met."""
    notes: list[str] = field(default_factory=list)
    cases: int = 0
    serializer: str | None = None
    endless: set[Statement | None] = field(default_factory=set)
    is_hindered: bool = False
    """Whether some calls were refused or cut off, so that no law can be said to hold."""
    is_incomplete: bool = False
    """Whether something went untested that no finding accounts for."""
    needs_no_helpers: bool = False
    """Whether only other hash seeds went untried, on a reducer that has no use for a hash."""

    def has(self, check: str, cause: Cause) -> bool:
        """A cause without a statement may be any of its kind."""
        known = [it for name, it in self.found if name == check and it and it.kind == cause.kind]
        return cause in known or bool(known and not cause.statement)

    def add(self, evidence: Evidence, cause: Cause | None = None) -> None:
        key, vague = (evidence.check, cause), (evidence.check, cause and Cause(cause.kind))
        # It may only now be known which statement an earlier finding was about.
        self.found = {key if it == vague else it: found for it, found in self.found.items()}
        first = self.found.get(key, evidence)
        self.found[key] = first.model_copy(update={"source": evidence.source})
        publish(self)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def evidence(self) -> list[Evidence]:
        """With ids that do not depend on the order of the search, or on the numbers of lines."""
        causes: dict[str, list[Cause]] = defaultdict(list)
        for check, cause in self.found:
            causes[check] += [cause] if cause else []
        names = {}
        for check, own in causes.items():
            alike: Counter[tuple[str, str]] = Counter()
            for cause in sorted(own, key=lambda it: ((it.statement or ())[:2], it.kind)):
                named = cause.statement and cause.kind not in _NAMELESS
                words = (cause.kind, cause.statement.text if cause.statement and named else "")
                digest = hashlib.blake2b(ascii((*words, alike[words])).encode(), digest_size=3)
                names[check, cause] = digest.hexdigest(), not alike
                alike[words] += 1
        evidence = []
        for (check, cause), it in self.found.items():
            if cause:
                mark, is_first = names[check, cause]
                entry = f"{it.id}/{mark}"
                ids = {"id": it.id if is_first else entry, "group": it.id, "entry": entry}
                it = it.model_copy(update=ids)
            evidence.append(it)
        return evidence
