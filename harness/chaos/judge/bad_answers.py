"""Advice on what an application does with a model's bad answer, within the same turn."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ...report.words import clipped, listed
from ..faults import KINDS
from ..llm import Chat, chat_in, prompt_in, reply_in
from ..llm.records import Reply
from ..log import Attempt, Exchange, Log
from ..values import leaves, path_text
from ..wire.messages import Generated
from . import remedies
from .changes import ABSENT, Change, words_in
from .losses import claims_success, with_status
from .models import following, is_model_call
from .traces import changed_writes, has_reacted, own_changes, undone
from .views import View
from .violation import Violation, shown

UNHANDLED, NOT_RETRIED = "unhandled-answer", "answer-not-retried"
DOUBLED, DROPPED = "doubled-effect", "call-dropped"
ACCEPTED = {"empty": "empty-answer-accepted", "capped": "cut-answer-accepted"}
MALFORMED = "bad-answer-accepted"
DEGRADED = (*ACCEPTED.values(), MALFORMED, DOUBLED, DROPPED)
"""The run ends normally, with a worse result."""
ADVICE = (UNHANDLED, NOT_RETRIED, *DEGRADED)

_ANSWERS = {
    "empty": "an empty answer",
    "capped": "an answer cut off at the token limit",
    "bad-arguments": "bad tool arguments",
    "unknown-tool": "a call of an unknown tool",
    "prose": "prose in place of a structure",
    "doubled": "two calls of one tool at once",
}
_PARSERS = (
    *("OutputParserException", "ValidationError", "LengthFinishReasonError"),
    *("StructuredOutputValidationError", "MultipleStructuredOutputsError"),
    "ValueError: Structured Output response",
)
_QUOTE_THE_ERROR = {"stuck", "concurrent-update", "parallel-calls-clash", "unserializable"}
_OF_HISTORIES = {"dangling-tool-call", "refused-history"}
_SHORTEST_QUOTE = 8
"""A shorter text is in a longer one by chance."""
_NAMED = 3


def on_bad_answer(view: View, bad: Exchange, told: set[str]) -> Iterator[Violation]:
    """`told` are the checks that have found something here, which may be this very cause."""
    log, fault = view.log, view.log.point.faults[-1]
    # A bounded retry is meant to end in an error or a fallback. A new message shows nothing more.
    if fault.lasting or fault.new_message or not (chat := chat_in(bad.request, bad.answer)):
        return
    if (call := _failed_call(bad, log)) is not None:
        culprit = _culprit(log, call)
        is_refused = any(it.attempt is culprit and it.status >= 400 for it in log.exchanges)
        is_a_tool = culprit and remedies.role_of(culprit, log) in ("tool", "agent-tool")
        is_own = culprit and (culprit.raised_at or is_a_tool) and not is_refused
        if not (told & _QUOTE_THE_ERROR) and (is_own or not told & _OF_HISTORIES):
            yield from _failure(log, bad, culprit, log.calls[call].detail)
    elif log.finished and not told & {*_OF_HISTORIES, "duplicate-effect", "lost-effect"}:
        if fault.kind == "doubled":
            yield from _doubled(view, bad, chat)
        elif not _asked_again(view):
            harm = _default(view, bad, chat) if has_reacted(view) else _harm(view, bad, chat.reply)
            yield from _accepted(view, bad, chat.reply, harm)


def on_usual_prose(log: Log) -> Iterator[Violation]:
    """The built-in model answers in prose where a request does not say what else it wants."""
    culprit = None if log.finished or log.earlier else _culprit(log, len(log.calls) - 1)
    last = next((it for it in log.exchanges[::-1] if it.attempt is culprit), None)
    if culprit and last and isinstance(last.answer, Generated) and not _is_meant(culprit):
        reply = reply_in(last.request, last.answer)
        if reply and not reply.calls and reply.text.endswith("."):
            yield from _failure(log, replace(last, fault=KINDS["prose"]), culprit, culprit.error)


def _advice(
    check: str, bad: Exchange, node: str, place: str, text: str, remedy: str, detail: str = ""
) -> Violation:
    summary, detail = f"After {_ANSWERS[bad.fault.name]}, {text}", detail and f"/{detail}"
    return Violation(node, node, place, summary, remedy, check=check, is_advice=True, detail=detail)


def _failed_call(bad: Exchange, log: Log) -> int | None:
    later = range(bad.attempt.call, len(log.calls))
    return next((n for n in later if log.calls[n].how == "raised"), None)


def _culprit(log: Log, call: int) -> Attempt | None:
    """The innermost that raised the call's error."""
    failed = [it for it in log.attempts_that("raised") if it.call == call]
    same = [it for it in failed if it.error == log.calls[call].detail]
    return min(same, key=lambda it: it.ended_seq, default=None)


