"""Tells a reducer that raises on ordinary input from one that was given input it never gets.

Texts, keys and the content of `Any` are made up, so an error that they can explain is no finding.
"""

import dis
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from types import TracebackType
from typing import Any, NamedTuple

from ..calls.caller import Prevented, Raised
from ..calls.statements import Cause, Statement, statement_at
from ..calls.values import Form, Snapshot, form_of, restore, shown
from ..inputs.code_facts import CodeFacts
from ..inputs.expressions import Case, Group, Leaf
from .laws import Laws, Violation

_CONTRASTS = 12
_OF_EMPTINESS = re.compile(
    r"(Index|Key|ZeroDivision|UnboundLocal|Statistics)Error|StopIteration|ValueError.*empty"
)
_OF_ABSENCE = re.compile(r"KeyError|ValueError.* not in ")
_OF_THE_CODE = re.compile(r"NameError|RuntimeError.* during iteration|TypeError.* multiple values")
_OF_THE_STATE_S_TYPE = re.compile(r"TypeError: .*(unsupported operand|unhashable)")
_OF_MADE_UP_TEXT = re.compile(r"NoneType|offset-naive|unexpected keyword|missing \d+ required")


class Crash(NamedTuple):
    case: Case
    """Its last update raises."""
    state: Snapshot
    raised: Raised
    statement: Statement | None

    @property
    def update(self) -> Snapshot:
        return self.case.updates[-1].saved

    @property
    def site(self) -> tuple[object, ...]:
        return self.statement, type(self.raised.error), "NoneType" in str(self.raised)


Check = Callable[[Case], Violation | None]


