"""The helpers of a Python script, as `templates.py` reads them. It gets only those that it uses."""

from ..templates import facts_of, helpers_in
from .spelling import Python

_SLIPS = ("AttributeError", "ImportError", "NameError", "TypeError")
# `call` drops an interrupt that is listed twice, which must not shift the numbers of the answers.
# A sync call cannot be cancelled, so `give_up` ends the script from another thread.
_HELPERS = r'''
REQUEST = httpx.Request("GET", "https://api.example.invalid/")  # Never sent.
cache = InMemoryCache()
counts = Counter()
answered = {}  # The latest answers, by interrupt id.
chunks = []
stored = []
starts = []
told = []
PATIENCE = $patience  # Seconds until a call counts as hung.

class AppError(Exception):
    def __init__(self, message, *, detail):
        super().__init__(message)
        self.detail = detail

$plain_errors

def having(thing, **attributes):
    for name, value in attributes.items():
        setattr(thing, name, value)
    return thing

def origin_of(error):
    """The function that raised it, going by its message."""
    found = re.search(r"\(([^()]*) failed\)", str(error))
    return found and found[1]

def cause_of(error):
    cause = getattr(error, "__cause__", None)
    return cause and type(cause).__name__

def elapsed_fits(error):
    elapsed, limit = (getattr(error, name, None) or 0 for name in ("elapsed", "timeout"))
    return 0.9 * limit <= elapsed <= 2 * limit + 1

def same_as_at_first(value):
    told.append(value)
    return None if value is None else value == told[0]

def broken_predicate():
    raise FatalError("the predicate broke")

def broken_reducer(old, new):
    raise FatalError("the reducer broke")

def add_to_tally(tally, name):
    return {**tally, name: tally.get(name, 0) + 1}

def as_dict(state):
    return state if isinstance(state, dict) else vars(state)

def laps(state, name):
    return sum(name in (entry, entry.rpartition("#")[0]) for entry in state.get("log", []))

@task
async def idle():
    pass

@task
def idle_sync():
    pass

def write_early(key, value):
    """Write to the state before the node returns. There is no public way to."""
    get_config()["configurable"]["__pregel_send"]([(key, value)])

def calling(tools):
    calls = [{"name": tool.__name__, "args": {}, "id": tool.__name__} for tool in tools]
    return AIMessage("", tool_calls=calls)

def was_stored(text):
    return any(repr(text) in data for data in stored)

def read_state(config, part):
    try:
        saved = graph.get_state(config)
    except Exception as error:
        print("get_state raised", repr(error))
        return "unreadable"
    return part(saved)

${async}def logs_of(states):
    return {"logs": [state.values.get("log") ${async}for state in states]}

def reply(interrupts, values=None, by_id=False, update=None):
    """Answer these interrupts, or resume with None if there are none."""
    if not interrupts:
        return None
    values = values or [f"answer {now.call + 1}.{n + 1}" for n in range(len(interrupts))]
    answered.clear()
    answered.update(zip([each.id for each in interrupts], itertools.cycle(values)))
    by_id = by_id or len(now.asked) > 1 or values[0] in (None, {})
    return Command(resume=dict(answered) if by_id else values[0], update=update)

def abort():
    now.run.get_loop().call_soon_threadsafe(now.run.cancel)

def fail_writes(how_many):
    now.failures = how_many

def plan_fault(inject, after, delay=0):
    """In the next call, inject a fault once these moments have passed in turn."""
    now.inject, now.moments, now.delay = inject, after, delay

def count(*key):
    if now.dead:  ?crashes
        return 0
    counts[key] += 1
    return counts[key]

def crash():
    """As if the process died: until the next call, nothing is saved or noted."""
    now.dead = True
    now.run.cancel()  ?!sync

def note(what):  ?!with_values
    if not now.dead:  ?crashes
        observed.append(f"call {now.call}: {what}")
    observed.append(f"call {now.call}: {what}")  ?!crashes
def note(what, *values):  ?with_values
    style = {"sort_keys": True, "ensure_ascii": False, "separators": (",", ":")}
    shown = [json.dumps(value, default=repr, **style) for value in values]
    if not now.dead:  ?crashes
        observed.append(": ".join([f"call {now.call}", what, *shown]))
    observed.append(": ".join([f"call {now.call}", what, *shown]))  ?!crashes
note = observed.append  ?build

def reached(moment):
    if now.moments[:1] == [moment]:
        del now.moments[0]
        if not now.moments and now.delay:  ?delayed
            loop = now.run.get_loop()
            loop.call_soon_threadsafe(loop.call_later, now.delay, now.inject)
        elif not now.moments:  ?delayed
            now.inject()
        if not now.moments:  ?!delayed
            now.inject()

class Saver($saver):
    checkpoint_seconds = itertools.cycle($checkpoint_seconds)  ?slow
    writes_seconds = itertools.cycle($writes_seconds)  ?slow

    ${async}def ${a}put(self, config, checkpoint, *rest):
        save = partial(super().put, config, checkpoint, *rest)
        return ${await}self.write(save, checkpoint["channel_values"]$checkpoint_time)

    ${async}def ${a}put_writes(self, config, writes, task_id, task_path=""):
        save = partial(super().put_writes, config, list(writes), task_id, task_path)
        return ${await}self.write(save, writes$writes_time)

    async def aget_tuple(self, config):  ?sqlite ?!sync
        return self.get_tuple(config)

    ${async}def write(self, save, data$time):
        if seconds:  ?slow
            $sleep
        $at_write  ?at_write
        if now.dead:  ?crashes
            raise ConnectionError("the process is dead")
        if now.failures:  ?writes_fail
            now.failures -= 1
            raise ConnectionError("the checkpointer is down")
        return save()  ?!after_write
        saved = save()  ?after_write
        stored.append(repr(data))  ?stored
        now.last_write = time.monotonic()  ?late
        $at_write  ?at_write
        return saved  ?after_write

${async}def consume(stream):
    """Gather from a stream what invoke would return."""
    values, asked = {}, {}
    chunks.clear()  ?chunks
    ${async}for *namespace, mode, chunk in stream:
        if any(namespace):
            continue
        if mode != "custom":
            chunk = dict(chunk if isinstance(chunk, dict) else vars(chunk))
            asked |= {each.id: each for each in chunk.pop("__interrupt__", [])}
        if mode == "values" and chunk:
            values = chunk
        if mode == "updates":  ?chunks
            chunk = {name: update for name, update in chunk.items() if update is not None}
        if chunk:  ?chunks
            chunks.append((mode, chunk))
    return {**values, "__interrupt__": list(asked.values())}

async def begin(work):
    $at_start
    return await work

${async}def call(work):
    now.call, now.result, now.error = now.call + 1, {}, None
    now.began = time.monotonic()  ?timed
    timer = threading.Timer(PATIENCE, give_up)  ?sync ?may_hang
    timer.start()  ?sync ?may_hang
    now.run = asyncio.ensure_future(begin(work))  ?as_task ?at_start
    now.run = asyncio.ensure_future(work)  ?as_task ?!at_start
    await asyncio.wait([now.run], timeout=PATIENCE)  ?as_task
    try:
        $at_start  ?sync ?at_start
        now.result = $returned or {}  ?dict_state
        now.result = as_dict($returned or {})  ?!dict_state
        now.outcome = "paused" if now.result.get("__interrupt__") else "returned"
    except asyncio.InvalidStateError:  ?as_task
        now.outcome = "hung"
    except asyncio.CancelledError:  ?aborts
        now.outcome = "aborted"
    except GraphDrained as error:  ?drains
        now.error, now.outcome = error, "drained"
    except ($slips):  ?slips
        raise  # This script does not fit this engine.
    except $others as error:
        now.error, now.outcome = error, f"raised {type(error).__name__}"
    now.took = time.monotonic() - now.began  ?timed
    timer.cancel()  ?sync ?may_hang
    asked = {q.value: q for q in now.result.get("__interrupt__", [])}  ?asks
    now.asked = [asked[value] for value in sorted(asked)]  ?asks
    now.moments = []  ?faults
    now.failures = 0  ?writes_fail
    if leftovers := asyncio.all_tasks() - {asyncio.current_task()}:  ?leftovers ?!sync
        await asyncio.wait(leftovers, timeout=$grace)
    if now.dead:  ?crashes
        now.dead, now.outcome, now.result, now.asked = False, "crashed", {}, []
    print(f"call {now.call} {now.outcome}:", now.error or now.result)

def give_up():
    $note_hung  ?note_hung
    code = verdict()
    sys.stdout.flush()
    os._exit(code)
'''


