"""The comment at the top of a script: the bug, and what is expected and observed."""

from collections.abc import Iterator
from typing import Any

from .language import Language
from .notes import LIMITS, Note, Topic, outcome_of

_SENTENCES: dict[Topic, str] = {
    "runs": "{site} runs {times}",
    "finishes": "{site} finishes {times}",
    "cancelled": "{site} is cancelled {times}",
    "read": "{site} reads {detail} as {each}",
    "given": "the error that {site} is given has the {detail} {each}",
    "claim": "{site} is told its {detail}: {each}",
    "kept": "{site} is told the same {detail} as at first: {each}",
    "drain": "{site} sees the drain reason {each}",
    "wait": "{site} starts run {nth} over {seconds} s after the one before: {each}",
    "answers": "interrupt() in {site} returns {each}",
    "got": "{site} gets back {each}",
    "had": "when {site} starts, the checkpointer has {quoted}: {each}",
    "start": "{site} starts after {seconds} s: {each}",
    "consulted": "the retry predicate is called {times}",
    "warnings": "a warning is logged {times}",
    "reason": "{call} drains for the reason {value}",
    "error": "the error of {call} has the {detail} {value}",
    "asks": "{call} is {no}interrupted with {quoted}",
    "interrupts": "{call} returns the interrupts {value}",
    "result": "{call} returns {value} as {detail}",
    "chunks": "the {detail} stream of {call} gives {value}",
    "end": "{call} is {no}longer than {seconds} s",
    "stored": "the checkpointer is {no}given {quoted}",
    "late": "the checkpointer is {no}written to after {call} has ended",
    "state": "after {call}, the saved state has {value} as {detail}",
    "next": "after {call}, the saved state's `next` is {yes}empty",
    "open": "after {call}, the saved state has the interrupts {value}",
    "build": "the graph is {no}refused",
}
_NEVER = {"runs": "{site} does not run", "finishes": "{site} does not finish"}
_DETAILS = {"elapsed": "fitting elapsed time:", **{name: f"{name} in ms" for name in LIMITS}}
_OUTCOMES = {
    "returned": "returns as if all was done",
    "paused": "pauses at an interrupt",
    "drained": "raises GraphDrained",
    "aborted": "is aborted",
    "crashed": "crashes",
    "stuck": "never ends",
}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")


def heading(lang: Language) -> Iterator[str]:
    repro = lang.repro
    engine = repro.replay.target.title
    if repro.bug:
        yield f"{engine}: {repro.bug.title}"
        yield from repro.bug.upstream
    else:
        yield f"{engine} breaks this rule: {repro.rule}"
    for title, values in (("Expected", repro.expected), ("Observed", repro.faulty)):
        pairs = zip(repro.notes, values, strict=True)
        said = (_sentence(lang, note, value, title == "Expected") for note, value in pairs)
        yield f"{title}: {', and '.join(said)}."
    yield "Exits 1 while the bug shows, 0 if it does not, and 2 if the script itself breaks."


def _sentence(lang: Language, note: Note, value: Any, is_expected: bool) -> str:
    comparison, number = lang.repro.comparison, note.call or note.since
    call = f"the {_ORDINALS[number - 1]} call" if number <= len(_ORDINALS) else f"call {number}"
    call = call if lang.repro.scenario.calls[1:] else "the call"
    seen, due = outcome_of(comparison.faulty, number), comparison.expected_outcome(number)
    has_no_result = is_expected and note.topic == "result" and due.startswith(("raised", "drained"))
    if note.topic == "outcome" or has_no_result:
        how, _, error = (due if is_expected else seen).partition(" ")
        if is_expected and how == "returned":
            return f"{call} returns"
        return f"{call} {_OUTCOMES.get(how) or 'raises ' + lang.error_class(error)}"
    each = ", then ".join(map(lang.literal, value)) if isinstance(value, list) else ""
    template = (
        "{call} returns {token} {times} in {detail}" if note.token else _SENTENCES[note.topic]
    )
    if note.call is None and value == []:
        template = (
            "{site} gets no answer to {quoted}" if note.topic == "answers" else "{site} {none}"
        )
    template = _NEVER.get(note.topic, template) if value == 0 else template
    sentence = template.format(
        site=lang.function_name(note.site),
        call=call,
        detail=_DETAILS.get(note.detail, note.detail),
        quoted=lang.literal(note.detail),
        token=lang.literal(note.token),
        value=lang.literal(value),
        each=each,
        none="gets nothing back" if note.topic == "got" else "does not get that far",
        times={"1": "once", "2": "twice"}.get(str(value), f"{value} times"),
        no="" if value else "not ",
        yes="not " if value else "",
        nth=note.nth,
        seconds=note.ms / 1000,
    )
    return f"{sentence} in {call}" if note.since > 1 else sentence
