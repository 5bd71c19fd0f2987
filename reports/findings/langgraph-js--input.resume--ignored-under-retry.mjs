// input.resume: `Command(resume=...)` runs the paused body again from its top, and this time
// `interrupt` returns the answer, whatever its value.
//
// Seen on langgraph-js 1.7.5: expected a|b|c?1 returns 'answer 2.1'; observed it paused again
// (waits are rescaled below)
//
// Run it with Node 20 or later, from a file beside node_modules. It exits 1 if the bug shows, 0 if
// it does not, and 2 if the script itself broke.

// What the notes below record on an engine without the bug:
const EXPECTED = [
  'call 2: a|b|c got the answer: "a|b|c?1": "answer 2.1"',
  "call 2: returned",
];
// What they record when the bug shows:
const FAULTY = ["call 2: paused"];
const observed = [];
const now = { call: 0 };

async function main() {
  const { Command, MemorySaver, ReducedValue, START, StateGraph, StateSchema, interrupt } =
    await import("@langchain/langgraph");
  const { z } = await import("zod");

  const counts = new Map();

  const append = (list, more) => [...list, ...more];

  class AppError extends Error {}
  AppError.prototype.name = "AppError";

  const State = new StateSchema({
    log: new ReducedValue(z.array(z.string()).default(() => []), { reducer: append }),
  });

  async function a_b_c_node(state) {
    note("a|b|c got the answer", "a|b|c?1", interrupt("a|b|c?1"));
    return { log: ["a|b|c"] };
  }

  async function a_b_node(state, config) {
    if (count("a|b, step 1") <= 1) {
      throw new AppError("(a|b failed)");
    }
    await a_b_subgraph.invoke({ log: [] }, config);
    return { log: ["a|b"] };
  }

  async function a_node(state, config) {
    await a_subgraph.invoke({ log: [] }, config);
    return { log: ["a"] };
  }

  const a_b_subgraph_builder = new StateGraph(State);
  a_b_subgraph_builder.addNode("c", a_b_c_node);
  a_b_subgraph_builder.addEdge(START, "c");
  const a_b_subgraph = a_b_subgraph_builder.compile();

  const a_subgraph_builder = new StateGraph(State);
  a_subgraph_builder.addNode("b", a_b_node);
  a_subgraph_builder.addEdge(START, "b");
  const a_subgraph = a_subgraph_builder.compile();

  const builder = new StateGraph(State);
  builder.addNode("a", a_node, { retryPolicy: { initialInterval: 200, jitter: false } });
  builder.addEdge(START, "a");
  const graph = builder.compile({ checkpointer: new MemorySaver() });

  let config = { configurable: { thread_id: "thread1" } };
  await call(() => graph.invoke({ log: ["input 1"] }, config));
  await call(() => graph.invoke(new Command({ resume: "answer 2.1" }), config));
  note(now.outcome);

  // The rest only makes the calls, keeps the notes and compares them.

  function classOf(error) {
    if (!(error instanceof Error)) return typeof error;
    return error.name === "Error" ? error.constructor.name : error.name;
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
      setTimeout(end, 20000, "hung");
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
