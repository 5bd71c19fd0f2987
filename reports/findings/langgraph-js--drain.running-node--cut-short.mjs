// drain.running-node: A node or handler that is running when a drain is requested runs to its end.
//
// Seen on langgraph-js 1.7.5: expected a runs to its end; observed it was stopped
//
// Run it with Node 20 or later, from a file beside node_modules. It exits 1 if the bug shows, 0 if
// it does not, and 2 if the script itself broke.

// What the notes below record on an engine without the bug:
const EXPECTED = ["call 1: paused"];
// What they record when the bug shows:
const FAULTY = ["call 1: drained"];
const observed = [];
const now = { call: 0 };

async function main() {
  const { MemorySaver, ReducedValue, RunControl, START, StateGraph, StateSchema, getConfig, interrupt, task } =
    await import("@langchain/langgraph");
  const { z } = await import("zod");

  const append = (list, more) => [...list, ...more];

  const State = new StateSchema({
    log: new ReducedValue(z.array(z.string()).default(() => []), { reducer: append }),
  });

  async function a_task1_b_node(state) {
    return { log: ["a:task1|b"] };
  }

  async function a_task1() {
    const config = getConfig();
    config.control.requestDrain();
    await a_task1_subgraph.invoke({ log: [] }, config);
    return "a:task1";
  }

  async function a_task2() {
    interrupt("a:task2?1");
    return "a:task2";
  }

  async function a_node(state, config) {
    config.signal?.throwIfAborted();
    for (const promise of started([task({ name: "task1" }, a_task1)(), task({ name: "task2" }, a_task2)()])) {
      await unlessAborted(config.signal, promise);
    }
    config.signal?.throwIfAborted();
    return { log: ["a"] };
  }

  const a_task1_subgraph_builder = new StateGraph(State);
  a_task1_subgraph_builder.addNode("b", a_task1_b_node);
  a_task1_subgraph_builder.addEdge(START, "b");
  const a_task1_subgraph = a_task1_subgraph_builder.compile();

  const builder = new StateGraph(State);
  builder.addNode("a", a_node);
  builder.addEdge(START, "a");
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

  function unlessAborted(signal, promise) {
    return new Promise((resolve, reject) => {
      promise.then(resolve, reject);
      signal?.throwIfAborted();
      signal?.addEventListener("abort", () => reject(signal.reason));
    });
  }

  // A task may fail before its turn to be awaited comes.
  function started(promises) {
    for (const promise of promises) promise.catch(() => {});
    return promises;
  }

  function note(what) {
    observed.push(`call ${now.call}: ${what}`);
  }

  async function call(work) {
    now.call += 1;
    const ending = await new Promise((end) => {
      setTimeout(end, 20000, "hung");
      work().then((result) => end({ result }), (error) => end({ error }));
    });
    const { result, error } = ending;
    Object.assign(now, { result: result ?? {}, error, outcome: outcomeOf(ending) });
    await sleep(200); // For whatever is still running.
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