def _failure(log: Log, bad: Exchange, culprit: Attempt | None, error: str) -> Iterator[Violation]:
    kind = error.partition(":")[0]
    if kind == "GraphRecursionError":
        text = "the graph is in a loop that ends only at the recursion limit."
        yield _advice(UNHANDLED, bad, bad.attempt.node, bad.place, text, remedies.LEAVE_LOOP, kind)
        return
    node, place = (culprit.node, culprit.raised_at) if culprit else (bad.attempt.node, "")
    place = place or (culprit.place if culprit else bad.place)
    found = partial(_advice, bad=bad, node=node, place=place)
    whose = f" It was {bad.attempt.node} that asked." * (node != bad.attempt.node)
    is_for_good = bool(log.point.faults) and not log.finished
    resumes = " A resume fails too, since the answer was saved." * is_for_good
    told = f"{clipped(error, 140).rstrip('.')}.{whose}{resumes}"
    if _is_meant(culprit):
        # With nothing to go on from, a clear error is as good as another try.
        tries = (it for it in log.exchanges if it.seq > bad.seq and is_model_call(it))
        had_another = any(it.attempt.call == bad.attempt.call for it in tries if it.normal)
        if bad.fault.name not in ACCEPTED and not had_another:
            text = f"{node} raises its own error, and the model gets no second try: {told}"
            yield found(NOT_RETRIED, text=text, remedy=remedies.ASK_AGAIN)
        return
    is_parser = error.startswith(_PARSERS) and node == bad.attempt.node
    remedy = remedies.for_failed_answer(bad, culprit, log, is_parser)
    text = f"{node} fails with {told}"
    yield found(UNHANDLED, text=text, remedy=remedy, detail="parser" if is_parser else kind)


def _is_meant(culprit: Attempt | None) -> bool:
    """An `assert` says that it cannot happen."""
    return bool(culprit and culprit.is_deliberate and not culprit.error.startswith("AssertionE"))


def _asked_again(view: View) -> bool:
    ours, usual = (sum(map(is_model_call, it.log.exchanges)) for it in (view, view.base))
    return ours > usual or any(it.normal and not it.disturbed for it in view.log.exchanges)


def _default(view: View, bad: Exchange, chat: Chat) -> tuple[str, str] | None:
    """If all that changes is one label for another that was offered, it passes for an answer."""
    normal = reply_in(bad.request, bad.normal) or Reply("")
    offered = words_in([it.text for it in chat.prompt.messages])
    unsaid = offered - words_in([normal.text, view.normalizer.input])
    said = words_in(normal.text)
    found = [it for it in own_changes(view) if not words_in(it.after) <= said]
    if bad.fault.name not in ACCEPTED or len(found) != 1:
        return None
    before, after = (str(it).lower() for it in (found[0].before, found[0].after))
    if before not in offered & said or after not in unsaid:
        return None
    label = f"the default {shown(found[0].after)}, as if the model had chosen it"
    return "default", f"the state's {found[0].path[0]!r} gets {label}"


def _accepted(
    view: View, bad: Exchange, reply: Reply, harm: tuple[str, str] | None
) -> Iterator[Violation]:
    if harm:
        check, claim = ACCEPTED.get(bad.fault.name, MALFORMED), with_status(view)
        text = (
            f"{harm[1]}. Nothing says so, and the run ends normally{claim * claims_success(view)}."
        )
        if harm[0] != "written" and any(call.unparsed for call in reply.calls):
            text = f"the call is not run, as it is in invalid_tool_calls, and {text}"
        remedy = remedies.for_accepted_answer(bad, view.log)
        yield _advice(check, bad, bad.attempt.node, bad.place, text, remedy, harm[0])


def _harm(view: View, bad: Exchange, reply: Reply) -> tuple[str, str] | None:
    """The worst thing that came of it: its sort, and in words."""
    normal = reply_in(bad.request, bad.normal) or Reply("")
    what = {"capped": "the cut text", "prose": "that prose"}.get(bad.fault.name, "")

    def came(change: Change) -> str:
        if what and _holds_bad_text(change, reply, normal):
            return what
        return "nothing" if _is_hole(change, normal) else ""

    for effect, change in changed_writes(view):
        if content := came(change):
            field = path_text(change.path).removeprefix("body.")
            return "written", f"{effect.endpoint} is sent with {content} in {field}"
    if missing := undone(view):
        return "", f"{missing[0].endpoint} is left undone"
    for change in own_changes(view):
        # To keep prose that does not parse is a fallback. To take it for a label is not.
        is_label = str(change.before).lower().split() == [normal.text.strip().lower()]
        if (content := came(change)) and (content != "that prose" or is_label):
            key = change.path[0] or "result"
            return "", f"the state's {key!r} gets {content}{' in its place' * (content != what)}"
    if bad.fault.name in ACCEPTED and (reader := _next_reader(view, bad, reply, normal)):
        return "", f"the model of {reader.attempt.node} is given {what or 'nothing in its place'}"
    return None


def _holds_bad_text(change: Change, reply: Reply, normal: Reply) -> bool:
    before = change.before
    for _, after in leaves(change.after):
        if isinstance(after, str) and after.strip():
            if _quotes(after, reply.text) and not _quotes(after, normal.text):
                return True
            # An argument that a lenient parser has closed, or a text that was tidied.
            if reply.is_cut and isinstance(before, str) and before.startswith(after):
                return True
    return False


