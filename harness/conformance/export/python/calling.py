"""The helpers with which a Python script makes one call, and keeps how it ended."""

from collections.abc import Iterator

from ....targets.client import ever_drains
from ..layout import indented
from ..outline import foreseen_errors
from ..plan import CALL_STARTS, Plan
from .spelling import INDENT, literal, note

_SLIPS = ("AttributeError", "ImportError", "NameError", "TypeError")


def calling_helpers(plan: Plan, reads_questions: bool) -> dict[str, str]:
    helpers = {
        "consume": _consume(plan),
        "call": _call(plan, reads_questions),
        "give_up": _give_up(plan),
    }
    return {name: "\n".join(lines) for name, lines in helpers.items()}


def _consume(plan: Plan) -> Iterator[str]:
    prefix = "" if plan.scenario.options.sync_calls else "async "
    watched = bool(plan.watches("chunks"))
    yield f"{prefix}def consume(stream):"
    yield '    """Gather from a stream what invoke would return."""'
    yield "    values, asked = {}, {}"
    yield from ["    chunks.clear()"] * watched
    yield f"    {prefix}for *namespace, mode, chunk in stream:"
    yield """\
        if any(namespace):
            continue
        if mode != "custom":
            chunk = dict(chunk if isinstance(chunk, dict) else vars(chunk))
            asked |= {question.id: question for question in chunk.pop("__interrupt__", [])}
        if mode == "values" and chunk:
            values = chunk"""
    if watched:
        yield """\
        if mode == "updates":
            chunk = {name: update for name, update in chunk.items() if update is not None}
        if chunk:
            chunks.append((mode, chunk))"""
    yield '    return {**values, "__interrupt__": list(asked.values())}'


def _call(plan: Plan, reads_questions: bool) -> Iterator[str]:
    sync, timed = plan.scenario.options.sync_calls, plan.watches("start", "end", "late")
    starts = [f"reached({literal(CALL_STARTS)})"] if plan.awaits(CALL_STARTS) else []
    if starts and not sync:
        yield f"async def begin(work):\n    {starts[0]}\n    return await work\n\n"
    yield f"{'def' if sync else 'async def'} call(work):"
    lines = ["now.call, now.result, now.error = now.call + 1, {}, None"]
    lines += ["now.began = time.monotonic()"] if timed else []
    result = "work()" if sync else f"await asyncio.wait_for(work, timeout={plan.patience})"
    if sync and plan.may_hang:
        lines += ["timer = threading.Timer(PATIENCE, give_up)", "timer.start()"]
    if _needs_a_task(plan):
        lines.append(f"now.run = asyncio.ensure_future({'begin(work)' if starts else 'work'})")
        lines.append("await asyncio.wait([now.run], timeout=PATIENCE)")
        result = "now.run.result()"
    is_dict = plan.scenario.graph.state == "typed-dict"
    attempt = [
        *(starts if sync else []),
        f"now.result = {result} or {{}}" if is_dict else f"now.result = as_dict({result} or {{}})",
        'now.outcome = "paused" if now.result.get("__interrupt__") else "returned"',
    ]
    lines += ["try:", *indented(attempt, INDENT), *_catches(plan)]
    lines += ["now.took = time.monotonic() - now.began"] if timed else []
    lines += ["timer.cancel()"] if sync and plan.may_hang else []
    if reads_questions:
        # An engine may list a question twice, which must not shift the numbers of the answers.
        lines.append('asked = {q.value: q for q in now.result.get("__interrupt__", [])}')
        lines.append("now.asked = [asked[value] for value in sorted(asked)]")
    lines += _aftermath(plan)
    yield from indented(lines, INDENT)


def _needs_a_task(plan: Plan) -> bool:
    """To cancel the call, or to walk away from it."""
    cuts = any(call.cut for call in plan.scenario.calls)
    return not plan.scenario.options.sync_calls and (cuts or plan.may_hang)


def _catches(plan: Plan) -> Iterator[str]:
    if _needs_a_task(plan):
        yield 'except asyncio.InvalidStateError:\n    now.outcome = "hung"'
    if plan.cuts("abort"):
        yield 'except asyncio.CancelledError:\n    now.outcome = "aborted"'
    if ever_drains(plan.scenario):
        yield 'except GraphDrained as error:\n    now.error, now.outcome = error, "drained"'
    if slips := [name for name in _SLIPS if name not in foreseen_errors(plan)]:
        yield f"except ({', '.join(slips)}):\n    raise  # This script does not fit this engine."
    cancels = plan.cuts("crash") or "CancelledError" in foreseen_errors(plan)
    others = "(Exception, asyncio.CancelledError)" if cancels else "Exception"
    yield f"except {others} as error:"
    yield '    now.error, now.outcome = error, f"raised {type(error).__name__}"'


def _aftermath(plan: Plan) -> Iterator[str]:
    if any(call.cut for call in plan.scenario.calls):
        yield "now.moments = []"
    if plan.cuts("store-error", "store-outage"):
        yield "now.failures = 0"
    if plan.leaves_work_behind and not plan.scenario.options.sync_calls:
        yield "if leftovers := asyncio.all_tasks() - {asyncio.current_task()}:"
        yield f"    await asyncio.wait(leftovers, timeout={round(1.2 * plan.seconds + 1, 1)})"
    if plan.cuts("crash"):
        yield "if now.dead:"
        yield '    now.dead, now.outcome, now.result, now.asked = False, "crashed", {}, []'
    yield 'print(f"call {now.call} {now.outcome}:", now.error or now.result)'


def _give_up(plan: Plan) -> Iterator[str]:
    """A sync call cannot be cancelled, so a hung one ends the script from another thread."""
    yield "def give_up():"
    yield from (f"    {note(probe, literal('hung'))}" for probe in plan.watches("outcome"))
    yield "    code = verdict()\n    sys.stdout.flush()\n    os._exit(code)"
