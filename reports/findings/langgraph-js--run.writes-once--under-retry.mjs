// run.writes-once: What a node reads, and what a run returns, holds each earlier superstep's writes
// exactly once, and nothing from an attempt that failed or was replaced.
//
// Seen on langgraph-js 1.7.5: expected a|b#6 applied; observed the result holds ['a|b#1', 'a|b#2']
// (waits are rescaled below)
//
// Run it with Node 20 or later, from a file beside node_modules. It exits 1 if the bug shows, 0 if
// it does not, and 2 if the script itself broke.

// What the notes below record on an engine without the bug:
const EXPECTED = [
  'call 1: a got back: ["a|b#1","a|b#2"]',
  'call 1: a got back: ["a|b#3","a|b#4"]',
  'call 1: a got back: ["a|b#5","a|b#6"]',
  "call 1: a|b started",
  "call 1: a|b started",
  "call 1: a|b started",
  "call 1: a|b started",
  "call 1: a|b started",
  "call 1: a|b started",
  'call 2: a got back: ["a|b#5","a|b#6"]',
  'call 2: a got back: ["a|b#7","a|b#8"]',
  'call 2: a got back: ["a|b#9","a|b#10"]',
  "call 2: a|b started",
  "call 2: a|b started",
  "call 2: a|b started",
  "call 2: a|b started",
];
// What they record when the bug shows:
const FAULTY = [
  'call 1: a got back: ["a|b#1","a|b#2"]',
  'call 1: a got back: ["a|b#3","a|b#4"]',
  'call 1: a got back: ["a|b#5","a|b#6"]',
  "call 1: a|b started",
  "call 1: a|b started",
  "call 1: a|b started",
  "call 1: a|b started",
  "call 1: a|b started",
  "call 1: a|b started",
  'call 2: a got back: ["a|b#1","a|b#2"]',
  'call 2: a got back: ["a|b#3","a|b#4"]',
  'call 2: a got back: ["a|b#5","a|b#6"]',
];
const observed = [];
const now = { call: 0 };

async function main() {
  const { MemorySaver, ReducedValue, START, StateGraph, StateSchema } =
    await import("@langchain/langgraph");
  const { z } = await import("zod");

  const counts = new Map();

  const append = (list, more) => [...list, ...more];

  class AppError extends Error {}
  AppError.prototype.name = "AppError";

  const State = new StateSchema({
    log: new ReducedValue(z.array(z.string()).default(() => []), { reducer: append }),
  });

  async function a_b_node(state) {
    const token = "a|b#" + count("a|b");
    note("a|b started");
    return { log: [token] };
  }

  async function a_b_router(state) {
    const token = "a|b:router#" + count("a|b:router");
    return laps(state, "a|b") < 2 ? "b" : [];
  }

  async function a_node(state, config) {
    const token = "a#" + count("a");
    note("a got back", (await a_subgraph.invoke({ log: [] }, config)).log);
    throw new AppError("(a failed)");
  }

  const a_subgraph_builder = new StateGraph(State);
  a_subgraph_builder.addNode("b", a_b_node);
  a_subgraph_builder.addEdge(START, "b");
  a_subgraph_builder.addConditionalEdges("b", a_b_router);
  const a_subgraph = a_subgraph_builder.compile();

  const builder = new StateGraph(State);
  builder.addNode("a", a_node, { retryPolicy: { initialInterval: 200, jitter: false } });
  builder.addEdge(START, "a");
  const graph = builder.compile({ checkpointer: new MemorySaver() });

  let config = { configurable: { thread_id: "thread1" } };
  await call(() => graph.invoke({ log: ["input 1"] }, config));
  await call(() => graph.invoke(null, config));

  // The rest only makes the calls, keeps the notes and compares them.

  function classOf(error) {
    if (!(error instanceof Error)) return typeof error;
    return error.name === "Error" ? error.constructor.name : error.name;
  }

  function laps(state, name) {
    return (state.log ?? []).filter((entry) => entry.replace(/#\d+$/, "") === name).length;
  }

  function count(...parts) {
    const key = JSON.stringify(parts);
    return counts.set(key, (counts.get(key) ?? 0) + 1).get(key);
  }

  function note(what, ...values) {
    const shown = values.map((value) => JSON.stringify(value ?? null));
    observed.push([`call ${now.call}`, what, ...shown].join(": "));
  }

  async function call(work) {
    now.call += 1;
    const ending = await new Promise((end) => {
      setTimeout(end, 22000, "hung");
      work().then((result) => end({ result }), (error) => end({ error }));
    });
    const { result, error } = ending;
    Object.assign(now, { result: result ?? {}, error, outcome: outcomeOf(ending) });
    console.log(`call ${now.call} ${now.outcome}:`, error?.message ?? now.result);
  }

  function outcomeOf(ending) {
    if (typeof ending === "string") return ending;
    if (ending.result?.__interrupt__?.length) return "paused";
    if ("result" in ending) return "returned";
    const name = classOf(ending.error);
    // These mean that the script does not fit this engine.
    if (["ReferenceError", "TypeError"].includes(name)) throw ending.error;
    return `raised ${name}`;
  }
}

function finish() {
  for (const [title, lines] of [["expected", EXPECTED], ["observed", observed]]) {
    console.log([`${title}:`, ...(lines.length ? lines : ["nothing"])].join("\n  "));
  }
  const saw = (lines) => JSON.stringify(observed.toSorted()) === JSON.stringify(lines.toSorted());
  const caveat = saw(EXPECTED) ? "" : " as recorded: compare the notes";
  console.log(saw(FAULTY) ? "The bug shows." : `The bug does not show${caveat}.`);
  process.exit(saw(FAULTY) ? 1 : 0);
}

function broke(error) {
  console.error(error);
  process.exit(2);
}

process.env.LANGSMITH_TRACING = process.env.LANGSMITH_TRACING_V2 = "false";
process.env.LANGCHAIN_TRACING = process.env.LANGCHAIN_TRACING_V2 = "false";
process.on("uncaughtException", broke);
process.on("unhandledRejection", (error) => console.log(`unhandled rejection: ${error}`));
main().then(finish, broke);
