// task.result: Awaiting a task gives what that task returned, in plain calls and in streams alike.
//
// Seen on langgraph-js 1.7.5: expected no result, as the task never returned; observed None
//
// Run it with Node 20 or later, from a file beside node_modules. It exits 1 if the bug shows, 0 if
// it does not, and 2 if the script itself broke.

// What the notes below record on an engine without the bug:
const EXPECTED = ['call 1: a got back: "a:task1"'];
// What they record when the bug shows:
const FAULTY = ["call 1: a got back: null"];
const observed = [];
const now = { call: 0 };

async function main() {
  const { MemorySaver, ReducedValue, START, StateGraph, StateSchema, task } =
    await import("@langchain/langgraph");
  const { z } = await import("zod");

  const append = (list, more) => [...list, ...more];

  const State = new StateSchema({
    log: new ReducedValue(z.array(z.string()).default(() => []), { reducer: append }),
  });

  async function a_task1() {
    return "a:task1";
  }

  async function a_node(state) {
    note("a got back", await task({ name: "task1" }, a_task1)());
    return { log: ["a"] };
  }

  const builder = new StateGraph(State);
  builder.addNode("a", a_node);
  builder.addEdge(START, "a");
  const graph = builder.compile({ checkpointer: new MemorySaver(), interruptAfter: ["a"] });

  let config = { configurable: { thread_id: "thread1" } };
  await call(() => graph.invoke({ log: ["input 1"] }, config));

  // The rest only makes the calls, keeps the notes and compares them.

  function classOf(error) {
    if (!(error instanceof Error)) return typeof error;
    return error.name === "Error" ? error.constructor.name : error.name;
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