def helpers(lang: Python, asks: bool) -> dict[str, str]:
    """`asks` is whether the script reads the interrupts that a call returned."""
    repro, sync, facts = lang.repro, lang.sync, facts_of(lang.repro)
    store, foreseen = repro.scenario.store, repro.errors_raised
    as_task = not sync and (facts["faults"] or repro.may_hang)  # To cancel it, or to walk away.
    awaited = f"await asyncio.wait_for(work, timeout={repro.patience})"
    cancels = facts["crashes"] or "CancelledError" in foreseen
    errors = ("FatalError", "AbortError", "GraphValueError")
    facts |= {
        "sync": sync,
        "async": "" if sync else "async ",
        "await": "" if sync else "await ",
        "a": "" if sync else "a",
        "asks": asks,
        "as_task": as_task,
        "may_hang": repro.may_hang,
        "patience": repro.patience,
        "grace": round(1.2 * repro.seconds + 1, 1),
        "returned": "work()" if sync else "now.run.result()" if as_task else awaited,
        "dict_state": repro.scenario.graph.state == "typed-dict",
        "slips": ", ".join(name for name in _SLIPS if name not in foreseen),
        "others": "(Exception, asyncio.CancelledError)" if cancels else "Exception",
        "note_hung": "\n    ".join('note("hung")' for _ in repro.watches("outcome")),
        "plain_errors": "\n".join(f"class {name}(Exception):\n    pass" for name in errors),
        "sqlite": store and store.kind == "sqlite",
        "saver": "SqliteSaver" if store and store.kind == "sqlite" else "InMemorySaver",
        "after_write": facts["at_write"] or facts["stored"] or facts["late"],
        "sleep": lang.say("wait", time="seconds"),
        "time": ", seconds" if facts["slow"] else "",
    }
    for kind in ("checkpoint", "writes"):
        facts[f"{kind}_seconds"] = [lang.time(ms) for ms in getattr(store, f"{kind}_ms", ()) or [0]]
        facts[f"{kind}_time"] = f", next(self.{kind}_seconds)" if facts["slow"] else ""
    return helpers_in(_HELPERS, facts)
