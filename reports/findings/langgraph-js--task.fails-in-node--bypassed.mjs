// task.fails-in-node: The error of an awaited task is the node's own: it goes to retry, then to the
// handler.
//
// Seen on langgraph-js 1.7.5: expected a gets the error of its task; observed the call raised
// AppError: (#3)
//
// Run it with Node 20 or later, from a file beside node_modules. It exits 1 if the bug shows, 0 if
// it does not, and 2 if the script itself broke.

// What the notes below record on an engine without the bug:
const EXPECTED = ["call 1: returned"];
// What they record when the bug shows:
const FAULTY = ["call 1: raised AppError"];
const observed = [];
const now = { call: 0 };

async function main() {
  const { ReducedValue, START, StateGraph, StateSchema, task } =
    await import("@langchain/langgraph");
  const { z } = await import("zod");

  const append = (list, more) => [...list, ...more];

  class AppError extends Error {}
  AppError.prototype.name = "AppError";

  const State = new StateSchema({
    log: new ReducedValue(z.array(z.string()).default(() => []), { reducer: append }),
  });

  async function a_task1() {
    throw new AppError("(a:task1 failed)");
  }

  async function a_node(state, config) {
    config.signal?.throwIfAborted();
    await unlessAborted(config.signal, task({ name: "task1" }, a_task1)());
    config.signal?.throwIfAborted();
    return { log: ["a"] };
  }

  async function defaults_error_handler(state, failure) {
    return { log: ["defaults:error_handler"] };
  }

  const builder = new StateGraph(State);
  builder.setNodeDefaults({ errorHandler: defaults_error_handler });
  builder.addNode("a", a_node);
  builder.addEdge(START, "a");
  const graph = builder.compile();

  let config = {};
  await call(() => graph.invoke({ log: ["input 1"] }, config));
  note(now.outcome);

  // The rest only makes the calls, keeps the notes and compares them.

  function classOf(error) {
    if (!(error instanceof Error)) return typeof error;
    return error.name === "Error" ? error.constructor.name : error.name;
  }

  function unlessAborted(signal, promise) {
    return new Promise((resolve, reject) => {
      promise.then(resolve, reject);
      signal?.throwIfAborted();
      signal?.addEventListener("abort", () => reject(signal.reason));
    });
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
