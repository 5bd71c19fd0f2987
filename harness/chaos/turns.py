"""The turns of a trial's thread: what each is sent, and whether another follows."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from .conversations import has_open_calls
from .faults import KINDS, Fault, Point
from .judge.changes import canonical
from .llm import objection_to
from .log import Log, UsualEnd
from .settings import Settings
from .values import GENERATED, plain, unmatched

_LONG_CHAT = 8
_PEOPLE = ("user", "human")


def given_turns(settings: Settings) -> int:
    return 1 + len(settings.later_inputs)


def last_turn(settings: Settings) -> int:
    """Of a long chat, whose history is then trimmed or summarized in most applications."""
    return max(_LONG_CHAT, given_turns(settings) + 1)


def begin(log: Log, settings: Settings) -> None:
    if not log.is_alone:
        log.begin_turn(1)
    log.is_generated = log.point.turn > given_turns(settings)
    log.ledger = [] if settings.ledger else None


def go_on(log: Log, settings: Settings) -> bool:
    """Begins the next turn, if one is due."""
    if not goes_on(log, settings):
        return False
    turn, answered = log.point.turn, log.counts["interrupt",]
    if turn >= given_turns(settings):  # The last input comes again, and so do its answers.
        answered = log.counts["answered before",]
    elif turn == log.trial.turn and log.usual:
        answered = log.usual.answers
    log.begin_turn(turn + 1)
    log.counts["interrupt",] = log.counts["answered before",] = answered
    log.is_generated = log.point.turn > given_turns(settings)
    return True


def goes_on(log: Log, settings: Settings) -> bool:
    """Of a turn that is over."""
    turn, own = log.point.turn, log.trial.turn
    if log.calls[-1].how == "stuck" or log.counts["watchdog",] or log.is_alone:
        return False
    if turn < own:
        return log.finished
    if turn > own and not log.finished:  # A person tries once more.
        return bool(log.trial.faults) and (turn == own + 1 or log.earlier[-1].finished)
    if turn < given_turns(settings):
        return log.finished or bool(log.trial.faults)
    if turn == own + 1 and log.trial.faults:  # And so where a stub let pass what a model would not.
        return any(objection_to(it.request, it.answer) for it in log.exchanges)
    return turn == own and _calls_for_another(log, settings)


def _calls_for_another(log: Log, settings: Settings) -> bool:
    point, usual = log.point, log.usual
    if not point.faults:  # Only the next turn shows whether a model gets them.
        return log.finished and not log.is_generated and has_open_calls(log.state)
    if not (usual and log.all_fired):
        return False
    if point.has_new_message or point.has_bad_answer or has_open_calls(log.state):
        return True
    # An invariant may look at the outside world, where another turn would add its own writes.
    if not usual.is_chat or settings.invariants:
        return False
    is_usual = log.finished and _timeless(log.state) == usual.state
    return not is_usual or _may_leave_a_trace(point.faults[-1])


def may_go_on(point: Point, fault_free: Log) -> bool:
    """Whether a trial could need a generated turn after its own."""
    return point.has_new_message or point.has_bad_answer or is_chat(fault_free)


def _may_leave_a_trace(fault: Fault) -> bool:
    """Outside the state, such as a lock that is still held, or a cache that is gone."""
    if fault.kind == "crash":
        return fault.moment == "end" and not fault.slow_store
    kind = KINDS[fault.kind]
    return fault.moment == "request" and (kind.name in ("abort", "error") or kind.status == 503)


def _timeless(state: Any) -> str:
    return GENERATED.sub("", canonical(state))


def usual_end(fault_free: Log) -> UsualEnd:
    state, answers = _timeless(fault_free.state), fault_free.counts["interrupt",]
    return UsualEnd(state, is_chat(fault_free), answers)


def is_chat(log: Log) -> bool:
    """Whether it takes messages, or keeps them."""
    values = (it.values() if isinstance(it, dict) else [it] for it in (log.input, log.state))
    takes_them = isinstance(log.input, dict) and bool(log.input.get("messages"))
    return takes_them or any(is_history(value) for each in values for value in each)


def is_history(value: Any) -> bool:
    """`value` is plain data."""
    return isinstance(value, list) and any(map(_is_message, value))


def _is_message(value: Any) -> bool:
    if isinstance(value, list):
        return len(value) == 2 and value[0] in _PEOPLE
    return isinstance(value, dict) and "content" in value and bool({"role", "type"} & value.keys())


def input_of(turn: int, given: Sequence[Any]) -> Any:
    """After the last one, the person sends its last message again."""
    value = copy.deepcopy(given[min(turn, len(given)) - 1])
    if turn <= len(given):
        return value
    if isinstance(value, Mapping):
        return {key: _last_message(part) for key, part in value.items()}
    return _last_message(value)


def _last_message(value: Any) -> Any:
    """Without its id, or it would replace the first."""
    if not isinstance(value, list):
        return _without_id(value) if _is_message(plain(value)) else value
    return [_without_id(value[-1])] if value and _is_message(plain(value[-1])) else value


def _without_id(message: Any) -> Any:
    if isinstance(message, dict):
        message.pop("id", None)
    elif getattr(message, "id", None):
        message.id = None
    return message


def own_entries(ledger: list[Any] | None, log: Log) -> list[Any] | None:
    """Those of a ledger that the earlier turns did not make."""
    before = [entry for turn in log.earlier for entry in turn.ledger or ()]
    return ledger and unmatched(ledger, before, canonical)
