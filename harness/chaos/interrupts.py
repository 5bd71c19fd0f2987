"""Answers interrupts, as the person whom they ask would."""

import copy
import json
import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from inspect import CO_OPTIMIZED
from types import CodeType, ModuleType
from typing import Any

from ..redaction import SECRETS
from ..report.words import clipped
from .approvals import Question, approval_in
from .llm.schemas import value_for
from .log import Log
from .settings import Settings
from .stand_in.sites import tree_of
from .values import GENERATED, plain

# For interrupts, when the user gives no answers.
_YES = {
    **dict.fromkeys(("approve", "approved", "confirm", "confirmed", "ok"), True),
    "action": "approve",
    "decision": "approve",
    "type": "accept",
    "decisions": [{"type": "approve"}],
}
_NO = {
    **dict.fromkeys(("approve", "approved", "confirm", "confirmed", "ok"), False),
    "action": "reject",
    "decision": "reject",
    "type": "reject",
    "decisions": [{"type": "reject"}],
}
_IN_A_WORD = (True, "yes", "approve", "approved")
_OPPOSITES = (
    *zip(_IN_A_WORD, (False, "no", "reject", "rejected"), strict=True),
    ([_YES], [_NO]),
    ("y", "n"),
    ("accept", "reject"),
)
_MAX_WORDS = 24
_LONGEST_NAME = 40
_LONGEST_GUESS = 120
_PLAIN = "interrupt"


class Answering:
    """Lives as long as one process does."""

    def __init__(self, log: Log, settings: Settings) -> None:
        self._log = log
        self._settings = settings
        self._answered: set[str] = set()

    def nothing_asked(self) -> None:
        self._answered = set()

    def answer(self, interrupts: Sequence[Any], step: int) -> tuple[str, dict[str, Any]]:
        """An interrupt that comes again because its answer was lost gets the same answer."""
        log, asked = self._log, []
        for interrupt in interrupts:
            text = GENERATED.sub("", json.dumps([step, plain(interrupt.value)]))
            is_repeated = text in self._answered and log.calls[-1].how == "paused"
            if text not in log.interrupts or is_repeated:
                log.interrupts[text] = log.count("interrupt") - 1
            asked.append((text, log.interrupts[text], interrupt))
        self._answered = {text for text, _, _ in asked}
        # Parallel interrupts come in any order, and a choice must mean the same one in each run.
        in_order = sorted(asked, key=lambda row: row[0])
        decided = {it.id: self._decide(it, index) for _, index, it in in_order}
        answers = {it.id: decided[it.id] for it in interrupts}
        shown = ", ".join(
            json.dumps(plain(answer), ensure_ascii=False) for answer in answers.values()
        )
        return f"answered with {shown}", copy.deepcopy(answers)

    def _decide(self, interrupt: Any, index: int) -> Any:
        log = self._log
        given = log.answers[min(index, len(log.answers) - 1)]
        if self._settings.resume:
            return given
        if approval := approval_in(interrupt):
            log.count("approval")
            decisions = [self._choose(it, index, n) for n, it in enumerate(approval.questions)]
            if approval.may_want_no_list:
                log.count("lone approval")
                if isinstance(given, dict):
                    return decisions[0]
            return approval.answer(decisions)
        schema = getattr(interrupt, "response_schema", None)
        # Free text is left to the guesses, which know the words that the graph looks for.
        if schema and (schema.get("type") != "string" or "enum" in schema):
            log.count("approval")
            return value_for(schema, self._name(_PLAIN, index, 0), log.choices.choose)
        log.count("guess")
        log.notes.add(
            f"Interrupts were answered with {clipped(json.dumps(given), _LONGEST_GUESS)}, "
            "which is a guess. Choose with --resume."
        )
        keys = [key for key in _YES if isinstance(given, dict) and key in given]
        in_fields = tuple({key: whole[key] for key in keys} for whole in (_YES, _NO))
        for yes, no in (*_OPPOSITES, in_fields):
            if yes == given:
                return self._choose(Question(_PLAIN, {"yes": yes, "no": no}), index, 0)
        return given

    def _choose(self, question: Question, index: int, position: int) -> Any:
        options = list(question.decisions)
        taken = self._log.choices.choose(self._name(question.action, index, position), options)
        if taken:
            self._log.count("approval")
        return question.decisions[options[taken]]

    def _name(self, action: str, index: int, position: int) -> str:
        """Each question is a choice of its own, so that asking until it is approved can end."""
        # Agent Inbox's action may be a sentence, with values of the state in it.
        words = re.findall(r"[\w.-]+", GENERATED.sub("", SECRETS.text(action)).partition(":")[0])
        name, log = "_".join(words)[:_LONGEST_NAME], self._log
        asked = ("question", name, index, position)
        log.counts[asked] = log.counts[asked] or log.count("questions", name)
        return f"{name}#{log.counts[asked]}"


