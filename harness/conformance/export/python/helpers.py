"""The helpers of a Python script. Each is printed only if the script uses it."""

from collections.abc import Iterator

from ..layout import indented
from ..plan import STORE_BOUNDARY, Plan
from .spelling import INDENT, is_langgraph, literal, seconds

FIXED = {
    "REQUEST": 'REQUEST = httpx.Request("GET", "https://api.example.invalid/")  # Never sent.',
    "cache": "cache = InMemoryCache()",
    "counts": "counts = Counter()",
    "answered": "answered = {}  # The latest answers, by interrupt id.",
    "chunks": "chunks = []",
    "stored": "stored = []",
    "starts": "starts = []",
    "told": "told = []",
    "AppError": """\
class AppError(Exception):
    def __init__(self, message, *, detail):
        super().__init__(message)
        self.detail = detail""",
    **{
        name: f"class {name}(Exception):\n    pass"
        for name in ("FatalError", "AbortError", "GraphValueError")
    },
    "having": """\
def having(thing, **attributes):
    for name, value in attributes.items():
        setattr(thing, name, value)
    return thing""",
    "origin_of": '''\
def origin_of(error):
    """The function that raised it, going by its message."""
    found = re.search(r"\\(([^()]*) failed\\)", str(error))
    return found and found[1]''',
    "cause_of": """\
def cause_of(error):
    cause = getattr(error, "__cause__", None)
    return cause and type(cause).__name__""",
    "elapsed_fits": """\
def elapsed_fits(error):
    elapsed, limit = (getattr(error, name, None) or 0 for name in ("elapsed", "timeout"))
    return 0.9 * limit <= elapsed <= 2 * limit + 1""",
    "same_as_at_first": """\
def same_as_at_first(value):
    told.append(value)
    return None if value is None else value == told[0]""",
    "broken_predicate": 'def broken_predicate():\n    raise FatalError("the predicate broke")',
    "broken_reducer": 'def broken_reducer(old, new):\n    raise FatalError("the reducer broke")',
    "add_to_tally": """\
def add_to_tally(tally, name):
    return {**tally, name: tally.get(name, 0) + 1}""",
    "as_dict": "def as_dict(state):\n    return state if isinstance(state, dict) else vars(state)",
    "laps": """\
def laps(state, name):
    return sum(name in (entry, entry.rpartition("#")[0]) for entry in state.get("log", []))""",
    "idle": "@task\nasync def idle():\n    pass",
    "idle_sync": "@task\ndef idle_sync():\n    pass",
    "write_early": '''\
def write_early(key, value):
    """Write to the state before the node returns. There is no public way to."""
    get_config()["configurable"]["__pregel_send"]([(key, value)])''',
    "calling": """\
def calling(tools):
    calls = [{"name": tool.__name__, "args": {}, "id": tool.__name__} for tool in tools]
    return AIMessage("", tool_calls=calls)""",
    "was_stored": """\
def was_stored(text):
    return any(repr(text) in data for data in stored)""",
    "read_state": """\
def read_state(config, part):
    try:
        saved = graph.get_state(config)
    except Exception as error:
        print("get_state raised", repr(error))
        return "unreadable"
    return part(saved)""",
    "reply": '''\
def reply(questions, values=None, by_id=False, update=None):
    """Answer these questions, or resume with None if there are none."""
    if not questions:
        return None
    values = values or [f"answer {now.call + 1}.{n + 1}" for n in range(len(questions))]
    answered.clear()
    answered.update(zip([question.id for question in questions], itertools.cycle(values)))
    by_id = by_id or len(now.asked) > 1 or values[0] in (None, {})
    return Command(resume=dict(answered) if by_id else values[0], update=update)''',
    "abort": "def abort():\n    now.run.get_loop().call_soon_threadsafe(now.run.cancel)",
    "fail_next_write": "def fail_next_write():\n    now.failures = 1",
    "fail_every_write": 'def fail_every_write():\n    now.failures = float("inf")',
    "plan_fault": '''\
def plan_fault(strike, after, delay=0):
    """In the next call, strike once these moments have passed in turn."""
    now.strike, now.moments, now.delay = strike, after, delay''',
}


def fitted(plan: Plan) -> dict[str, str]:
    """The helpers that depend on the scenario."""
    crashes = plan.cuts("crash")
    alive = [f"{INDENT}if now.dead:", f"{INDENT * 2}return 0"] if crashes else []
    cancel = [] if plan.scenario.options.sync_calls else [f"{INDENT}now.run.cancel()"]
    helpers = {
        "PATIENCE": [f"PATIENCE = {plan.patience}  # Seconds until a call counts as hung."],
        "count": ["def count(*key):", *alive, "    counts[key] += 1", "    return counts[key]"],
        "crash": [
            "def crash():",
            '    """As if the process died: until the next call, nothing is saved or noted."""',
            "    now.dead = True",
            *cancel,
        ],
        "note": _note(plan),
        "reached": _reached(plan),
        "Saver": _saver(plan),
    }
    return {name: "\n".join(lines) for name, lines in helpers.items()}


