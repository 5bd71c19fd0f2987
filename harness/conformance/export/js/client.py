"""The client's calls, in JavaScript."""

from collections.abc import Iterator

from ....model.scenario import Call
from ....targets.client import ever_drains
from ..outline import Turn, turns_of
from ..plan import Plan
from ..probes import Probe
from . import spelling as js
from .spelling import called, fields, literal, note

_STRIKES = {
    "crash": "crash",
    "abort": "() => aborter.abort()",
    "store-error": "failNextWrite",
    "store-outage": "failEveryWrite",
}
_CHOSEN = {"all": "", "first": ".slice(0, 1)", "last": ".slice(-1)", "none": ".slice(0, 0)"}


def client_statements(plan: Plan) -> Iterator[str]:
    declared: set[str] = set()

    def assigned(name: str, value: str) -> str:
        first = name not in declared
        declared.add(name)
        return f"{'let ' * first}{name} = {value}"

    turns = list(turns_of(plan))
    for turn, following in zip(turns, (*turns[1:], None), strict=True):
        call = turn.call
        if turn.number == 1 or turn.thread != turns[turn.number - 2].thread:
            yield assigned("config", _config(plan, turn))
        if call.wait_ms:
            yield f"await sleep({call.wait_ms})"
        if ever_drains(plan.scenario) and (turn.number == 1 or not call.same_control):
            yield assigned("control", "new RunControl()")
        if turn.resends:
            yield assigned("lost", "(await graph.getState(config)).createdAt === before")
        if following and following.resends and (call.action == "start" or turn.resends):
            yield assigned("before", "(await graph.getState(config)).createdAt")
        if cut := call.cut:
            if cut.kind == "abort":
                yield assigned("aborter", "new AbortController()")
            reason = "" if cut.reason is None else literal(cut.reason)
            strike = _STRIKES.get(cut.kind) or f"() => control.requestDrain({reason})"
            delay = [str(cut.at.delay_ms)] if cut.at.delay_ms else []
            yield called("planFault", strike, literal(plan.moments(turn.number)), *delay)
        yield f"await call(() => {_work(plan, turn)})"
        yield from (note(p, _reading(plan, p)) for p in plan.probes if p.call == turn.number)


def _config(plan: Plan, turn: Turn) -> str:
    options = plan.scenario.options
    named = plan.scenario.store or options.idle_thread_id
    configurable = fields(
        thread_id=literal(f"thread{turn.thread}") if named else None,
        recursionLimit=plan.recursion_limit if options.misplace_limit else None,
    )
    return fields(
        configurable=None if configurable == "{}" else configurable,
        recursionLimit=None if options.misplace_limit else plan.recursion_limit,
        maxConcurrency=options.max_concurrency,
        durability=literal(options.durability)
        if plan.scenario.store and options.durability
        else None,
        outputKeys='["log"]' if options.only_log else None,
        streamMode=literal(options.stream) if options.stream else None,
        subgraphs=bool(options.stream and options.stream_subgraphs) or None,
    )


def _work(plan: Plan, turn: Turn) -> str:
    call, options, sent = turn.call, plan.scenario.options, _input(turn)
    is_last = turn.number == len(plan.scenario.calls)
    # Version 1.4 leaves answers by id in the caller's config, where the next call would find them.
    leaks = (sent.startswith("reply") or call.action == "repeat") and not is_last
    if turn.resends:
        sent = f"lost ? {_update(turn.resends, f'input {turn.number}')} : {sent}"
    if call.action == "edit":
        return called(
            "graph.updateState", "config", sent, *([literal(call.goto)] * bool(call.goto))
        )
    extras = fields(
        runId="crypto.randomUUID()" if options.run_id else None,
        control="control" if ever_drains(plan.scenario) else None,
        context=fields(secret=literal(f"context {turn.number}")) if call.context else None,
        signal="aborter.signal" if call.cut and call.cut.kind == "abort" else None,
    )
    config = "structuredClone(config)" if leaks else "config"
    if extras != "{}":
        config = f"{{ ...{config},{extras[1:]}"
    if options.stream:
        return f"consume(graph.stream({sent}, {config}))"
    return f"graph.invoke({sent}, {config})"


def _update(call: Call, token: str) -> str:
    return js.update(literal(token), call.keys, call.text, call.messages, "first")


def _input(turn: Turn) -> str:
    call = turn.call
    update = _update(call, turn.token)
    if call.action in ("start", "edit"):
        return update
    if call.action == "update":
        return called("new Command", update=update, goto=call.goto and literal(call.goto))
    if call.action == "repeat":
        return "now.answered ? new Command({ resume: now.answered }) : null"
    extra = update if call.with_update else None
    if turn.answers is None:
        return called(
            "reply",
            f"now.asked{_CHOSEN[call.answer]}",
            values=literal(call.values) if call.values else None,
            byId=call.by_id or None,
            update=extra,
        )
    if turn.answers:
        return called("new Command", resume=literal(turn.answers[0]), update=extra)
    return "null"


def _reading(plan: Plan, probe: Probe) -> str:
    """What the client can read once the call is over."""
    # An entrypoint has no values until it returns.
    values = "(saved.values ?? {})" if plan.scenario.graph.entrypoint else "saved.values"
    from_state = {
        "state": js.value_at(values, probe.detail),
        "next": "saved.next.length > 0",
        "open": "inOrder(saved.tasks.flatMap((each) => each.interrupts)).map((each) => each.value)",
    }
    if probe.topic in from_state:
        return f"await readState(config, (saved) => {from_state[probe.topic]})"
    return {
        "outcome": "now.outcome",
        "error": f"now.error && ({js.facet('now.error', probe.detail)})",
        "reason": "now.error?.reason",
        "questions": "now.asked.map((question) => question.value)",
        "result": js.value_at("now.result", probe.detail),
        "chunks": f"now.chunks[{literal(probe.detail)}] ?? []",
        "end": f"now.took > {probe.ms}",
        "stored": called("wasStored", literal(probe.detail)),
        "late": "now.lastWrite > now.began + now.took",
    }[probe.topic]
