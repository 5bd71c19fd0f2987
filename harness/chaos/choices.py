"""Where stepstorm decides for the outside world: a model's answer, an approval, a made-up input."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Any, NamedTuple

Choose = Callable[[str, Sequence[str]], int]
"""Given a choice's name and its options, the usual one first, it gives the index to take.

Both become part of trial ids and replay files, as in `with Route.next=billing`. So they are short
and readable, the same in every run and process, and hold no secret.
"""
Taken = tuple[tuple[str, str], ...]
"""Names, each with an option."""


class Step(NamedTuple):
    """Where the request that is being answered comes from."""

    node: str = ""
    superstep: Hashable = ()
    is_heard: bool = True
    """If a fault drops the answer, the node has not had its turn."""


class ToolUse(NamedTuple):
    name: str
    arguments: Any


def argument_of(name: str) -> str:
    """Names the choice whose option is the value of each tool's argument of that name."""
    return f"argument {name}"


def arguments_of(values: Mapping[str, str]) -> tuple[str, str]:
    """One choice for several, since a tool may do nothing new until it has them all."""
    return argument_of("&".join(values)), "&".join(values.values())


def argument_in(taken: Mapping[str, str], name: str) -> str | None:
    for choice, option in taken.items():
        names = choice.removeprefix(argument_of("")).split("&")
        if choice.startswith(argument_of("")) and name in names:
            return dict(zip(names, option.split("&"), strict=False)).get(name)
    return None


def leaving_out(tool: str) -> tuple[str, str]:
    """Nobody offers this choice, so no path departs from it."""
    return f"call {tool}", "never"


@dataclass(slots=True)
class Choices:
    """Those of one trial. A retry or a resume gets the same option as the first attempt."""

    taken: Mapping[str, str] = field(default_factory=dict)
    """Where the trial departs from the first option."""
    offered: dict[str, list[str]] = field(default_factory=dict)
    """All that came up, in order. The sweep tries the other options to find new paths."""
    step: Step = field(default_factory=Step)
    turns: dict[tuple[str, str, tuple[str, ...]], list[Hashable]] = field(default_factory=dict)
    """The supersteps in which a node has had an answer to one question."""
    rounds: list[list[ToolUse]] = field(default_factory=list)
    """The calls in each reply of the built-in model."""

    def choose(self, name: str, options: Sequence[str]) -> int:
        known = self.offered.setdefault(name, [])
        known += [option for option in dict.fromkeys(options) if option not in known]
        taken = self.taken.get(name)
        return options.index(taken) if taken in options else 0

    def choose_in_turn(self, name: str, options: Sequence[str]) -> int:
        """A node that comes back in a later superstep gets the next option, so its loop ends."""
        node, superstep, is_heard = self.step
        turns = self.turns.setdefault((name, node, tuple(options)), [])
        turn = turns.index(superstep) if superstep in turns else len(turns)
        if is_heard and turn == len(turns):
            turns.append(superstep)
        return (self.choose(name, options) + turn) % len(options)


def departures(choices: Choices) -> Iterator[tuple[str, str]]:
    """Every choice's second option comes before any third, and a model's choices come last."""
    of_models = {name for name, _, _ in choices.turns}
    names = sorted(choices.offered, key=of_models.__contains__)
    rows = []
    for name in names:
        options = choices.offered[name]
        rows.append([(name, it) for it in options if it != choices.taken.get(name, options[0])])
    return filter(None, chain.from_iterable(zip_longest(*rows)))
