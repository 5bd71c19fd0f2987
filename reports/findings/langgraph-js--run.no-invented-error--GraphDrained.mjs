// run.no-invented-error: A valid graph, used correctly, raises only its own errors and its store's:
// none that the engine made up, and none left over from an earlier call.
//
// Seen on langgraph-js 1.7.5: expected only errors that this call's code raised; observed
// GraphDrained: Graph drained: shutdown (waits are rescaled below)
//
// Run it with Node 20 or later, from a file beside node_modules. It exits 1 if the bug shows, 0 if
// it does not, and 2 if the script itself broke.

// What the notes below record on an engine without the bug:
const EXPECTED = ["call 1: paused"];
// What they record when the bug shows:
const FAULTY = ["call 1: raised AggregateError"];
const observed = [];
const now = { call: 0, moments: [] };

async function main() {
  const { MemorySaver, ReducedValue, RunControl, START, StateGraph, StateSchema, getConfig, interrupt, task } =
    await import("@langchain/langgraph");
  const { z } = await import("zod");

  const append = (list, more) => [...list, ...more];

  const State = new StateSchema({
    log: new ReducedValue(z.array(z.string()).default(() => []), { reducer: append }),
  });

  async function a_task1() {
    interrupt("a:task1?1");
    return "a:task1";
  }

  async function a_task2() {
    const config = getConfig();
    await sleep(200, config.signal);
    config.signal?.throwIfAborted();
    return "a:task2";
  }

  async function a_node(state) {
    reached("a starts");
    for (const promise of started([task({ name: "task1" }, a_task1)(), task({ name: "task2" }, a_task2)()])) {
      await promise;
    }
    return { log: ["a"] };
  }

  async function b_c_node(state) {
    return { log: ["b|c"] };
  }

  async function b_node(state, config) {
    await b_subgraph.invoke({ log: [] }, config);
    return { log: ["b"] };
  }

  const b_subgraph_builder = new StateGraph(State);
  b_subgraph_builder.addNode("c", b_c_node);
  b_subgraph_builder.addEdge(START, "c");
  const b_subgraph = b_subgraph_builder.compile();

  const builder = new StateGraph(State);
  builder.addNode("a", a_node);
  builder.addNode("b", b_node);
  builder.addEdge(START, "a");
  builder.addEdge(START, "b");
  const graph = builder.compile({ checkpointer: new MemorySaver() });

  let config = { configurable: { thread_id: "thread1" } };
  let control = new RunControl();
  planFault(() => control.requestDrain(), ["a starts"]);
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

  // A task may fail before its turn to be awaited comes.
  function started(promises) {
    for (const promise of promises) promise.catch(() => {});
    return promises;
  }

  // In the next call, strike once these moments have passed in turn.
  function planFault(strike, moments, delay = 0) {
    Object.assign(now, { strike, moments, delay });
  }

  function reached(moment) {
    if (now.moments[0] !== moment) return;
    now.moments.shift();
    if (now.moments.length) return;
    if (now.delay) setTimeout(now.strike, now.delay);
    else now.strike();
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
    now.moments = [];
    await sleep(440); // For whatever is still running.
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
