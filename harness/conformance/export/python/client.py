"""The client's calls, in Python."""

from collections.abc import Iterator

from ....model.scenario import Call
from ....targets.client import ever_drains
from ..layout import indented
from ..outline import Turn, turns_of
from ..plan import Plan
from ..probes import Probe
from . import spelling as py
from .spelling import INDENT, called, literal, note

_STRIKES = {
    "crash": "crash",
    "abort": "abort",
    "store-error": "fail_next_write",
    "store-outage": "fail_every_write",
}
_CHOSEN = {"all": "", "first": "[:1]", "last": "[-1:]", "none": "[:0]"}


def main_function(plan: Plan) -> str:
    lines: list[str] = []
    turns = list(turns_of(plan))
    for turn, following in zip(turns, (*turns[1:], None), strict=True):
        if turn.number == 1 or turn.thread != turns[turn.number - 2].thread:
            lines.append(f"config = {_config(plan, turn)}")
        if following and following.resends and (turn.call.action == "start" or turn.resends):
            lines.append("before = graph.get_state(config).created_at")
        lines += _call(plan, turn)
        lines += (note(p, _reading(plan, p)) for p in plan.probes if p.call == turn.number)
    head = "def main():" if plan.scenario.options.sync_calls else "async def main():"
    return "\n".join((head, *indented(lines, INDENT)))


def _config(plan: Plan, turn: Turn) -> str:
    options = plan.scenario.options
    named = plan.scenario.store or options.idle_thread_id
    configurable: dict[str, object] = {"thread_id": f"thread{turn.thread}"} if named else {}
    config: dict[str, object] = {"configurable": configurable}
    if (limit := plan.recursion_limit) is not None:
        (configurable if options.misplace_limit else config)["recursion_limit"] = limit
    if options.max_concurrency:
        config["max_concurrency"] = options.max_concurrency
    return literal({key: value for key, value in config.items() if value != {}})


def _call(plan: Plan, turn: Turn) -> Iterator[str]:
    call, options = turn.call, plan.scenario.options
    sync, drains = options.sync_calls, ever_drains(plan.scenario)
    if call.wait_ms:
        yield f"{'time' if sync else 'await asyncio'}.sleep({py.seconds(call.wait_ms)})"
    if drains and (turn.number == 1 or not call.same_control):
        yield "control = RunControl()"
    if options.run_id:
        yield 'config["run_id"] = uuid.uuid4()'
    sent = _input(turn)
    if turn.resends:
        yield "lost = graph.get_state(config).created_at == before"
        sent = f"{_update(turn.resends, f'input {turn.number}')} if lost else {sent}"
    if call.action == "edit":
        method = "graph.update_state" if sync else "graph.aupdate_state"
        work = called(method, "config", sent, as_node=call.goto and literal(call.goto))
    else:
        verb = ("" if sync else "a") + ("stream" if options.stream else "invoke")
        work = called(
            f"graph.{verb}",
            sent,
            "config",
            durability=literal(options.durability)
            if plan.scenario.store and options.durability
            else None,
            control="control" if drains else None,
            context=literal({"secret": f"context {turn.number}"}) if call.context else None,
            output_keys='["log"]' if options.only_log else None,
            stream_mode=literal(options.stream) if options.stream else None,
            subgraphs=bool(options.stream and options.stream_subgraphs) or None,
        )
        work = f"consume({work})" if options.stream else work
    if cut := call.cut:
        reason = () if cut.reason is None else (literal(cut.reason),)
        strike = _STRIKES.get(cut.kind) or f"lambda: {called('control.request_drain', *reason)}"
        delay = py.seconds(cut.at.delay_ms) or None
        yield called("plan_fault", strike, after=literal(plan.moments(turn.number)), delay=delay)
    yield f"call(lambda: {work})" if sync else f"await call({work})"


def _update(call: Call, token: str) -> str:
    return py.update(literal(token), call.keys, call.text, call.messages, "first")


def _input(turn: Turn) -> str:
    call = turn.call
    update = _update(call, turn.token)
    if call.action in ("start", "edit"):
        return update
    if call.action == "update":
        return called("Command", update=update, goto=call.goto and literal(call.goto))
    if call.action == "repeat":
        return "Command(resume=dict(answered)) if answered else None"
    extra = update if call.with_update else None
    if turn.answers is None:
        return called(
            "reply",
            f"now.asked{_CHOSEN[call.answer]}",
            values=literal(call.values) if call.values else None,
            by_id=call.by_id or None,
            update=extra,
        )
    if turn.answers:
        return called("Command", resume=literal(turn.answers[0]), update=extra)
    return "None"


def _reading(plan: Plan, probe: Probe) -> str:
    """What the client can read once the call is over."""
    # An entrypoint has no values until it returns.
    values = "(saved.values or {})" if plan.scenario.graph.entrypoint else "saved.values"
    from_state = {
        "state": py.value_at(values, probe.detail),
        "next": "bool(saved.next)",
        "open": "sorted(question.value for question in saved.interrupts)",
    }
    if probe.topic in from_state:
        return f"read_state(config, lambda saved: {from_state[probe.topic]})"
    return {
        "outcome": "now.outcome",
        "error": f"now.error and ({py.facet('now.error', probe.detail)})",
        "reason": 'getattr(now.error, "reason", None)',
        "questions": "[question.value for question in now.asked]",
        "result": py.value_at("now.result", probe.detail),
        "chunks": f"[chunk for mode, chunk in chunks if mode == {literal(probe.detail)}]",
        "end": f"now.took > {py.seconds(probe.ms)}",
        "stored": called("was_stored", literal(probe.detail)),
        "late": "now.last_write > now.began + now.took",
    }[probe.topic]