def _quotes(text: str, quote: str) -> bool:
    quote = quote.strip()
    return text.strip() == quote or (len(quote) >= _SHORTEST_QUOTE and quote in text)


def _is_hole(change: Change, normal: Reply) -> bool:
    before, after = change.before, change.after
    if before is ABSENT or before in (None, "", [], {}):
        return False
    if after is ABSENT or after in (None, "", [], {}):
        return True
    is_text = isinstance(before, str) and isinstance(after, str) and normal.text.strip()
    return bool(is_text) and before.replace(normal.text.strip(), "").split() == after.split()


def _next_reader(view: View, bad: Exchange, reply: Reply, normal: Reply) -> Exchange | None:
    """A later request to a model that usually holds the answer."""

    def quoting(log: Log, text: str) -> set[tuple[str, int]]:
        asked = (
            (it, prompt_in(it.request, it.answer)) for it in log.exchanges if is_model_call(it)
        )
        return {
            (sent.attempt.node, sent.nth)
            for sent, prompt in asked
            if prompt and text.strip() and any(_quotes(it.text, text) for it in prompt.messages)
        }

    worse = quoting(view.base.log, normal.text) - quoting(view.log, normal.text)
    worse &= quoting(view.log, reply.text) if reply.text else worse
    later = (it for it in view.log.exchanges if it.seq > bad.seq and is_model_call(it))
    return next((it for it in later if (it.attempt.node, it.nth) in worse), None)


def _doubled(view: View, bad: Exchange, chat: Chat) -> Iterator[Violation]:
    log, tool = view.log, chat.reply.calls[-1].name
    ours, usual = (Counter(it.endpoint for it in each.effects) for each in (view, view.base))
    later = (it for it in view.effects[::-1] if not it.exchange or it.exchange.seq > bad.seq)
    if twice := next((it for it in later if 0 < usual[it.endpoint] < ours[it.endpoint]), None):
        sent = twice.exchange or bad
        text = f"{twice.endpoint} takes effect for each call of {tool}, with the same arguments."
        remedy = remedies.for_doubled_call(bad, log)
        yield _advice(DOUBLED, bad, sent.attempt.node, sent.place, text, remedy)
    elif (sent_once := _run_once(view, bad)) and not chat.prompt.only:
        results = _results(log, chat)
        if len(results) != 1 and len(set(results.values())) <= 1 and not _asked_again(view):
            fate = "is reported to the model as done" if results else "is dropped with no word"
            text = f"only one call of {tool} is run, and the other {fate}."
            node, place = sent_once.attempt.node, sent_once.place
            if results or not has_reacted(view):
                yield _advice(DROPPED, bad, node, place, text, remedies.RUN_EACH_CALL)


def _run_once(view: View, bad: Exchange) -> Exchange | None:
    """The write that the answer led to, if no more was done than for one call."""
    log, usual = view.log, view.base.log
    if (len(log.exchanges), len(log.tool_ends)) != (len(usual.exchanges), len(usual.tool_ends)):
        return None
    return next((it for it in following(bad, log) if it in view.commits), None)


def _results(log: Log, chat: Chat) -> dict[str, str]:
    """What a model was told of each of the two calls."""
    ids = {call.id for call in chat.reply.calls[-2:]} - {""}
    prompts = (prompt_in(it.request, it.answer) for it in log.exchanges if is_model_call(it))
    messages = (message for prompt in prompts if prompt for message in prompt.messages)
    return {it.answers: it.text for it in messages if it.answers in ids}


def cause_of(violation: Violation) -> tuple[object, ...]:
    """A failure is mended at its line. Nodes that take any answer share a remedy."""
    if violation.check in DEGRADED:
        return violation.check, violation.detail, violation.remedy
    return violation.id, violation.place


def _harm_in(summary: str) -> str:
    return summary.partition(", ")[2].partition(". Nothing says so")[0].rstrip(".")


def merged(alike: Sequence[tuple[Violation, Log]]) -> Violation:
    """Its id names the kinds and the nodes, so that it changes when one of them is mended."""
    first = alike[0][0]
    seen = [log.point.faults[-1].kind if log.point.faults else "prose" for _, log in alike]
    kinds = [name for name in _ANSWERS if name in seen]
    answers = listed([_ANSWERS[name] for name in kinds], "or")
    nodes = list(dict.fromkeys(it.node for it, _ in alike))
    more = f"+{len(nodes) - _NAMED}" * (len(nodes) > _NAMED)
    is_of_any_kind = first.check in (UNHANDLED, NOT_RETRIED, MALFORMED)
    harms = {it.node: _harm_in(it.summary) for it, _ in alike[::-1] if it.check in DEGRADED}
    others = [node for node in nodes[:_NAMED] if harms.get(node) != harms.get(first.node)]
    also = "".join(f" In {node}, {harms[node]}." for node in others)
    return replace(
        first,
        subject=",".join(nodes[:_NAMED]) + more,
        summary=first.summary.replace(_ANSWERS[seen[0]], answers, 1) + also,
        remedy=" ".join(dict.fromkeys(it.remedy for it, _ in alike)),
        detail=first.detail + f"/{','.join(kinds)}" * is_of_any_kind,
    )
