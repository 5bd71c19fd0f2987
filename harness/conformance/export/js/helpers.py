"""The helpers of a JS script, as `templates.py` reads them. It gets only those that it uses."""

from typing import get_args

from ....model.policies import BuiltinErrorType
from ..language import OPENAI_CLASSES
from ..templates import facts_of, helpers_in
from .spelling import JavaScript

_NATIVE = ("Exception", "ReferenceError", "SyntaxError", "TypeError")
_NAMED = (
    *("AppError", "FatalError", "GraphValueError", "HTTPError", "SocketError", "AxiosError"),
    *(name for name in get_args(BuiltinErrorType) if name not in _NATIVE),
)
# The OpenAI SDK's classes leave `name` alone.
_UNNAMED = (*OPENAI_CLASSES.values(), "APIError", "APIConnectionError", "APIConnectionTimeoutError")
_HELPERS = r"""
const cache = new InMemoryCache();
const counts = new Map();
const stored = [];
const starts = [];
const told = [];
const append = (list, more) => [...list, ...more];
const between = (low, number, high) => low <= number && number <= high;
$error_classes

function having(error, fields) {
  return Object.defineProperties(error, Object.getOwnPropertyDescriptors(fields));
}

function classOf(error) {
  if (!(error instanceof Error)) return typeof error;
  return error.name === "Error" ? error.constructor.name : error.name;
}

// The function that threw it, going by its message.
function originOf(error) {
  return /\(([^()]*) failed\)/.exec(error.message ?? error)?.[1];
}

function elapsedFits({ elapsed = 0, timeout = 0 }) {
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

function sleep(ms, signal) {
  return new Promise((wake, stop) => {
    signal?.throwIfAborted();
    signal?.addEventListener("abort", () => stop(signal.reason));
    setTimeout(wake, ms);
  });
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

function wasStored(text) {
  return stored.some((data) => data.includes(JSON.stringify(text)));
}

function readState(config, part) {
  return graph.getState({ configurable: config.configurable }).then(part, () => "unreadable");
}

function inOrder(interrupts) {
  const distinct = new Map(interrupts.map((each) => [each.id + each.value, each]));
  return [...distinct.values()].sort((one, other) => (one.value < other.value ? -1 : 1));
}

// Answer these interrupts, or resume with null if there are none.
function reply(interrupts, { values, byId, update } = {}) {
  if (!interrupts.length) return null;
  values ??= interrupts.map((_, n) => `answer ${now.call}.${n + 1}`);
  now.answered = Object.fromEntries(interrupts.map(({ id }, n) => [id, values[n % values.length]]));
  byId ||= now.asked.length > 1 || ["null", "{}"].includes(JSON.stringify(values[0]));
  return new Command({ resume: byId ? now.answered : values[0], update });
}

// As if the process died: until the next call, nothing is saved or noted.
function crash() {
  now.dead = true;
  now.end("crashed");
}

// In the next call, inject a fault once these moments have passed in turn.
function planFault(inject, moments, delay = 0) {
  Object.assign(now, { inject, moments, delay });
}

function reached(moment) {
  if (now.moments[0] !== moment) return;
  now.moments.shift();
  if (now.moments.length) return;
  if (now.delay) setTimeout(now.inject, now.delay);
  else now.inject();
}

const PATIENCE = $patience; // Until a call counts as hung.

function count(...parts) {
  if (now.dead) return;  ?crashes
  const key = JSON.stringify(parts);
  return counts.set(key, (counts.get(key) ?? 0) + 1).get(key);
}

function note(what) {  ?!with_values
  if (now.dead) return;  ?crashes
  observed.push(what);  ?build
  observed.push(`call ${now.call}: ${what}`);  ?!build
}
function note(what, ...values) {  ?with_values
  if (now.dead) return;  ?crashes
  const sortKeys = (_, value) =>  ?objects
    value?.constructor !== Object ? value
      : Object.fromEntries(Object.entries(value).sort());
  const shown = values.map((value) => JSON.stringify(value ?? null, sortKeys));  ?objects
  const shown = values.map((value) => JSON.stringify(value ?? null));  ?!objects
  observed.push([`call ${now.call}`, what, ...shown].join(": "));
}

class Saver extends MemorySaver {
  checkpointMs = $checkpoint_ms;  ?slow
  writesMs = $writes_ms;  ?slow

  put(config, checkpoint, ...rest) {
    const save = () => super.put(config, checkpoint, ...rest);
    return this.write(save, checkpoint.channel_values$checkpoint_time);
  }

  putWrites(config, [...writes], ...rest) {
    return this.write(() => super.putWrites(config, writes, ...rest), writes$writes_time);
  }

  async write(save, data$time) {
    const ms = delays.shift();  ?slow
    delays.push(ms);  ?slow
    if (ms) await sleep(ms);  ?slow
    $at_write;  ?at_write
    if (now.dead) return new Promise(() => {});  ?crashes
    if (now.failures) {  ?writes_fail
      now.failures -= 1;
      throw having(new Error("the checkpointer is down"), { code: "ECONNREFUSED" });
    }
    const saving = save();
    stored.push(JSON.stringify(data));  ?stored
    now.lastWrite = performance.now();  ?late
    $at_write;  ?at_write
    if (now.dead) return new Promise(() => {});  ?at_write ?crashes
    return saving;
  }
}

async function logsOf(states) {
  const logs = [];
  for await (const { values } of states) logs.push(values.log ?? null);
  return { logs };
}

async function consume(stream) {
  // Gather from a stream what invoke would return.
  let [values, asked] = [{}, []];
  now.chunks = {};  ?chunks
  for await (const [${namespace}mode, chunk] of await stream) {
    if (namespace.length) continue;  ?namespace
    const { __interrupt__ = [], ...rest } = mode === "custom" ? {} : chunk;
    asked.push(...__interrupt__);
    if (mode === "values" && Object.keys(rest).length) values = rest;
    for (const name in rest) if (rest[name] == null) delete rest[name];  ?chunks
    const shown = mode === "custom" ? chunk : orNull(rest);  ?chunks
    if (shown) (now.chunks[mode] ??= []).push(shown);  ?chunks
  }
  return { ...values, __interrupt__: asked };
}

async function call(work) {
  now.call += 1;
  now.began = performance.now();  ?timed
  const ending = await new Promise((end) => {
    now.end = end;  ?crashes
    setTimeout(end, $patience, "hung");
    $at_start;  ?at_start
    if (now.dead) return;  ?at_start ?crashes
    work().then((result) => end({ result }), (error) => end({ error }));
  });
  now.took = performance.now() - now.began;  ?timed
  const { result, error } = ending;
  Object.assign(now, { result: result ?? {}, error, outcome: outcomeOf(ending) });
  now.asked = inOrder(result?.__interrupt__ ?? []);  ?asks
  now.moments = [];  ?faults
  now.failures = 0;  ?writes_fail
  await sleep($grace); // For whatever is still running.  ?leftovers
  now.dead = false;  ?crashes
  console.log(`call ${now.call} ${now.outcome}:`, error?.message ?? now.result);
}

function outcomeOf(ending) {
  if (typeof ending === "string") return ending;
  if (ending.result?.__interrupt__?.length) return "paused";
  if ("result" in ending) return "returned";
  const name = classOf(ending.error);
  // These mean that the script does not fit this engine.  ?slips
  if ([$slips].includes(name)) throw ending.error;  ?slips
  const isAbort = name === "AbortError" || ending.error.message === "Abort";  ?aborts
  if (isAbort && !originOf(ending.error)) return "aborted";  ?aborts
  if (name === "GraphDrained") return "drained";  ?drains
  return `raised ${name}`;
}
"""


def helpers(lang: JavaScript, asks: bool) -> dict[str, str]:
    """`asks` is whether the script reads the interrupts that a call returned."""
    repro, facts = lang.repro, facts_of(lang.repro)
    slips = (name for name in ("ReferenceError", "TypeError") if name not in repro.errors_raised)
    facts |= {
        "asks": asks,
        "patience": repro.patience * 1000,
        "grace": round(repro.seconds * 1200) + 200,
        "slips": ", ".join(map(lang.literal, slips)),
        "objects": any("{" in line for line in (*repro.faulty, *repro.expected)),
        "namespace": "namespace, " if repro.scenario.options.stream_subgraphs else "",
        "time": ", delays" if facts["slow"] else "",
        "error_classes": "\n".join(f"class {n} extends Error {{}}" for n in (*_NAMED, *_UNNAMED)),
    }
    for kind in ("checkpoint", "writes"):
        facts[f"{kind}_ms"] = list(getattr(repro.scenario.store, f"{kind}_ms", ()) or [0])
        facts[f"{kind}_time"] = f", this.{kind}Ms" if facts["slow"] else ""
    found = helpers_in(_HELPERS, facts)
    return found | {name: f'{found[name]}\n{name}.prototype.name = "{name}";' for name in _NAMED}
