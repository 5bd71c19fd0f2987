"""The helpers of a JavaScript script. Each is printed only if the script uses it."""

from collections.abc import Iterator
from typing import get_args

from ....model.policies import BuiltinErrorType
from ....targets.client import ever_drains
from ..layout import indented
from ..outline import OPENAI_CLASSES, foreseen_errors
from ..plan import CALL_STARTS, STORE_BOUNDARY, Plan
from .functions import block
from .spelling import INDENT, literal

_NATIVE = ("Exception", "ReferenceError", "SyntaxError", "TypeError")
_NAMED = (
    *("AppError", "FatalError", "GraphValueError", "HTTPError", "SocketError", "AxiosError"),
    *(name for name in get_args(BuiltinErrorType) if name not in _NATIVE),
)
# The OpenAI SDK's classes leave `name` alone.
_UNNAMED = (*OPENAI_CLASSES.values(), "APIError", "APIConnectionError", "APIConnectionTimeoutError")

FIXED = {
    "cache": "const cache = new InMemoryCache();",
    "counts": "const counts = new Map();",
    "stored": "const stored = [];",
    "starts": "const starts = [];",
    "told": "const told = [];",
    "append": "const append = (list, more) => [...list, ...more];",
    "between": "const between = (low, number, high) => low <= number && number <= high;",
    **{n: f'class {n} extends Error {{}}\n{n}.prototype.name = "{n}";' for n in _NAMED},
    **{name: f"class {name} extends Error {{}}" for name in _UNNAMED},
    "having": """\
function having(error, fields) {
  return Object.defineProperties(error, Object.getOwnPropertyDescriptors(fields));
}""",
    "classOf": """\
function classOf(error) {
  if (!(error instanceof Error)) return typeof error;
  return error.name === "Error" ? error.constructor.name : error.name;
}""",
    "originOf": """\
// The function that threw it, going by its message.
function originOf(error) {
  return /\\(([^()]*) failed\\)/.exec(error.message ?? error)?.[1];
}""",
    "elapsedFits": """\
function elapsedFits({ elapsed = 0, timeout = 0 }) {
  return 0.9 * timeout <= elapsed && elapsed <= 2 * timeout + 1000;
}""",
    "sameAsAtFirst": """\
function sameAsAtFirst(value) {
  told.push(value);
  return value == null ? null : value === told[0];
}""",
    "orNull": """\
function orNull(value) {
  return value && Object.keys(value).length ? value : null;
}""",
    "brokenPredicate": """\
function brokenPredicate() {
  throw new FatalError("the predicate broke");
}""",
    "brokenReducer": 'function brokenReducer() {\n  throw new FatalError("the reducer broke");\n}',
    "addToTally": """\
function addToTally(tally, name) {
  return { ...tally, [name]: (tally[name] ?? 0) + 1 };
}""",
    "laps": """\
function laps(state, name) {
  return (state.log ?? []).filter((entry) => entry.replace(/#\\d+$/, "") === name).length;
}""",
    "sleep": """\
function sleep(ms, signal) {
  return new Promise((wake, stop) => {
    signal?.throwIfAborted();
    signal?.addEventListener("abort", () => stop(signal.reason));
    setTimeout(wake, ms);
  });
}""",
    "unlessAborted": """\
function unlessAborted(signal, promise) {
  return new Promise((resolve, reject) => {
    promise.then(resolve, reject);
    signal?.throwIfAborted();
    signal?.addEventListener("abort", () => reject(signal.reason));
  });
}""",
    "holdThread": """\
function holdThread(ms) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}""",
    "started": """\
// A task may fail before its turn to be awaited comes.
function started(promises) {
  for (const promise of promises) promise.catch(() => {});
  return promises;
}""",
    "writeEarly": """\
// Write to the state before the node returns. There is no public way to.
function writeEarly(config, key, value) {
  config.configurable.__pregel_send([[key, value]]);
}""",
    "useTools": """\
function useTools(functions, config) {
  const about = { description: "A tool.", schema: z.object({}) };
  const tools = functions.map((run) => tool(run, { name: run.name, ...about }));
  const tool_calls = functions.map(({ name }) => ({ name, args: {}, id: name }));
  const messages = [new AIMessage({ content: "", tool_calls })];
  return new ToolNode(tools).invoke({ messages }, config);
}""",
    "wasStored": """\
function wasStored(text) {
  return stored.some((data) => data.includes(JSON.stringify(text)));
}""",
    "readState": """\
function readState(config, part) {
  return graph.getState({ configurable: config.configurable }).then(part, () => "unreadable");
}""",
    "inOrder": """\
function inOrder(questions) {
  const distinct = new Map(questions.map((each) => [each.id + each.value, each]));
  return [...distinct.values()].sort((one, other) => (one.value < other.value ? -1 : 1));
}""",
    "reply": """\
// Answer these questions, or resume with null if there are none.
function reply(questions, { values, byId, update } = {}) {
  if (!questions.length) return null;
  values ??= questions.map((_, n) => `answer ${now.call}.${n + 1}`);
  now.answered = Object.fromEntries(questions.map(({ id }, n) => [id, values[n % values.length]]));
  byId ||= now.asked.length > 1 || ["null", "{}"].includes(JSON.stringify(values[0]));
  return new Command({ resume: byId ? now.answered : values[0], update });
}""",
    "crash": """\
// As if the process died: until the next call, nothing is saved or noted.
function crash() {
  now.dead = true;
  now.end("crashed");
}""",
    "failNextWrite": "function failNextWrite() {\n  now.failures = 1;\n}",
    "failEveryWrite": "function failEveryWrite() {\n  now.failures = Infinity;\n}",
    "planFault": """\
// In the next call, strike once these moments have passed in turn.
function planFault(strike, moments, delay = 0) {
  Object.assign(now, { strike, moments, delay });
}""",
    "reached": """\
function reached(moment) {
  if (now.moments[0] !== moment) return;
  now.moments.shift();
  if (now.moments.length) return;
  if (now.delay) setTimeout(now.strike, now.delay);
  else now.strike();
}""",
}


