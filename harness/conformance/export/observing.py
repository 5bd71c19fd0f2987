"""The expression for each thing that a script can observe, and its one assertion."""

import re

from ...model.history import CallEnded, Snapshot
from .choice import CannotExport
from .language import Language
from .layout import WIDTH, listed
from .notes import LIMITS, Note, value_of

_INFO = {"attempt": "node_attempt", "first_attempt_at": "node_first_attempt_time"}
_ERROR_PHRASES = ("class", "constructor", "origin", "cause", "elapsed")
_GENERAL_ERRORS = ("Error", "Exception", "RuntimeError", "TypeError", "ValueError", "KeyError")
_OPENING_WORDS = re.compile(r"[A-Za-z]{2,}(?:,? [A-Za-z]{2,}\b){2,5}")


def assertion(lang: Language, observed: list[str]) -> list[str]:
    """It fails on what the finding saw, and on nothing that is merely unlike the correct run."""
    faulty, expected = lang.repro.faulty, lang.repro.expected
    if observed[1:]:
        first = [f"observed = {listed(observed)}"]
        return [*first, lang.say("assert differs", observed="observed", value=lang.literal(faulty))]

    def asserting(code: str) -> str:
        if isinstance(faulty[0], bool) and expected[0] is (not faulty[0]):
            return lang.say("assert", test=lang.negated(code) if faulty[0] else code)
        if type(faulty[0]) is type(expected[0]) is int and faulty[0] != expected[0]:
            is_more, is_next = faulty[0] > expected[0], abs(faulty[0] - expected[0]) == 1
            bound = f"= {expected[0]}" if is_next else f" {faulty[0]}"
            return lang.say("assert", test=f"{code} {'<' if is_more else '>'}{bound}")
        if lang.repro.notes[0].call is None:
            for wrong in (it for it in faulty[0] if isinstance(it, str) and it not in expected[0]):
                return lang.say(
                    "assert", test=lang.say("lacks", list=code, item=lang.literal(wrong))
                )
        code = f"({code})" if re.search(r" (or|and|if) (?!.*[\])]$)", code) else code
        return lang.say("assert differs", observed=code, value=lang.literal(faulty[0]))

    if len(line := asserting(observed[0])) <= WIDTH - lang.MARGIN:
        return [line]
    return [f"observed = {observed[0]}", asserting("observed")]


def observation(lang: Language, note: Note, state: str = "state") -> str:
    """As a function starts or ends, or after a call."""
    if note.topic not in ("state", "next", "open"):
        return _value(lang, note, state)
    if any(read.error for read in lang.repro.comparison.events(Snapshot, note.call)):
        return lang.say("read_state", value=_value(lang, note, "saved"))
    return _value(lang, note, lang.say("saved state"))


def _value(lang: Language, note: Note, state: str) -> str:
    detail, given = note.detail, lang.say("error")
    match note.topic:
        case "outcome":
            return _outcome(lang, note)
        case "result" if note.token:
            return lang.say(
                "count", list=lang.say("log", state="result"), item=lang.literal(note.token)
            )
        case "read" | "result":
            return _key(lang, note, state if note.topic == "read" else "result")
        case "state":  # An entrypoint has no values until it returns.
            phrase = "values if any" if lang.repro.scenario.graph.entrypoint else "values"
            return _key(lang, note, lang.say(phrase, state=state))
        case "given":
            return f"{given}.node" if detail == "node" else _field(lang, f"{given}.error", detail)
        case "error":
            return _field(lang, lang.say("raised"), detail)
        case "claim" if detail in ("step", "context"):
            return lang.say(f"claim {detail}")
        case "claim" | "kept":
            info = lang.say("info", name=lang.name(_INFO.get(detail, detail)))
            if note.topic == "kept":
                return lang.call("same_as_at_first", info)
            return info if detail == "attempt" else lang.say("is set", value=info)
    phrase = "note stored" if note.topic == "had" else f"note {note.topic}"
    parts = {"detail": lang.literal(detail), "time": lang.time(note.ms), "state": state}
    return lang.say(phrase, interrupts=lang.say("interrupts"), **parts)


def _outcome(lang: Language, note: Note) -> str:
    """Whether the call ended as it did in the finding."""
    how, _, name = note.detail.partition(" ")
    ends = lang.repro.comparison.events(CallEnded, note.call)
    if how == "returned":
        signs = [lang.say("is paused")] * lang.repro.scenario.graph.interrupts()
        signs += [lang.say("raised")] * (any(end.how != "returned" for end in ends) or not signs)
        return lang.negated(lang.say("or").join(signs))
    if how != "raised":
        return lang.say(f"outcome {how}")
    error = ends[0].error
    # A slip in the script could raise the same class, so the engine's words count too.
    words = error and not error.injected and _OPENING_WORDS.match(error.message)
    if words and name in _GENERAL_ERRORS:
        return lang.say("error says", words=lang.literal(words[0]))
    raised = lang.say("error class", error=lang.say("raised"))
    return lang.say("equals", one=raised, other=lang.literal(lang.error_class(name)))


def _key(lang: Language, note: Note, state: str) -> str:
    key = note.detail
    if not re.fullmatch(r"[a-z_]+", key):
        raise CannotExport("its history has a state key that no scenario has")
    code = lang.say(key if key == "messages" else "key", state=state, key=key)
    # A history does not tell an empty value from a missing one.
    seen = value_of(note, lang.repro.comparison.faulty)
    is_missing = seen is None if note.call else None in seen
    return lang.say("or nothing", value=code) if is_missing else code


def _field(lang: Language, error: str, name: str) -> str:
    kind = name if name in _ERROR_PHRASES else "limit" if name in LIMITS else "field"
    return lang.say(f"error {kind}", error=error, name=lang.name(name))
