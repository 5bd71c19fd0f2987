// resume.saved-work: A node whose result was saved does not run again.
//
// Seen on langgraph-js 1.7.5: expected a#2 finished and was saved, so a does not run again;
// observed it ran again as a#3 (waits are rescaled below)
//
// Run it with Node 20 or later, from a file beside node_modules. It exits 1 if the bug shows, 0 if
// it does not, and 2 if the script itself broke.

// What the notes below record on an engine without the bug:
const EXPECTED = [
  "call 1: a started",
  "call 2: a started",
];
// What they record when the bug shows:
const FAULTY = [
  "call 1: a started",
  "call 2: a started",
  "call 3: a started",
];
const observed = [];
const now = { call: 0 };

async function main() {
  const { Command, MemorySaver, ReducedValue, START, StateGraph, StateSchema, interrupt } =
    await import("@langchain/langgraph");
  const { z } = await import("zod");

  const append = (list, more) => [...list, ...more];

  class AppError extends Error {}
  AppError.prototype.name = "AppError";

  const State = new StateSchema({
    log: new ReducedValue(z.array(z.string()).default(() => []), { reducer: append }),
  });

  async function a_node(state) {
    note("a started");
    interrupt("a?1");
    return {};
  }

  async function b_node(state, config) {
    interrupt("b?1");
    await sleep(200, config.signal);
    throw new AppError("(b failed)");
  }

  const builder = new StateGraph(State);
  builder.addNode("a", a_node);
  builder.addNode("b", b_node);
  builder.addEdge(START, "a");
  builder.addEdge(START, "b");
  const graph = builder.compile({ checkpointer: new MemorySaver() });

  let config = { configurable: { thread_id: "thread1" } };
  await call(() => graph.invoke({ log: ["input 1"] }, config));
  await call(() => graph.invoke(reply(now.asked), structuredClone(config)));
  await call(() => graph.invoke(null, config));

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

  function inOrder(questions) {
    const distinct = new Map(questions.map((each) => [each.id + each.value, each]));
    return [...distinct.values()].sort((one, other) => (one.value < other.value ? -1 : 1));
  }

  // Answer these questions, or resume with null if there are none.
  function reply(questions, { values, byId, update } = {}) {
    if (!questions.length) return null;
    values ??= questions.map((_, n) => `answer ${now.call}.${n + 1}`);
    now.answered = Object.fromEntries(
      questions.map(({ id }, n) => [id, values[n % values.length]])
    );
    byId ||= now.asked.length > 1 || ["null", "{}"].includes(JSON.stringify(values[0]));
    return new Command({ resume: byId ? now.answered : values[0], update });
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
    now.asked = inOrder(result?.__interrupt__ ?? []);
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