def fitted(plan: Plan, reads_questions: bool) -> dict[str, str]:
    """The helpers that depend on the scenario."""
    alive = ["if (now.dead) return;"] if plan.cuts("crash") else []
    count = [
        "const key = JSON.stringify(parts);",
        "return counts.set(key, (counts.get(key) ?? 0) + 1).get(key);",
    ]
    has_values = plan.notes_values
    helpers = {
        "PATIENCE": [f"const PATIENCE = {plan.patience * 1000}; // Until a call counts as hung."],
        "count": block("function count(...parts)", [*alive, *count]),
        "note": block(f"function note(what{', ...values' * has_values})", [*alive, *_note(plan)]),
        "Saver": _saver(plan),
        "consume": block("async function consume(stream)", list(_consume(plan))),
        "call": block("async function call(work)", list(_call(plan, reads_questions))),
    }
    return {name: "\n".join(lines) for name, lines in helpers.items()}


def needs_saver(plan: Plan) -> bool:
    store = plan.scenario.store
    faults = plan.cuts("crash", "store-error", "store-outage") or plan.awaits(STORE_BOUNDARY)
    return bool(store and (faults or not store.instant or plan.watches("stored", "had", "late")))


def _note(plan: Plan) -> Iterator[str]:
    if plan.watches("build"):
        yield "observed.push(what);"
        return
    if not plan.notes_values:
        yield "observed.push(`call ${now.call}: ${what}`);"
        return
    if any("{" in line for line in (*plan.faulty, *plan.expected)):
        yield "const sortKeys = (_, value) =>"
        yield "  value?.constructor !== Object ? value"
        yield "    : Object.fromEntries(Object.entries(value).sort());"
        yield "const shown = values.map((value) => JSON.stringify(value ?? null, sortKeys));"
    else:
        yield "const shown = values.map((value) => JSON.stringify(value ?? null));"
    yield 'observed.push([`call ${now.call}`, what, ...shown].join(": "));'


def _saver(plan: Plan) -> Iterator[str]:
    store = plan.scenario.store
    if store is None:
        return
    yield "class Saver extends MemorySaver {"
    first = second = ""
    if not store.instant:
        yield f"  checkpointMs = {list(store.checkpoint_ms or (0,))};"
        yield f"  writesMs = {list(store.writes_ms or (0,))};\n"
        first, second = ", this.checkpointMs", ", this.writesMs"
    yield f"""\
  put(config, checkpoint, ...rest) {{
    const save = () => super.put(config, checkpoint, ...rest);
    return this.write(save, checkpoint.channel_values{first});
  }}

  putWrites(config, [...writes], ...rest) {{
    return this.write(() => super.putWrites(config, writes, ...rest), writes{second});
  }}
"""
    head = f"async write(save, data{'' if store.instant else ', delays'})"
    yield from indented(block(head, list(_write(plan))), INDENT)
    yield "}"


