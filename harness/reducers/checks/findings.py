"""Turns what was seen into findings, each with an id, a place in the source and a script."""

import inspect
import linecache
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

from ...redaction import SECRETS
from ...report.words import clipped
from ...usercode.hints import code_of
from ...usercode.places import is_library, shortest
from ..calls.caller import Attempt, Caller
from ..calls.clock import CLOCKS
from ..calls.fork import finish, publish
from ..calls.loops import MAX_GROWTH
from ..calls.statements import Cause, Statement
from ..calls.tracing import MAX_SHOWN
from ..calls.values import restore
from ..inputs.feedback import Accepted
from ..reducer import Reducer, Serializer
from ..report import Evidence, Law, Observation, Place, Status
from .explanations import BY_KIND, EFFECTS, HANGS, Explanation
from .laws import Violation
from .scripts import call_script, script_of

_NAMELESS = ("calls",)
"""A memory shows only now and then, so the statements that share it are counted and not named."""


@dataclass
class Results:
    """What is known of one reducer so far. A fork sends on each change, in case it is cut off."""

    statuses: dict[Law, Status] = field(default_factory=dict)
    unreached: Status = "not-tested"
    """The status of the laws that the search did not get to."""
    exercised: dict[Law, int] = field(default_factory=dict)
    found: dict[tuple[str, Cause | None], Evidence] = field(default_factory=dict)
    """By check and cause. Those of one check are in the order in which they were met."""
    notes: list[str] = field(default_factory=list)
    cases: int = 0
    serializer: str | None = None
    endless: set[Statement | None] = field(default_factory=set)
    accepted: Accepted = ()
    is_hindered: bool = False
    """Whether some calls were refused or cut off, so that no law can be said to hold."""
    is_incomplete: bool = False
    """Whether something went untested that no finding accounts for."""
    needs_no_helpers: bool = False
    """Whether only other hash seeds went untried, on a reducer that has no use for a hash."""
    accumulates: bool = False
    """Whether most updates count again when repeated, as in any log or sum."""
    raises_on_ordinary_input: bool = False

    def has(self, check: str, cause: Cause | None) -> bool:
        """A cause without a statement may be any of its kind."""
        assert cause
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

    def give_up(self, note: str, unreached: Status = "not-tested") -> None:
        self.note(note)
        self.is_incomplete, self.unreached = True, unreached

    def evidence(self) -> list[Evidence]:
        """With ids that do not depend on the order of the search, or on the numbers of lines."""
        alike: Counter[tuple[str, str, str]] = Counter()
        named = dict(self.found)
        keys = [(check, cause) for check, cause in self.found if cause]
        for check, cause in sorted(keys, key=lambda it: ((it[1].statement or ())[:2], it[1].kind)):
            text = cause.statement.text if cause.statement and cause.kind not in _NAMELESS else ""
            words = ascii((cause.kind, text, alike[check, cause.kind, text]))
            group = named[check, cause].id
            entry = f"{group}/{blake2b(words.encode(), digest_size=3).hexdigest()}"
            is_first = all(it[0] != check for it in alike)
            ids = {"id": group if is_first else entry, "group": group, "entry": entry}
            named[check, cause] = named[check, cause].model_copy(update=ids)
            alike[check, cause.kind, text] += 1
        return list(named.values())


def evidence_of(reducer: Reducer, law: str, found: Violation, serializer: Serializer) -> Evidence:
    words = BY_KIND[found.kind]
    settings = [CLOCKS[n] if found.kind == "clock" else n for n in found.settings]
    values = [
        clipped(SECRETS.text(it, words_too=True), MAX_SHOWN) for it in (found.one, found.other)
    ]
    shown = zip(words.labels, values, strict=True)
    observed = [Observation(label=it.format(*settings), value=value) for it, value in shown if it]
    script = script_of(reducer, law, found, serializer)
    statement = found.cause.statement if found.cause else None
    return evidence(reducer, law, words, statement, counterexample=script, observed=observed)


def evidence(
    reducer: Reducer, check: Any, words: Explanation, at: Statement | None = None, **more: Any
) -> Evidence:
    return Evidence(
        id=f"{check}/{reducer.name}",
        check=check,
        summary=f"{reducer.name} {words.summary}",
        reducer=reducer.name,
        source=_place(at.path, at.line) if at else definition(reducer),
        consequence=words.consequence,
        fix=words.fix,
        **more,
    )


def watch(reducer: Reducer, caller: Caller, results: Results) -> None:
    """From now on, records each call that reaches outside its process or never returns."""

    def add(check: str, words: Explanation, cause: Cause) -> None:
        results.is_hindered = True
        if not results.has(check, cause) and caller.arguments:
            state, update = map(restore, caller.arguments)
            script = call_script(reducer, state, update, guarded=check == "no-effects")
            found = evidence(reducer, check, words, cause.statement, counterexample=script)
            results.add(found, cause)

    def on_attempt(attempt: Attempt) -> None:
        what, at, results.is_hindered = attempt.refusal.attempt, attempt.statement, True
        if caller.arguments and not attempt.by_import:
            words = EFFECTS._replace(summary=f"tries to {what}")
            add("no-effects", words, Cause(attempt.refusal.kind, at))
        elif not results.is_incomplete:
            where = f" at {shortest(at.path)}:{at.line}" if at else ""
            results.give_up(
                f"Making, copying or saving its values, or an import, tried to {what}{where}, "
                "which was refused. Import what it needs at the top of its module, and pass "
                "plain states and updates to stepstorm.check_reducers."
            )
            publish(results)

    def on_out_of_memory(loop: Statement | None) -> None:
        summary = f"did not return within {MAX_GROWTH >> 20} MiB of memory"
        results.note(f"It {summary}.")
        add("terminates", HANGS._replace(summary=summary), Cause("loop", loop))
        finish(results)

    caller.on_attempt, steps = on_attempt, caller.steps
    steps.endless, steps.on_out_of_memory = results.endless, on_out_of_memory
    steps.on_endless = lambda loop: add("terminates", HANGS, Cause("loop", loop))
    steps.start_timer()


def definition(reducer: Reducer) -> Place | None:
    """The user's function, or else the key that names a library's."""
    code = code_of(reducer.function)
    if not code or is_library(code.co_filename):
        for key in reducer.fields:
            with suppress(OSError, TypeError):
                lines, first = inspect.getsourcelines(key.schema)
                for number, text in enumerate(lines, first):
                    if re.match(rf"\s+{re.escape(key.key)}\s*:", text):
                        return _place(inspect.getfile(key.schema), number)
    return _place(code.co_filename, code.co_firstlineno) if code else None


def _place(path: str, line: int) -> Place:
    return Place(file=shortest(path), line=line, code=linecache.getline(path, line).strip())
