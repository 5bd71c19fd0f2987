// run.no-skipped-work: A graph neither moves on nor reports success until every triggered task has
// finished, by its own result or by its handler's. A concurrency limit only makes a task wait.
//
// Seen on langgraph-js 1.7.5: expected a finishes; observed it was cancelled, yet the run reported
// success (waits are rescaled below)
//
// Run it with Node 20 or later, from a file beside node_modules. It exits 1 if the bug shows, 0 if
// it does not, and 2 if the script itself broke.

// What the notes below record on an engine without the bug:
const EXPECTED = [
  "call 1: a started",
  'call 2: the result has log: ["input 1","a:handler"]',
  "call 2: a started",
];
// What they record when the bug shows:
const FAULTY = [
  "call 1: a started",
  'call 2: the result has log: ["input 1"]',
];
const observed = [];
const now = { call: 0, moments: [] };

async function main() {
  const { MemorySaver, ReducedValue, START, StateGraph, StateSchema, getConfig, task } =
    await import("@langchain/langgraph");
  const { z } = await import("zod");

  const append = (list, more) => [...list, ...more];

  class AppError extends Error {}
  AppError.prototype.name = "AppError";

  const State = new StateSchema({
    log: new ReducedValue(z.array(z.string()).default(() => []), { reducer: append }),
  });

  async function a_task1() {
    const config = getConfig();
    config.signal?.throwIfAborted();
    throw new AppError("(a:task1 failed)");
  }

  async function a_task2() {
    return "a:task2";
  }

  async function a_node(state, config) {
    note("a started");
    config.signal?.throwIfAborted();
    for (const promise of started([task({ name: "task1", retry: { initialInterval: 1000, jitter: false } }, a_task1)(), task({ name: "task2" }, a_task2)()])) {
      await unlessAborted(config.signal, promise);
    }
    config.signal?.throwIfAborted();
    return { log: ["a"] };
  }

  async function a_handler(state, failure) {
    return { log: ["a:handler"] };
  }

  const builder = new StateGraph(State);
  builder.addNode("a", a_node, { errorHandler: a_handler });
  builder.addEdge(START, "a");
  const graph = builder.compile({ checkpointer: new MemorySaver() });

  let config = { configurable: { thread_id: "thread1" } };
  let aborter = new AbortController();
  planFault(() => aborter.abort(), ["the call starts"], 200);
  await call(() => graph.invoke({ log: ["input 1"] }, { ...config, signal: aborter.signal }));
  await call(() => graph.invoke(null, config));
  note("the result has log", orNull(now.result["log"]));

  // The rest only makes the calls, keeps the notes and compares them.

  function classOf(error) {
    if (!(error instanceof Error)) return typeof error;
    return error.name === "Error" ? error.constructor.name : error.name;
  }

  // The function that threw it, going by its message.
  function originOf(error) {
    return /\(([^()]*) failed\)/.exec(error.message ?? error)?.[1];
  }

  function orNull(value) {
    return value && Object.keys(value).length ? value : null;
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

  function note(what, ...values) {
    const shown = values.map((value) => JSON.stringify(value ?? null));
    observed.push([`call ${now.call}`, what, ...shown].join(": "));
  }

  async function call(work) {
    now.call += 1;
    const ending = await new Promise((end) => {
      setTimeout(end, 26000, "hung");
      reached("the call starts");
      work().then((result) => end({ result }), (error) => end({ error }));
    });
    const { result, error } = ending;
    Object.assign(now, { result: result ?? {}, error, outcome: outcomeOf(ending) });
    now.moments = [];
    await sleep(4040); // For whatever is still running.
    console.log(`call ${now.call} ${now.outcome}:`, error?.message ?? now.result);
  }

  function outcomeOf(ending) {
    if (typeof ending === "string") return ending;
    if (ending.result?.__interrupt__?.length) return "paused";
    if ("result" in ending) return "returned";
    const name = classOf(ending.error);
    // These mean that the script does not fit this engine.
    if (["ReferenceError", "TypeError"].includes(name)) throw ending.error;
    const isAbort = name === "AbortError" || ending.error.message === "Abort";
    if (isAbort && !originOf(ending.error)) return "aborted";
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