def answers_to_replay(log: Log, fault_free: Log) -> list[Any]:
    """The guess, if it was the answer to every interrupt. Otherwise the replay decides again."""
    is_decided = log.counts["approval",] or fault_free.counts["approval",]
    return list(log.answers) if log.interrupts and not is_decided else []


def guesses(modules: list[ModuleType], log: Log, usual: Log | None = None) -> Iterator[Any]:
    """The usual ways to say yes, then the words that the interrupting code knows.

    Another path keeps the `usual` path's guess where it can. To seek the most work there would
    favour a guess whose "no" the graph takes for a yes.
    """
    if not log.counts["guess",] and (log.finished or not log.counts["lone approval",]):
        return
    raised = {attempt.node for attempt in log.attempts_that("raised")}
    is_accepted = log.finished or (raised and raised.isdisjoint(_asking(log)))
    if usual and is_accepted and _asking(log) <= _asking(usual):
        return
    known = list(
        dict.fromkeys(word for code in _near_asking(modules, log) for word in _words(code))
    )
    short = {key: value for key, value in _YES.items() if key in known}
    usual_ways = (*_IN_A_WORD, *[short] * bool(short), _YES, [_YES])
    yield from (guess for guess in usual_ways if guess != log.answers[0])
    words = [word for word in known if word not in _IN_A_WORD][:_MAX_WORDS]
    yield from words
    yield dict.fromkeys(words, True) | _YES
    yield from ({key: word for key in words if key != word} for word in words)


def _asking(log: Log) -> set[str]:
    return {attempt.node for attempt in log.attempts_that("paused")}


def _near_asking(modules: list[ModuleType], log: Log) -> list[CodeType]:
    """The code that asks comes first, and then what stands nearest to it, such as its router."""
    # From the source, since a tool or an entrypoint is no function any more.
    files = dict.fromkeys(str(module.__file__) for module in modules)
    wholes = (compile(tree_of(file), file, "exec", dont_inherit=True) for file in files)
    codes = [it for whole in wholes for it in _with_nested(whole) if it.co_flags & CO_OPTIMIZED]
    asking = [attempt.place.rpartition(":") for attempt in log.attempts_that("paused")]
    places = {(file, int(line)) for file, _, line in asking if file}
    if not all(file for file, _, _ in asking):  # A library's node, such as one that runs tools.
        places |= {(it.co_filename, it.co_firstlineno) for it in codes if _PLAIN in it.co_names}
    near = (code for code in codes if _distance(places, code) < math.inf)
    return sorted(near, key=partial(_distance, places))


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _distance(places: set[tuple[str, int]], code: CodeType) -> float:
    lines = (line for file, line in places if code.co_filename.endswith(file))
    return min((abs(code.co_firstlineno - line) for line in lines), default=math.inf)


def _words(code: CodeType) -> Iterator[str]:
    for constant in code.co_consts:
        for value in (
            sorted(constant, key=repr) if isinstance(constant, tuple | frozenset) else [constant]
        ):
            if isinstance(value, str) and value.isidentifier():
                yield value
