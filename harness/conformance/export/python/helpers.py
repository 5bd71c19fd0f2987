"""The helpers of a Python script, as `templates.py` reads them. It gets only those that it uses."""

from ..templates import facts_of, helpers_in
from .spelling import Python

# A sync call cannot be cancelled, so `within` leaves it on a thread of its own.
_HELPERS = r'''
REQUEST = httpx.Request("GET", "https://api.example.invalid/")  # Never sent.
cache = InMemoryCache()
chunks = []
starts = []
told = []

class AppError(Exception):
    pass  ?!detailed
    def __init__(self, message, *, detail):  ?detailed
        super().__init__(message)
        self.detail = detail

$plain_errors

def having(thing, **attributes):
    for name, value in attributes.items():
        setattr(thing, name, value)
    return thing

def origin_of(error):
    """The function that raised it, going by its message."""
    found = re.search(r"(\w+) failed\)?$", str(error))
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

def read_state(config, part):
    try:
        saved = graph.get_state(config)
    except Exception:
        return "unreadable"
    return part(saved)

${async}def logs_of(states):
    return {"logs": [state.values.get("log") ${async}for state in states]}

def within(seconds, work):
    return ThreadPoolExecutor().submit(work).result(seconds)

saver = Saver($connection)

class Saver($saver):
    checkpoint_seconds = itertools.cycle($checkpoint_seconds)  ?slow
    writes_seconds = itertools.cycle($writes_seconds)  ?slow
    stored = []  ?stored
    last_write = 0  ?late
    failures = 0  ?writes_fail
    dead = False  ?crashes
    countdown = 0  ?at_write

    def fail_writes(self, how_many):  ?writes_fail
        self.failures = how_many

    def crash(self):  ?crashes
        """As if the process died: nothing more is saved."""
        self.dead = True

    def plan(self, countdown, fault):  ?at_write
        """Each write counts twice, as it begins and as it ends."""
        self.countdown, self.fault = countdown, fault

    def count_down(self):  ?at_write
        self.countdown -= 1
        if self.countdown == 0:
            self.fault()

    ${async}def ${a}put(self, config, checkpoint, *rest):
        save = partial(super().put, config, checkpoint, *rest)
        return ${await}self.write(save$checkpoint_data$checkpoint_time)

    ${async}def ${a}put_writes(self, config, writes, task_id, task_path=""):
        save = partial(super().put_writes, config, list(writes), task_id, task_path)
        return ${await}self.write(save$writes_data$writes_time)

    async def aget_tuple(self, config):  ?sqlite ?!sync
        return self.get_tuple(config)

    ${async}def write(self, save$data$time):
        if seconds:  ?slow
            $sleep
        self.count_down()  ?at_write
        if self.dead:  ?crashes
            raise ConnectionError("the process is dead")
        if self.failures:  ?writes_fail
            self.failures -= 1
            raise ConnectionError("the checkpointer is down")
        self.stored.append(repr(data))  ?stored
        self.last_write = time.monotonic()  ?late
        return save()  ?!at_write
        saved = save()  ?at_write
        self.count_down()  ?at_write
        return saved  ?at_write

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
'''
CONNECTION = 'sqlite3.connect(":memory:", check_same_thread=False)'


def helpers(lang: Python) -> dict[str, str]:
    repro, sync, facts = lang.repro, lang.sync, facts_of(lang.repro)
    store, errors = repro.scenario.store, ("FatalError", "AbortError", "GraphValueError")
    sqlite = store and store.kind == "sqlite"
    facts |= {
        "sync": sync,
        "async": "" if sync else "async ",
        "await": "" if sync else "await ",
        "a": "" if sync else "a",
        "chunks": repro.watches("chunks"),
        "detailed": lang.has_details,
        "plain_errors": "\n".join(f"class {name}(Exception):\n    pass" for name in errors),
        "sqlite": sqlite,
        "saver": "SqliteSaver" if sqlite else "InMemorySaver",
        "connection": CONNECTION if sqlite else "",
        "sleep": lang.say("wait", time="seconds"),
        "time": ", seconds" if facts["slow"] else "",
        "data": ", data" if facts["stored"] else "",
    }
    for kind, data in (("checkpoint", 'checkpoint["channel_values"]'), ("writes", "writes")):
        facts[f"{kind}_seconds"] = [lang.time(ms) for ms in getattr(store, f"{kind}_ms", ()) or [0]]
        facts[f"{kind}_time"] = f", next(self.{kind}_seconds)" if facts["slow"] else ""
        facts[f"{kind}_data"] = f", {data}" if facts["stored"] else ""
    return helpers_in(_HELPERS, facts)
