"""What a deployed thread lacks or repeats, beside the whole runs of the old graph and the new.

The new graph may well do other things than the old. So harm is what neither of them does.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..judge.changes import Change, canonical, changes
from ..judge.views import Effect, View
from ..log import Attempt, Log
from .record import Deployment, Outline, Side


def record_of(log: Log) -> Deployment:
    assert log.deployment
    return log.deployment


def done_in(log: Log) -> Counter[str]:
    return Counter(it.node for it in log.attempts_that("returned"))


def keys_written(log: Log, nodes: Iterable[str]) -> set[str]:
    wanted, written = set(nodes), record_of(log).written
    return {key for it in log.attempts if it.node in wanted for key in written.get(it.seq, ())}


def effects_under(view: View, node: str) -> list[Effect]:
    return [it for it in view.effects if f"{node_of(it)}/".startswith(f"{node}/")]


def node_of(effect: Effect) -> str:
    return effect.exchange.attempt.node if effect.exchange else ""


def questions_of(log: Log) -> dict[tuple[str, str], list[str]]:
    """By node and task, in order."""
    asked, questions = record_of(log).asked, dict[tuple[str, str], list[str]]()
    for it in (it for it in log.attempts if it.seq in asked):
        own = questions.setdefault((it.node, it.task), [])
        own += [asked[it.seq]] * (asked[it.seq] not in own)
    return questions


@dataclass(frozen=True, eq=False)
class Comparison:
    trial: View
    old: View
    new: View
    outlines: Mapping[Side, Outline]
    excused: frozenset[object] = frozenset()
    """The `signs` that the same stop gives with no change of graph."""

    @property
    def record(self) -> Deployment:
        return record_of(self.trial.log)

    @property
    def signs(self) -> frozenset[object]:
        effects = {*(("lost", it.endpoint) for it in self.lost)}
        effects |= {("repeated", it.endpoint) for it, _ in self.repeated}
        errors = {("error", self.error.partition(":")[0])} if self.error else set()
        keys = {("key", it.path[0]) for it in self.differences}
        nodes = {("node", it) for it in self.missing}
        return frozenset({*effects, *errors, *keys, *nodes})

    def is_before(self, attempt: Attempt) -> bool:
        return attempt.process <= (self.record.stopped_in or 0)

    @cached_property
    def after(self) -> list[Attempt]:
        return [it for it in self.trial.log.attempts if not self.is_before(it)]

    @cached_property
    def error(self) -> str:
        last = self.trial.log.calls[-1]
        error = "" if self.trial.log.finished else last.detail or f"the run is {last.how}"
        return "" if ("error", error.partition(":")[0]) in self.excused else error

    @cached_property
    def missing(self) -> list[str]:
        """The steps of the new graph that nothing began, in their order."""
        begun = {*done_in(self.trial.log), *(it.node for it in self.after)}
        nodes = [it for it in done_in(self.new.log) if it not in begun]
        return [it for it in nodes if ("node", it) not in self.excused]

    @cached_property
    def lacking(self) -> list[Effect]:
        """The new graph's effects at the endpoints that the thread called less often."""
        fewer = _endpoints(self.new) - _endpoints(self.trial)
        alike = (it for it in self.new.effects if it.endpoint in fewer)
        own = [it for it in alike if ("lost", it.endpoint) not in self.excused]
        return [it for it in own if it.signature not in self.trial.signatures] or own

    @cached_property
    def lost(self) -> list[Effect]:
        """The effects that both graphs have, and that the thread lacks or sent otherwise."""
        fewer = _endpoints(self.old) - _endpoints(self.trial)
        other = (self.old.signatures & self.new.signatures) - self.trial.signatures
        found = [it for it in self.lacking if it.endpoint in fewer]
        found += [it for it in self.new.effects if it.signature in other and it not in found]
        return [it for it in found if ("lost", it.endpoint) not in self.excused]

    @cached_property
    def repeated(self) -> list[tuple[Effect, Effect]]:
        """Each with the old graph's effect that it repeats."""
        trial, old, new = self.trial, self.old, self.new
        more = _endpoints(trial) - (_endpoints(old) | _endpoints(new))
        both = old.signatures & new.signatures
        again = both & (trial.signatures - (old.signatures | new.signatures))
        earlier = [it for log in trial.log.earlier for it in View(log, trial.normalizer).effects]
        pairs = []
        for index, effect in enumerate(trial.effects):
            is_extra = effect.endpoint in more or effect.signature in again
            if is_extra and ("repeated", effect.endpoint) not in self.excused:
                firsts = [it for it in earlier + trial.effects[:index] if self._repeats(effect, it)]
                firsts.sort(key=lambda it: it.signature == effect.signature)
                pairs += [(effect, first) for first in firsts[-1:]]
        return pairs

    def _repeats(self, effect: Effect, first: Effect) -> bool:
        if not (effect.exchange and first.exchange):  # A ledger does not say who wrote.
            return effect.signature == first.signature
        one, other = first.exchange, effect.exchange
        # What a model asks for anew is the model's decision.
        is_same_call = one.tool.id == other.tool.id or not (one.tool.id and other.tool.id)
        is_across = self.is_before(one.attempt) and not self.is_before(other.attempt)
        return first.endpoint == effect.endpoint and is_across and is_same_call

    @cached_property
    def unasked(self) -> list[str]:
        """The nodes of the new graph whose questions nobody was asked."""
        own, due = (_askers(it.log) for it in (self.trial, self.new))
        return list(due - own) if due.total() > own.total() else []

    @cached_property
    def renamed(self) -> dict[str, str]:
        """The old name of each key that holds the same under a new one."""
        old, new = _fields(self.old), _fields(self.new)
        olds, news = (self.outlines[side].reducers for side in ("old", "new"))
        gone = {canonical(it): key for key, it in old.items() if key not in news and it}
        added = ((key, canonical(it)) for key, it in new.items() if key not in olds)
        return {key: gone[value] for key, value in added if value in gone}

    @cached_property
    def differences(self) -> list[Change]:
        """From the new graph's final state."""
        found = changes(self.new.state, self.trial.state) if self.trial.log.finished else ()
        real = (it for it in found if not self.new.mask.covers(it.path))
        return [it for it in real if ("key", it.path[0]) not in self.excused]

    @cached_property
    def divergences(self) -> list[Change]:
        """Those in the keys on which both graphs agree."""
        apart = changes(self.old.state, self.new.state)
        changed = {it.path[0] for it in apart if not self.new.mask.covers(it.path)}
        return [it for it in self.differences if it.path[0] not in changed - self.renamed.keys()]


def _endpoints(view: View) -> Counter[str]:
    return Counter(it.endpoint for it in view.effects)


def _askers(log: Log) -> Counter[str]:
    return Counter(node for (node, _), own in questions_of(log).items() for _ in own)


def _fields(view: View) -> dict[str, Any]:
    return view.state if isinstance(view.state, dict) else {}
