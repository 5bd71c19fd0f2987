"""Where stepstorm decides for the outside world: a model's answer, an approval, a made-up input."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

Choose = Callable[[str, Sequence[str]], int]
"""Given a choice's name and its options, the usual one first, it gives the index to take.

Both become part of trial ids and replay files, as in `with Route.next=billing`. So they are short
and readable, the same in every run and process, and hold no secret.
"""


@dataclass(slots=True)
class Choices:
    """Those of one trial. One name has one option throughout, so a retry gets the same answer."""

    taken: Mapping[str, str] = field(default_factory=dict)
    """Where the trial departs from the first option."""
    offered: dict[str, list[str]] = field(default_factory=dict)
    """All that came up, in order. The sweep tries the other options to find new paths."""

    def choose(self, name: str, options: Sequence[str]) -> int:
        known = self.offered.setdefault(name, [])
        known += [option for option in dict.fromkeys(options) if option not in known]
        taken = self.taken.get(name)
        return options.index(taken) if taken in options else 0
