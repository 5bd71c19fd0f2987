// State schemas with the keys that a scenario uses, and the values written to them.

import { FatalError, marker } from "./errors.mjs";

const LISTS = new Set(["log", "draft", "echo", "votes", "brittle"]);
const UNTRACKED = new Set(["scratch", "loose"]);

/** Each value but a vote ends in the token and names its key, so that it can be traced. */
export function updateFor(token, keys, text) {
  const entries = keys.map((key) => [key, key === "votes" ? "aye" : `${text}${key}=${token}`]);
  return Object.fromEntries(entries.map(([key, value]) => [key, LISTS.has(key) ? [value] : value]));
}

export function messageUpdate(engine, token, edits) {
  return edits.map(({ id, form, text }) => {
    const content = `${text}${token}`;
    if (form === "remove") return new engine.messages.RemoveMessage({ id: `id-${id}` });
    if (form === "tuple") return ["user", content];
    return { role: "user", content, ...(id && { id: `id-${id}` }) };
  });
}

const append = (items, more) => [...items, ...more];
const count = (counts, value) => ({ ...counts, [value]: (counts[value] ?? 0) + 1 });

function broken() {
  throw new FatalError(`the reducer broke ${marker(0, "reducer")}`);
}

/** A key's type and, if it has a reducer, the type of its updates and its first value. */
function field({ lib, z }, key) {
  const list = (value, reducer) => ({ value, update: value, reducer, empty: () => [] });
  if (LISTS.has(key)) return list(z.array(z.string()), key === "brittle" ? broken : append);
  if (key === "messages") return list(z.array(z.any()), lib.messagesStateReducer);
  if (key === "tally") {
    const value = z.record(z.string(), z.number());
    return { value, update: z.string(), reducer: count, empty: () => ({}) };
  }
  return { value: key === "mistyped" ? z.number() : z.string() };
}

const fields = (engine, keys, define) =>
  Object.fromEntries(keys.map((key) => [key, define(field(engine, key), key)]));

function stateSchema(engine, keys) {
  const { MessagesValue, ReducedValue, StateSchema, UntrackedValue } = engine.lib;
  const define = ({ value, update, reducer, empty }, key) => {
    if (key === "messages") return MessagesValue;
    if (UNTRACKED.has(key)) return new UntrackedValue(value, { guard: key === "scratch" });
    if (!reducer) return value.optional();
    return new ReducedValue(value.default(empty), { inputSchema: update, reducer });
  };
  return new StateSchema(fields(engine, keys, define));
}

function annotation(engine, keys, reduces = () => true) {
  const { Annotation } = engine.lib;
  const define = ({ reducer, empty }, key) =>
    reducer && reduces(key) ? Annotation({ reducer, default: empty }) : Annotation();
  return Annotation.Root(fields(engine, keys, define));
}

function zodObject(engine, keys) {
  const define = ({ value, update, reducer: fn, empty }) => {
    if (!fn) return value.optional();
    const meta = { reducer: { fn, schema: update.optional() }, default: empty };
    return engine.withLangGraph(value.optional(), meta);
  };
  return engine.z.object(fields(engine, keys, define));
}

/** Only a StateSchema has untracked values, and an Annotation has no types at run time. */
function maker(kind, keys) {
  if (keys.some((key) => UNTRACKED.has(key))) return stateSchema;
  if (kind === "dataclass" && !keys.includes("mistyped")) return annotation;
  return kind === "pydantic" ? zodObject : stateSchema;
}

// Making a schema costs as much as running a small graph.
const made = new Map();

/** The `state`, `input` and `output` of a StateGraph. */
export function schemasOf(engine, graph, keys) {
  const make = maker(graph.state, keys);
  const schema = (chosen) => {
    const name = `${make.name} ${chosen}`;
    if (!made.has(name)) made.set(name, make(engine, chosen));
    return made.get(name);
  };
  if (!graph.narrow_io) return { state: schema(keys) };
  const narrow = schema(keys.filter((key) => key !== "private"));
  return { state: schema(keys), input: narrow, output: narrow };
}

/** Around a nested graph: takes each key whole from it, but for the shared `echo` reducer. */
export const outerSchema = (engine, keys) => annotation(engine, keys, (key) => key === "echo");
