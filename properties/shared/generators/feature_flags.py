"""Which features one scenario may use. Each scenario switches most of them off, so that the
rest meet often instead of crowding each other out."""

from dataclasses import dataclass
from typing import Literal

from .choices import Choices

Feature = Literal[
    "router",
    "goto",
    "send",
    "join",
    "loop",
    "silent",
    "keys",
    "failure",
    "retry",
    "timeout",
    "handler",
    "defaults",
    "interrupt",
    "breakpoint",
    "subgraph",
    "to-parent",
    "task",
    "tool",
    "drain",
    "cache",
    "schemas",
    "entrypoint",
    "faults",
    "turns",
    "repeat",
    "slow-store",
    "stream",
    "concurrency",
    "sync",
    "nested",
]

# How often each is on, in percent.
_RATES: dict[Feature, int] = {
    "router": 35,
    "goto": 30,
    "send": 30,
    "join": 20,
    "loop": 20,
    "silent": 20,
    "keys": 10,
    "failure": 55,
    "retry": 40,
    "timeout": 20,
    "handler": 35,
    "defaults": 15,
    "interrupt": 55,
    "breakpoint": 12,
    "subgraph": 35,
    "to-parent": 25,
    "task": 35,
    "tool": 5,
    "drain": 15,
    "cache": 6,
    "schemas": 10,
    "entrypoint": 8,
    "faults": 30,
    "turns": 15,
    "repeat": 20,
    "slow-store": 30,
    "stream": 25,
    "concurrency": 12,
    "sync": 12,
    "nested": 12,
}


@dataclass(frozen=True, slots=True)
class FeatureFlags:
    draw: Choices
    features: frozenset[Feature]

    def __contains__(self, feature: Feature) -> bool:
        return feature in self.features

    def uses(self, feature: Feature, percent: int) -> bool:
        return feature in self.features and self.draw.chance(percent)

    def without(self, *features: Feature) -> "FeatureFlags":
        return FeatureFlags(self.draw, self.features - set(features))


def draw_flags(
    draw: Choices, always: tuple[Feature, ...] = (), never: tuple[Feature, ...] = ()
) -> FeatureFlags:
    open_to_chance = {f: rate for f, rate in _RATES.items() if f not in (*always, *never)}
    features = {*always, *(f for f, rate in open_to_chance.items() if draw.chance(rate))}
    if "sync" in features:
        features.discard("timeout")
    if features & {"retry", "handler"}:
        features.add("failure")
    if features & {"nested", "entrypoint"}:
        features.discard("turns")
    if "entrypoint" in features:
        features.add("task")
        features -= {"nested", "to-parent", "sync"}
    return FeatureFlags(draw, frozenset(features))