def needs_saver(plan: Plan) -> bool:
    store = plan.scenario.store
    if store is None:
        return False
    threaded = store.kind == "sqlite" and not plan.scenario.options.sync_calls
    faults = plan.cuts("crash", "store-error", "store-outage") or plan.awaits(STORE_BOUNDARY)
    # Where an abort lands depends on each await, and an engine may skip those of its own saver.
    faults = faults or (plan.cuts("abort") and not is_langgraph(plan))
    return threaded or faults or not store.instant or bool(plan.watches("stored", "had", "late"))


def _note(plan: Plan) -> Iterator[str]:
    if plan.watches("build"):
        yield "note = observed.append"
        return
    if not plan.notes_values:
        yield "def note(what):"
        keep = 'observed.append(f"call {now.call}: {what}")'
    else:
        yield "def note(what, *values):"
        yield '    style = {"sort_keys": True, "ensure_ascii": False, "separators": (",", ":")}'
        yield "    shown = [json.dumps(value, default=repr, **style) for value in values]"
        keep = 'observed.append(": ".join([f"call {now.call}", what, *shown]))'
    yield from indented(
        ["if not now.dead:", INDENT + keep] if plan.cuts("crash") else [keep], INDENT
    )


def _reached(plan: Plan) -> Iterator[str]:
    yield "def reached(moment):"
    yield "    if now.moments[:1] == [moment]:"
    yield "        del now.moments[0]"
    if any(call.cut and call.cut.at.delay_ms for call in plan.scenario.calls):
        yield "        if not now.moments and now.delay:"
        yield "            loop = now.run.get_loop()"
        yield "            loop.call_soon_threadsafe(loop.call_later, now.delay, now.strike)"
        yield "        elif not now.moments:"
    else:
        yield "        if not now.moments:"
    yield "            now.strike()"


def _saver(plan: Plan) -> Iterator[str]:
    store, sync = plan.scenario.store, plan.scenario.options.sync_calls
    if store is None:
        return
    define, a, wait = ("def ", "", "") if sync else ("async def ", "a", "await ")
    yield f"class Saver({'InMemorySaver' if store.kind == 'memory' else 'SqliteSaver'}):"
    checkpoint_time = writes_time = ""
    if not store.instant:
        for name, times in (("checkpoint", store.checkpoint_ms), ("writes", store.writes_ms)):
            yield f"    {name}_seconds = itertools.cycle({[seconds(ms) for ms in times or (0,)]})"
        yield ""
        checkpoint_time, writes_time = (
            ", next(self.checkpoint_seconds)",
            ", next(self.writes_seconds)",
        )
    yield f"""\
    {define}{a}put(self, config, checkpoint, *rest):
        save = partial(super().put, config, checkpoint, *rest)
        return {wait}self.write(save, checkpoint["channel_values"]{checkpoint_time})

    {define}{a}put_writes(self, config, writes, task_id, task_path=""):
        save = partial(super().put_writes, config, list(writes), task_id, task_path)
        return {wait}self.write(save, writes{writes_time})
"""
    if store.kind == "sqlite" and not sync:
        yield "    async def aget_tuple(self, config):\n        return self.get_tuple(config)\n"
    yield f"    {define}write(self, save, data{'' if store.instant else ', seconds'}):"
    yield from indented(_write(plan), INDENT * 2)


def _write(plan: Plan) -> Iterator[str]:
    boundary = [f"reached({literal(STORE_BOUNDARY)})"] if plan.awaits(STORE_BOUNDARY) else []
    if plan.scenario.store and not plan.scenario.store.instant:
        clock = "time" if plan.scenario.options.sync_calls else "await asyncio"
        yield f"if seconds:\n    {clock}.sleep(seconds)"
    yield from boundary
    if plan.cuts("crash"):
        yield 'if now.dead:\n    raise ConnectionError("the process is dead")'
    if plan.cuts("store-error", "store-outage"):
        yield "if now.failures:\n    now.failures -= 1"
        yield '    raise ConnectionError("the store is down")'
    if not boundary and not plan.watches("stored", "had", "late"):
        yield "return save()"
        return
    yield "saved = save()"
    if plan.watches("stored", "had"):
        yield "stored.append(repr(data))"
    if plan.watches("late"):
        yield "now.last_write = time.monotonic()"
    yield from boundary
    yield "return saved"
