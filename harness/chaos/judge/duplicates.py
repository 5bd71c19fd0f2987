"""duplicate-effect: something that was meant once was done twice. Why, and what to do about it."""

from collections.abc import Iterator
from dataclasses import replace

from ..endpoints import lookalikes_in
from ..log import Exchange, Log
from ..values import leaves
from ..wire.messages import CALL, STORE, Action, Canned
from ..wire.operations import operations_in
from .repeats import key_in, repeats
from .senders import host_of
from .updates import applied_twice
from .views import View
from .violation import Violation, shown
from .writes import BY_DEFAULT

NEEDS_SYNC = "needs-sync-durability"
_SETTLE = "An --invariant or a --ledger settles it."
_CALL_ID = "the tool call's id (runtime.tool_call_id, or an InjectedToolCallId argument)"
_SAVE_THE_ANSWER = (
    "Ask the model in a node of its own, so that its answer and its tool call ids are saved "
    "before the node that writes. Or derive the key from the input, and not from the answer."
)
_RETRY_THE_MODEL = "Retry the model alone, with with_retry(), or move the write to its own node."
_SAFE_TO_REPEAT = {
    "SQL": "Give the row a unique key from {source}, and write it with ON CONFLICT.",
    STORE: "Derive the item's key from {source}, so that a repeat overwrites the first.",
    "FILE": "Write a whole file under a name from {source}, or look for the entry first. "
    "If it is only a log, name it with --read.",
    "RUN": "Give the program a key from {source}, or check first whether its work is done.",
}
_APPLY_ONCE = {
    "SQL": "In the same transaction, insert a row with a unique key from {source}, "
    "and make the change only if that row is new.",
    STORE: "Keep a key from {source} in the value, and skip the change if it is there. "
    "Or put each change as an item of its own, under that key.",
}
_STORES_TABLE = "SQL INSERT store"
"""Where LangGraph's SQLite and Postgres stores put an item."""


def duplicate_effects(view: View) -> Iterator[Violation]:
    kinds = set()
    found = list(repeats(view, is_compared=bool(view.fewer)))
    repeated = {it.again.exchange for it in found}
    for first, again, caveat in found:
        if first.exchange and again.exchange:
            # What a tool was seen to do says more than that it was called.
            if not (_is_a_tool(again.exchange) and repeated.intersection(again.exchange.inner)):
                yield _explained(first.exchange, again.exchange, view, caveat)
        elif (shape := tuple(path for path, _ in leaves(again.content))) not in kinds:
            kinds.add(shape)
            summary = f"The ledger holds {shown(again.content)} more often than it should."
            remedy = "Give the write an idempotency key that is derived from the state."
            entry = Violation("ledger", *view.faulted_at, summary, remedy, parts=view.trigger)
            yield replace(entry, detail=view.ledger_kind(again.content))
    for effect in view.effects:
        for sent in effect.possible_repeats:
            assert effect.exchange
            caveat = "the service's answer may say that it knew the request"
            yield _explained(effect.exchange, sent, view, caveat)
    for one, other, caveat, field in applied_twice(view) if view.log.ledger is None else ():
        yield _explained(one, other, view, caveat, grown=field)


def _is_a_tool(sent: Exchange) -> bool:
    return sent.request.method == CALL and sent.request.url == sent.tool.name


def _explained(
    first: Exchange, again: Exchange, view: View, caveat: str, grown: str = ""
) -> Violation:
    log, node, place = view.log, again.attempt.node, again.place
    occasion, tool = _occasion(first, again, log), again.tool.name
    what = again.endpoint + (f" in the tool {tool}" if tool and not _is_a_tool(again) else "")
    cause, remedy = _cause(first, again, view, grown)
    one, other = first.attempt, again.attempt
    if view.is_reworded:
        cause = "The model was asked again and answered differently, so nothing matched the two."
        remedy = _SAVE_THE_ANSWER
    elif view.bad_answer and view.bad_answer.fault.name != "doubled":
        cause = f"A bad answer of the model made its work start again. {cause}"
        remedy = f"{_RETRY_THE_MODEL} Or: {remedy}"
    if one.how == "paused":
        move = "A node starts again on resume: put the write behind the interrupt, or in a @task."
        remedy = f"{move} Or: {remedy}"
    if one.process != other.process and one.task != other.task and _has_a_new_key(first, again):
        source = "its arguments" if again.tool.id else "the input"
        remedy = f'Derive the key from {source}, or run with durability="sync".'
        if not _minted_earlier(first, again, log):
            origin = "the engine or from a service's answer"
            summary = (
                f"{what} repeats if the process dies before the checkpointer has caught up, "
                f"because its key comes from {'a tool call' if again.tool.id else origin}."
            )
            return Violation(node, node, place, summary, remedy, check=NEEDS_SYNC, is_advice=True)
        cause = "Its idempotency key was made up in a step whose checkpoint had not been saved yet."
    is_alike = (one.node, first.endpoint) == (other.node, again.endpoint)
    statement = view.statement(first if is_alike else again)
    harm = f"{what} took effect twice {occasion}."
    finding = Violation(
        f"{node}/{again.route}",
        node,
        place,
        f"{harm} {cause}",
        remedy,
        (first.seq, again.seq),
        detail=statement.removeprefix(again.route),
        hosts=frozenset([host_of(again, log)]),
        harm=harm,
    )
    unsure = f"{what} was sent twice {occasion}, but {caveat}."
    return finding.as_advice(unsure, _SETTLE) if caveat else finding


