"""Play a scenario, spoil its history, and hear one clause's verdict."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from stepstorm.harness.model.clause import Violation
from stepstorm.harness.model.scenario import Scenario, twin_of
from stepstorm.harness.model.trace import trace_of
from stepstorm.harness.targets.builtin import TARGETS
from stepstorm.properties.profiles import PROFILES
from stepstorm.properties.registry import CLAUSES

CLAUSE = {clause.id: clause for clause in CLAUSES}


@cache
def target(name):
    return TARGETS[name].load()


def play(scenario, on="reference"):
    return target(on).run(scenario)


def traced(scenario, history=None, on="reference"):
    twin = twin_of(scenario)
    return trace_of(scenario, history or play(scenario, on), twin and traced(twin, on=on))


def checks(clause_id, trace, profile="spec"):
    return list(CLAUSE[clause_id].judge(trace, PROFILES[profile]))


def kinds(found):
    return {check.kind for check in found if isinstance(check, Violation)}


@dataclass(frozen=True)
class Rejection:
    """The reference engine's history of `scenario` passes the clause; spoiled, it breaks it.

    The spoiled history is that of `played` (by default `scenario` itself), put through `edits`.
    """

    clause: str
    kind: str
    scenario: Scenario
    edits: tuple[Callable, ...] = ()
    played: Scenario | None = None

    def spoiled(self):
        events = list(play(self.played or self.scenario))
        for edit in self.edits:
            events = edit(events)
        return tuple(replace(event, seq=seq) for seq, event in enumerate(events))


def find(events, event_type, nth=0, **where):
    """The index of the nth matching event. `label` also matches the later events of a function."""
    labels = {event.id: event.label for event in events if hasattr(event, "label")}

    def read(event, name):
        return labels.get(event.id) if name == "label" else getattr(event, name)

    matches = [
        index
        for index, event in enumerate(events)
        if isinstance(event, event_type) and all(read(event, k) == v for k, v in where.items())
    ]
    return matches[nth]


def change(event_type, changes, nth=0, **where):
    """An edit that replaces fields of one event. A callable maps the old value to the new."""

    def edit(events):
        index = find(events, event_type, nth, **where)
        old = events[index]
        new = {k: v(getattr(old, k)) if callable(v) else v for k, v in changes.items()}
        return [*events[:index], replace(old, **new), *events[index + 1 :]]

    return edit


def drop(event_type, nth=0, **where):
    """An edit that removes one event; with a Began go the other events of its invocation."""

    def edit(events):
        victim = events[find(events, event_type, nth, **where)]
        number = victim.id if hasattr(victim, "label") else object()
        return [e for e in events if e is not victim and getattr(e, "id", None) != number]

    return edit