def _write(plan: Plan) -> Iterator[str]:
    boundary = [f"reached({literal(STORE_BOUNDARY)});"] if plan.awaits(STORE_BOUNDARY) else []
    dead = ["if (now.dead) return new Promise(() => {});"] if plan.cuts("crash") else []
    if plan.scenario.store and not plan.scenario.store.instant:
        yield "const ms = delays.shift();\ndelays.push(ms);\nif (ms) await sleep(ms);"
    yield from (*boundary, *dead)
    if plan.cuts("store-error", "store-outage"):
        failure = 'throw having(new Error("the store is down"), { code: "ECONNREFUSED" });'
        yield from block("if (now.failures)", ["now.failures -= 1;", failure])
    yield "const saving = save();"
    if plan.watches("stored", "had"):
        yield "stored.push(JSON.stringify(data));"
    if plan.watches("late"):
        yield "now.lastWrite = performance.now();"
    yield from (*boundary, *(dead if boundary else []))
    yield "return saving;"


def _consume(plan: Plan) -> Iterator[str]:
    nested, watched = plan.scenario.options.stream_subgraphs, plan.watches("chunks")
    yield "// Gather from a stream what invoke would return."
    yield "let [values, asked] = [{}, []];"
    yield from ["now.chunks = {};"] if watched else []
    body = ["if (namespace.length) continue;"] if nested else []
    body += [
        'const { __interrupt__ = [], ...rest } = mode === "custom" ? {} : chunk;',
        "asked.push(...__interrupt__);",
        'if (mode === "values" && Object.keys(rest).length) values = rest;',
    ]
    if watched:
        body.append("for (const name in rest) if (rest[name] == null) delete rest[name];")
        body.append('const shown = mode === "custom" ? chunk : orNull(rest);')
        body.append("if (shown) (now.chunks[mode] ??= []).push(shown);")
    parts = "[namespace, mode, chunk]" if nested else "[mode, chunk]"
    yield from block(f"for await (const {parts} of await stream)", body)
    yield "return { ...values, __interrupt__: asked };"


def _call(plan: Plan, reads_questions: bool) -> Iterator[str]:
    timed = plan.watches("start", "end", "late")
    yield "now.call += 1;"
    yield from ["now.began = performance.now();"] if timed else []
    run = ["now.end = end;"] if plan.cuts("crash") else []
    run.append(f'setTimeout(end, {plan.patience * 1000}, "hung");')
    run += [f"reached({literal(CALL_STARTS)});"] if plan.awaits(CALL_STARTS) else []
    run += ["if (now.dead) return;"] if plan.awaits(CALL_STARTS) and plan.cuts("crash") else []
    run.append("work().then((result) => end({ result }), (error) => end({ error }));")
    yield from block("const ending = await new Promise((end) =>", run, "});")
    yield from ["now.took = performance.now() - now.began;"] if timed else []
    yield "const { result, error } = ending;"
    yield "Object.assign(now, { result: result ?? {}, error, outcome: outcomeOf(ending) });"
    yield from ["now.asked = inOrder(result?.__interrupt__ ?? []);"] if reads_questions else []
    yield from ["now.moments = [];"] if any(call.cut for call in plan.scenario.calls) else []
    yield from ["now.failures = 0;"] if plan.cuts("store-error", "store-outage") else []
    if plan.leaves_work_behind:
        yield f"await sleep({round(plan.seconds * 1200) + 200}); // For whatever is still running."
    yield from ["now.dead = false;"] if plan.cuts("crash") else []
    yield "console.log(`call ${now.call} ${now.outcome}:`, error?.message ?? now.result);"


def outcome_of(plan: Plan) -> str:
    lines = [
        'if (typeof ending === "string") return ending;',
        'if (ending.result?.__interrupt__?.length) return "paused";',
        'if ("result" in ending) return "returned";',
        "const name = classOf(ending.error);",
    ]
    if slips := [n for n in ("ReferenceError", "TypeError") if n not in foreseen_errors(plan)]:
        lines.append("// These mean that the script does not fit this engine.")
        lines.append(f"if ({literal(slips)}.includes(name)) throw ending.error;")
    if plan.cuts("abort"):
        lines.append('const isAbort = name === "AbortError" || ending.error.message === "Abort";')
        lines.append('if (isAbort && !originOf(ending.error)) return "aborted";')
    if ever_drains(plan.scenario):
        lines.append('if (name === "GraphDrained") return "drained";')
    return "\n".join(block("function outcomeOf(ending)", [*lines, "return `raised ${name}`;"]))
