// drain.retrying: Retries play out before a drain applies. If they run out, the handler or the
// error wins.
//
// Seen on langgraph-js 1.7.5: expected a retry of b:(__start__:router:0) after attempt 1; observed
// the engine gave up (waits are rescaled below)
//
// Run it with Node 20 or later, from a file beside node_modules. It exits 1 if the bug shows, 0 if
// it does not, and 2 if the script itself broke.

// What the notes below record on an engine without the bug:
const EXPECTED = [
  "call 1: b started",
  "call 1: b started",
  "call 1: b started",
  "call 1: b started",
  "call 1: paused",
];
// What they record when the bug shows:
const FAULTY = [
  "call 1: b started",
  "call 1: b started",
  "call 1: b started",
  "call 1: drained",
];
const observed = [];
const now = { call: 0 };

async function main() {
  const { MemorySaver, ReducedValue, RunControl, START, Send, StateGraph, StateSchema, interrupt } =
    await import("@langchain/langgraph");
  const { z } = await import("zod");

  const append = (list, more) => [...list, ...more];

  class AppError extends Error {}
  AppError.prototype.name = "AppError";

  const State = new StateSchema({
    log: new ReducedValue(z.array(z.string()).default(() => []), { reducer: append }),
  });

  async function start_router(state) {
    return [
      "a",
      new Send("b", { sent: "__start__:router:0", by: "__start__:router", text: "" }),
      new Send("b", { sent: "__start__:router:1", by: "__start__:router", text: "" }),
    ];
  }

  async function a_node(state) {
    interrupt("a?1");
    return { log: ["a"] };
  }

  async function b_c_node(state) {
    return { log: ["b|c"] };
  }

  async function b_node(state, config) {
    note("b started");
    await b_subgraph.invoke({ log: [] }, config);
    config.control.requestDrain();
    throw new AppError("(b failed)");
  }

  const b_subgraph_builder = new StateGraph(State);
  b_subgraph_builder.addNode("c", b_c_node);
  b_subgraph_builder.addEdge(START, "c");
  const b_subgraph = b_subgraph_builder.compile();

  const builder = new StateGraph(State);
  builder.addNode("a", a_node);
  builder.addNode("b", b_node, { retryPolicy: { initialInterval: 200, jitter: false } });
  builder.addConditionalEdges(START, start_router);
  const graph = builder.compile({ checkpointer: new MemorySaver() });

  let config = { configurable: { thread_id: "thread1" } };
  let control = new RunControl();
  await call(() => graph.invoke({ log: ["input 1"] }, { ...config, control }));
  note(now.outcome);

  // The rest only makes the calls, keeps the notes and compares them.

  function classOf(error) {
    if (!(error instanceof Error)) return typeof error;
    return error.name === "Error" ? error.constructor.name : error.name;
  }

  function sleep(ms, signal) {
    return new Promise((wake, stop) => {
      signal?.throwIfAborted();
      signal?.addEventListener("abort", () => stop(signal.reason));
      setTimeout(wake, ms);
    });
  }

  function note(what) {
    observed.push(`call ${now.call}: ${what}`);
  }

  async function call(work) {
    now.call += 1;
    const ending = await new Promise((end) => {
      setTimeout(end, 21000, "hung");
      work().then((result) => end({ result }), (error) => end({ error }));
    });
    const { result, error } = ending;
    Object.assign(now, { result: result ?? {}, error, outcome: outcomeOf(ending) });
    await sleep(714); // For whatever is still running.
    console.log(`call ${now.call} ${now.outcome}:`, error?.message ?? now.result);
  }

  function outcomeOf(ending) {
    if (typeof ending === "string") return ending;
    if (ending.result?.__interrupt__?.length) return "paused";
    if ("result" in ending) return "returned";
    const name = classOf(ending.error);
    // These mean that the script does not fit this engine.
    if (["ReferenceError", "TypeError"].includes(name)) throw ending.error;
    if (name === "GraphDrained") return "drained";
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