def _has_a_new_key(first: Exchange, again: Exchange) -> bool:
    """A row, an item or a function may have its key where it cannot be told from the rest."""
    if again.request.method in (CALL, "SQL", STORE) and first.tool.id != again.tool.id:
        return True
    one, other = ((key_in(it), it.request.headers.get("item")) for it in (first, again))
    return one != other


def _cause(first: Exchange, again: Exchange, view: View, grown: str) -> tuple[str, str]:
    """With its remedy."""
    request, key, read = again.request, key_in(again), f"pass --read {again.endpoint!r}."
    source = _source_of_keys(first, again, view.log)
    if isinstance(request, Action):
        kind = STORE if again.endpoint == _STORES_TABLE else request.method
        if grown or "builds" in request.headers:
            cause = f"It builds on the stored {repr(grown) if grown else 'value'}."
            return cause, _APPLY_ONCE[kind].format(source=source)
        cause = "It made two items." if kind == STORE else "Nothing makes it safe to repeat."
        return cause, _in_own_tool(again, _SAFE_TO_REPEAT[kind].format(source=source))
    if key and key == key_in(first):
        return f"The service ignores its {key.name}.", "Send the key as the service expects it."
    if key:
        return "Its idempotency key changed.", f"Derive the key from {source}."
    if request.method == "PUT":
        return "Its URL changed.", f"Derive the URL from {source}."
    remedy = _in_own_tool(again, f"Send an Idempotency-Key that is derived from {source}.")
    if any(it.protocol == "MCP tool" for it in operations_in(request)):
        remedy = (
            f"Have the server's tool take an idempotency_key, and derive that from {source}. "
            f"If a repeat does no harm, declare readOnlyHint or idempotentHint, or {read}"
        )
    elif _is_a_tool(again) and again.tool.id:
        remedy = (
            "Give the tool the argument `idempotency_key: Annotated[str, InjectedToolCallId]`, "
            "and have it do its work once for each key."
        )
    elif _is_a_tool(again):
        remedy = "Give the tool an idempotency_key argument that is derived from the state."
    elif request.method == CALL:
        remedy = f"Give the function an idempotency_key that is derived from {source}."
    elif request.method == "POST" and view.rules.access(again).layer == BY_DEFAULT:
        remedy += f" If it only reads, {read}"
    if request.method == CALL and again.memory == "unseen":
        remedy += f" If a repeat does no harm, {read}"
    kept = lookalikes_in(first.request) & lookalikes_in(request)
    if kept and request.method != CALL and isinstance(again.answer, Canned):
        remedy += (
            f" Its {min(kept)[0]} stayed the same, but few services take that for a key. "
            "If yours does, give --stubs a function that answers a repeat with the first id."
        )
    return "It has no idempotency key.", remedy


def _source_of_keys(first: Exchange, again: Exchange, log: Log) -> str:
    """What is the same when this is done again, and can be had where it is done."""
    if again.tool.name:
        return _CALL_ID if again.tool.id and again.tool == first.tool else "the tool's arguments"
    return "the state, such as the tool call's id" if _call_ids(log) else "the state"


def _call_ids(log: Log) -> set[object]:
    return {leaf for path, leaf in leaves(log.state) if path[-3::2] == ("tool_calls", "id")}


def _in_own_tool(sent: Exchange, remedy: str) -> str:
    if sent.tool.name and not sent.stack:
        return f"The tool is a library's, so put one of your own in its place. {remedy}"
    return remedy


def _occasion(first: Exchange, again: Exchange, log: Log) -> str:
    if first.attempt.call == again.attempt.call:
        return "on a retry" if first.attempt.task == again.attempt.task else "in one run"
    return {
        "paused": "around an interrupt",
        "raised": "when the failed run was resumed",
        "aborted": "when the cancelled run was resumed",
        "drained": "when the drained run was resumed",
    }.get(log.calls[first.attempt.call].how, "after a crash")


def _minted_earlier(first: Exchange, again: Exchange, log: Log) -> bool:
    """Did the part of the key that changed come from the state, and from no service?

    A tool call's id counts as the model's, although for Gemini it is the client that makes it up.
    """
    if (again.key_parts - first.key_parts) & {again.tool.id, *_call_ids(log)}:
        return False
    told = b" ".join(it.answer.body for it in log.exchanges if it.answer and it.seq < first.seq)
    changed = first.key_parts - again.key_parts
    return any(part.encode(errors="replace") not in told for part in changed)