@dataclass
class Crashes:
    laws: Laws
    facts: CodeFacts
    cases: Sequence[Case]

    def __post_init__(self) -> None:
        self._sites: dict[object, list[Crash]] = defaultdict(list)
        self._working: list[Case] = []
        """Those that get through, with an update that has something in it."""
        for case in self.cases:
            if crash := self._crash(case):
                self._sites[crash.site].append(crash)
            elif self._gets_through(case) and not _is_empty(case.updates[-1].saved):
                self._working.append(case)
        full = (it for case in self._working if not _is_empty(it := self.laws.last(case)[0]))
        self._full_states = list(islice(full, _CONTRASTS))
        first = [self._crash(it) for it in self._first_updates()]
        self._never_starts = bool(first) and all(first)
        for crash in filter(None, (*first, *map(self._crash, self._probes()))):
            self._sites[crash.site].append(crash)

    def found(self) -> Iterator[tuple[Violation, Check]]:
        """At most one for each site, with the check that shrinks it. Findings come first."""
        reasons = {
            "raises-first": self._is_first,
            "raises-none": self._is_none,
            "raises-empty": self._is_empty,
            "raises-repeat": self._is_repeat,
            "raises-type": self._is_of_types,
            "raises": self._is_allowed,
        }
        left = dict(self._sites)
        for kind, is_reason in reasons.items():
            for site, crashes in list(left.items()):
                if crash := next(filter(is_reason, crashes), None):
                    del left[site]
                    yield _violation(crash, kind), partial(self._again, site, kind, is_reason)

    def _again(
        self, site: object, kind: str, is_reason: Callable[[Crash], bool], case: Case
    ) -> Violation | None:
        crash = self._crash(case)
        return (
            _violation(crash, kind) if crash and crash.site == site and is_reason(crash) else None
        )

    def _first_updates(self) -> Iterator[Case]:
        for case in self._working[:: max(1, len(self._working) // (3 * _CONTRASTS))]:
            if case.initial:
                yield replace(case, start=case.initial, updates=case.updates[-1:])

    def _probes(self) -> Iterator[Case]:
        """What chance seldom draws: a removal that comes twice, and nothing added to nothing."""
        for case in islice(filter(self._removes, self._working), _CONTRASTS):
            yield case.with_updates(*case.updates, case.updates[-1])
        for case in self.cases[:1]:
            if case.states_only and isinstance(it := case.initial, Group) and it.growable:
                yield replace(case, start=it, updates=(it,), guessed=False)

    def _crash(self, case: Case) -> Crash | None:
        """None also if the reducer means to refuse the update."""
        if self._gets_through(case):
            return None
        state = case.start.saved
        for count, update in enumerate(case.updates, 1):
            try:
                state = self.laws.caller.reduce(state, update.saved)
            except Raised as raised:
                if isinstance(raised, Prevented) or isinstance(raised.error, MemoryError):
                    return None
                steps = list(_steps(raised.error.__traceback__))
                own = [it for it in steps if self.laws.caller.own.runs_in(it.tb_frame)]
                last = (own or steps)[-1]
                code = last.tb_frame.f_code
                if dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS":
                    return None
                statement = statement_at(code.co_filename, last.tb_lineno) if own else None
                return Crash(case.with_updates(*case.updates[:count]), state, raised, statement)
        return None

    def _gets_through(self, case: Case) -> bool:
        with suppress(Raised):
            return self._accepts(*self.laws.last(case))
        return False

    def _accepts(self, state: Snapshot, update: Snapshot) -> bool:
        with suppress(Raised):
            return bool(self.laws.caller.reduce(state, update))
        return False

    def _removes(self, case: Case) -> bool:
        with suppress(Raised):
            state, update = self.laws.last(case)
            return len(self.laws.caller.reduce(state, update)) < len(state)
        return False

    def _is_first(self, crash: Crash) -> bool:
        """Updates that other states take all fail on the value that the key starts with."""
        case = crash.case
        if not (self._never_starts and case.initial and crash.state == case.initial.saved):
            return False
        takers = (self.laws.last(it)[0] for it in self._working[: 3 * _CONTRASTS])
        return any(self._accepts(state, crash.update) for state in takers)

    def _is_none(self, crash: Crash) -> bool:
        """A hint allows the None, and it is none that the reducer made, as a failed match is."""
        is_hinted = any(leaf.choices == (None,) for leaf in crash.case.leaves)
        if not is_hinted or "NoneType" not in str(crash.raised):
            return False
        given = ([restore(it.state), restore(it.update)] for it in self._sites[crash.site])
        return all(_has_none(form_of(both)) for both in given)

    def _is_empty(self, crash: Crash) -> bool:
        """Not so a change to an item that is missing, which fails on other states too."""
        if not _OF_EMPTINESS.match(str(crash.raised)) or not self._working:
            return False
        if isinstance(crash.raised.error, KeyError) and crash.case.guessed:
            return False
        if not all(
            _is_empty(it.state) or _has_no_items(it.update) for it in self._sites[crash.site]
        ):
            return False
        if _has_no_items(crash.update):
            return True
        states = self._full_states if _is_empty(crash.state) else []
        return bool(states) and all(self._accepts(state, crash.update) for state in states)

    def _is_repeat(self, crash: Crash) -> bool:
        *before, last = (update.saved for update in crash.case.updates)
        if before[-1:] != [last] or not _OF_ABSENCE.match(str(crash.raised)):
            return False
        return self._removes(crash.case.with_updates(*crash.case.updates[:-1]))

    def _is_of_types(self, crash: Crash) -> bool:
        """Any input of these types would do it, whatever its texts say."""
        case, error, text = crash.case, crash.raised.error, str(crash.raised)
        if _OF_THE_CODE.match(text):
            return True
        if case.guessed or not (case.hinted or self._working or _OF_THE_STATE_S_TYPE.match(text)):
            return False
        if isinstance(error, ZeroDivisionError):
            return not any(leaf.kind in (int, float) and leaf.value < 0 for leaf in case.leaves)
        is_quoted = any(leaf.kind is str and repr(leaf.value) in text for leaf in case.leaves)
        is_of_text = is_quoted or _OF_MADE_UP_TEXT.search(text) or "loads" in self.facts.names
        return isinstance(error, TypeError | AttributeError) and not is_of_text

    def _is_allowed(self, crash: Crash) -> bool:
        """Not a parser's refusal of a made-up text, nor a key that a loose dict was not given."""
        error = crash.raised.error
        if crash.case.guessed or isinstance(error, ValueError):
            return False
        return not isinstance(error, KeyError) or any(
            _is_optional_key(error.args, update) for case in self.cases for update in case.updates
        )


def _violation(crash: Crash, kind: str) -> Violation:
    state, cause = shown(restore(crash.state)), Cause("raises", crash.statement)
    return Violation(crash.case, kind, state, f"raises {crash.raised}", cause=cause)


def _steps(step: TracebackType | None) -> Iterator[TracebackType]:
    while step:
        yield step
        step = step.tb_next


def _is_empty(saved: Snapshot) -> bool:
    form = form_of(restore(saved))
    return not (form.content if isinstance(form, Form) else form)


def _has_no_items(saved: Snapshot) -> bool:
    return isinstance(value := restore(saved), list | tuple | set) and not value


def _has_none(form: Any) -> bool:
    if not isinstance(form, Form):
        return form is None
    return any(
        map(_has_none, form.content.values() if type(form.content) is dict else form.content)
    )


def _is_optional_key(names: tuple[Any, ...], expr: Group | Leaf) -> bool:
    return isinstance(expr, Group) and any(
        (not expr.growable and it.optional and getattr(it.key, "value", None) in names)
        or _is_optional_key(names, it.value)
        for it in expr.parts
    )
