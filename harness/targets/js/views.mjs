// Read the engine's values and errors as JSON, for the history.

const MARKER = /\((predicate|reducer|store|)#(\d+)\)/g;
const TOKEN = /#\d+$/;
const ROLES = { human: "user", ai: "assistant" };
const CAUSES_SHOWN = 3;
// The first three have fields of their own in a view; the engine stamps the last on every error.
const NOT_ATTRIBUTES = new Set(["name", "message", "stack", "pregelTaskId"]);
const ADAPTER_FOLDER = new URL(".", import.meta.url).href;

export const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));

/** Leave out what the scenario leaves to the engine. */
export const given = (fields) =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value != null));

export const isObject = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function asJson(value) {
  if (Array.isArray(value)) return value.map(asJson);
  if (!isObject(value)) return value ?? null;
  if (typeof value.getType === "function") return message(value);
  if (value.lg_name === "Send") return { node: value.node, arg: asJson(value.args) };
  if (value.lg_name === "Command") {
    const { graph, update, resume, goto } = value;
    return asJson({ graph, update, resume, goto });
  }
  return mapValues(value, asJson);
}

export function stateValues(state) {
  const values = asJson(state);
  return given(isObject(values) ? values : { value: values });
}

function message(found) {
  // An id that the engine made up is random, and only its presence matters.
  const id = found.id && !found.id.startsWith("id-") ? "generated" : (found.id ?? null);
  const shown = { id, role: ROLES[found.getType()] ?? found.getType(), content: found.content };
  const { tool_call_id, status = "success" } = found;
  return tool_call_id ? { ...shown, tool_call_id, status } : shown;
}

/** Each string in the data that ends like a token. */
export function tokensIn(value) {
  if (typeof value === "string") return TOKEN.test(value) ? [value] : [];
  if (typeof value !== "object" || value === null || value instanceof Error) return [];
  return Object.values(value).flatMap(tokensIn);
}

export function viewOf(error, causes = CAUSES_SHOWN) {
  const text = String(error?.message ?? error);
  const [, source, number] = [...text.matchAll(MARKER)].at(-1) ?? [];
  const view = {
    type: typeOf(error),
    message: text,
    origin: source === "" || source === "predicate" ? Number(number) || null : null,
    injected: source === "" ? "body" : source,
  };
  if (!(error instanceof Error)) return view;
  const inner = (each) => viewOf(each, causes - 1);
  return {
    ...view,
    lineage: lineage(error),
    attributes: attributes(error),
    cause: causes && error.cause != null ? inner(error.cause) : null,
    members: causes && error instanceof AggregateError ? error.errors.map(inner) : [],
    timeout: view.type === "NodeTimeoutError" ? timeoutView(error) : null,
  };
}

function typeOf(error) {
  if (!(error instanceof Error)) return typeof error;
  return error.name === "Error" ? error.constructor.name : error.name;
}

function lineage(object) {
  const prototype = Object.getPrototypeOf(object);
  if (prototype === Object.prototype) return [];
  return [`js.${prototype.constructor.name}`, ...lineage(prototype)];
}

function attributes(error) {
  const nested = { "response.status": error.response?.status, "error.code": error.error?.code };
  const plain = ([name, value]) =>
    !NOT_ATTRIBUTES.has(name) && ["string", "number", "boolean"].includes(typeof value);
  return Object.fromEntries(Object.entries({ ...error, ...nested }).filter(plain));
}

function timeoutView({ node = null, kind = null, elapsed, timeout, runTimeout, idleTimeout }) {
  const times = { elapsed, timeout, run_timeout: runTimeout, idle_timeout: idleTimeout };
  return { node, kind, ...mapValues(times, (ms) => (ms == null ? null : ms / 1000)) };
}

/** Thrown by the adapter's own code, and not on purpose. No engine may be blamed for that. */
export function isAdapterBug(error) {
  if (!(error instanceof Error)) return false;
  if (error instanceof AggregateError) return error.errors.some(isAdapterBug);
  if (String(error.message).search(MARKER) >= 0) return false;
  return Boolean(/^ +at .*$/m.exec(error.stack)?.[0].includes(ADAPTER_FOLDER));
}
