"""The helpers of a JS script, as `templates.py` reads them. It gets only those that it uses."""

from typing import get_args

from ....model.history import CallEnded
from ....model.policies import BuiltinErrorType
from ..language import OPENAI_CLASSES
from ..templates import facts_of, helpers_in
from .spelling import JavaScript

_SLIPS = ("Reference", "Type")
"""The errors that mean that a script does not fit its engine, and that it never catches."""
_NATIVE = ("Exception", "ReferenceError", "SyntaxError", "TypeError")
_NAMED = (
    *("AppError", "FatalError", "GraphValueError", "HTTPError", "SocketError", "AxiosError"),
    *(name for name in get_args(BuiltinErrorType) if name not in _NATIVE),
)
# The OpenAI SDK's classes leave `name` alone.
_UNNAMED = (*OPENAI_CLASSES.values(), "APIError", "APIConnectionError", "APIConnectionTimeoutError")
_HELPERS = r"""
const cache = new InMemoryCache();
const chunks = {};
const starts = [];
const told = [];
const sleep = (ms, value) => new Promise((wake) => setTimeout(wake, ms, value));
const append = (a, b) => a.concat(b);
const between = (low, number, high) => low <= number && number <= high;
$error_classes

function having(error, fields) {
  return Object.defineProperties(error, Object.getOwnPropertyDescriptors(fields));
}

function classOf(error) {
  if (!(error instanceof Error)) return error == null ? null : typeof error;
  return error.name === "Error" ? error.constructor.name : error.name;
}

// The function that threw it, going by its message.
function originOf(error) {
  return /(\w+) failed\)?$/.exec(error?.message ?? error)?.[1];
}

function elapsedFits({ elapsed = 0, timeout = 0 } = {}) {
  return 0.9 * timeout <= elapsed && elapsed <= 2 * timeout + 1000;
}

function sameAsAtFirst(value) {
  told.push(value);
  return value == null ? null : value === told[0];
}

function orNull(value) {
  return value && Object.keys(value).length ? value : null;
}

function brokenPredicate() {
  throw new FatalError("the predicate broke");
}

function brokenReducer() {
  throw new FatalError("the reducer broke");
}

function addToTally(tally, name) {
  return { ...tally, [name]: (tally[name] ?? 0) + 1 };
}

function laps(state, name) {
  return (state.log ?? []).filter((entry) => entry.replace(/#\d+$/, "") === name).length;
}

function unlessAborted(signal, promise) {
  return new Promise((resolve, reject) => {
    promise.then(resolve, reject);
    signal?.throwIfAborted();
    signal?.addEventListener("abort", () => reject(signal.reason));
  });
}

function holdThread(ms) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

// A task may fail before its turn to be awaited comes.
function started(promises) {
  for (const promise of promises) promise.catch(() => {});
  return promises;
}

// Write to the state before the node returns. There is no public way to.
function writeEarly(config, key, value) {
  config.configurable.__pregel_send([[key, value]]);
}

function useTools(functions, config) {
  const about = { description: "A tool.", schema: z.object({}) };
  const tools = functions.map((run) => tool(run, { name: run.name, ...about }));
  const tool_calls = functions.map(({ name }) => ({ name, args: {}, id: name }));
  const messages = [new AIMessage({ content: "", tool_calls })];
  return new ToolNode(tools).invoke({ messages }, config);
}

function readState(config, part) {
  return graph.getState({ configurable: config.configurable }).then(part, () => "unreadable");
}

function inOrder(interrupts) {
  const distinct = new Map(interrupts.map((each) => [each.id + each.value, each]));
  return [...distinct.values()].sort((one, other) => (one.value < other.value ? -1 : 1));
}

function questions(interrupts) {
  return [...new Map(interrupts.map((it) => [it.id + it.value, it.value])).values()].sort();
}

const caught = (e) => (/^($slips)Error/.test(e) ? Promise.reject(e) : { error: e });

class Saver extends MemorySaver {
  checkpointMs = $checkpoint_ms;  ?slow
  writesMs = $writes_ms;  ?slow
  stored = [];  ?stored

  failWrites(howMany) {  ?writes_fail
    this.failures = howMany;
  }

  crash() {  ?crashes
    this.dead = true; // As if the process died: nothing more is saved.
  }

  plan(countdown, fault) {  ?at_write
    Object.assign(this, { countdown, fault }); // A write counts as it begins and as it ends.
  }

  put(config, checkpoint, ...rest) {
    return this.write(() => super.put(config, checkpoint, ...rest)$checkpoint_data$checkpoint_time);
  }

  putWrites(config, [...writes], ...rest) {
    return this.write(() => super.putWrites(config, writes, ...rest)$writes_data$writes_time);
  }

  async write(save$data$time) {
    const ms = delays.shift();  ?slow
    delays.push(ms);  ?slow
    if (ms) await sleep(ms);  ?slow
    if (--this.countdown === 0) this.fault();  ?at_write
    if (this.dead) throw new Error("the process is dead");  ?crashes
    if (this.failures-- > 0) throw new Error("the checkpointer is down");  ?writes_fail
    this.stored.push(JSON.stringify(data));  ?stored
    this.lastWrite = performance.now();  ?late
    return save();  ?!at_write
    const saving = save();  ?at_write
    if (--this.countdown === 0) this.fault();  ?at_write
    return saving;  ?at_write
  }
}

const saver = new Saver();

async function logsOf(states) {
  const logs = [];
  for await (const { values } of states) logs.push(values.log ?? null);
  return { logs };
}

async function consume(stream) {
  // Gather from a stream what invoke would return.
  let [values, asked] = [{}, []];
  for (const mode in chunks) delete chunks[mode];  ?chunks
  for await (const [${namespace}mode, chunk] of await stream) {
    if (namespace.length) continue;  ?namespace
    const { __interrupt__ = [], ...rest } = mode === "custom" ? {} : chunk;
    asked.push(...__interrupt__);
    if (mode === "values" && Object.keys(rest).length) values = rest;
    for (const name in rest) if (rest[name] == null) delete rest[name];  ?chunks
    const shown = mode === "custom" ? chunk : orNull(rest);  ?chunks
    if (shown) (chunks[mode] ??= []).push(shown);  ?chunks
  }
  return { ...values, __interrupt__: asked };
}
"""


def helpers(lang: JavaScript) -> dict[str, str]:
    repro, facts = lang.repro, facts_of(lang.repro)
    raised = {end.error.type for end in repro.comparison.events(CallEnded) if end.error}
    slips = (name for name in _SLIPS if f"{name}Error" not in raised)
    facts |= {
        "chunks": repro.watches("chunks"),
        "slips": "|".join(slips) or "Syntax",
        "namespace": "namespace, " if repro.scenario.options.stream_subgraphs else "",
        "time": ", delays" if facts["slow"] else "",
        "data": ", data" if facts["stored"] else "",
        "error_classes": "\n".join(f"class {n} extends Error {{}}" for n in (*_NAMED, *_UNNAMED)),
    }
    for kind, data in (("checkpoint", "checkpoint.channel_values"), ("writes", "writes")):
        facts[f"{kind}_ms"] = list(getattr(repro.scenario.store, f"{kind}_ms", ()) or [0])
        facts[f"{kind}_time"] = f", this.{kind}Ms" if facts["slow"] else ""
        facts[f"{kind}_data"] = f", {data}" if facts["stored"] else ""
    found = helpers_in(_HELPERS, facts)
    return found | {name: f'{found[name]}\n{name}.prototype.name = "{name}";' for name in _NAMED}
