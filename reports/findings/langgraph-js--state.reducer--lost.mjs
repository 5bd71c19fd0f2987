// state.reducer: A reducer takes in each write of a superstep exactly once, and keeps what it held
// before.
//
// Seen on langgraph-js 1.7.5: expected log holds b; observed it is missing (waits are rescaled
// below)
//
// Run it with Node 20 or later, from a file beside node_modules. It exits 1 if the bug shows, 0 if
// it does not, and 2 if the script itself broke.

// What the notes below record on an engine without the bug:
const EXPECTED = ['call 2: the result has log: ["input 1","a:handler","b"]'];
// What they record when the bug shows:
const FAULTY = ['call 2: the result has log: ["input 1"]'];
const observed = [];
const now = { call: 0, moments: [] };

async function main() {
  const { MemorySaver, ReducedValue, START, StateGraph, StateSchema } =
    await import("@langchain/langgraph");
  const { z } = await import("zod");

  const append = (list, more) => [...list, ...more];

  const PATIENCE = 21000; // Until a call counts as hung.

  class Saver extends MemorySaver {
    put(config, checkpoint, ...rest) {
      const save = () => super.put(config, checkpoint, ...rest);
      return this.write(save, checkpoint.channel_values);
    }

    putWrites(config, [...writes], ...rest) {
      return this.write(() => super.putWrites(config, writes, ...rest), writes);
    }

    async write(save, data) {
      if (now.dead) return new Promise(() => {});
      const saving = save();
      return saving;
    }
  }

  const State = new StateSchema({
    log: new ReducedValue(z.array(z.string()).default(() => []), { reducer: append }),
  });

  async function a_node(state, config) {
    await sleep(2 * PATIENCE, config.signal);
    config.signal?.throwIfAborted();
    return { log: ["a"] };
  }

  async function a_handler(state, failure) {
    try {
      return { log: ["a:handler"] };
    } finally {
      reached("a:handler ends");
    }
  }

  async function b_node(state) {
    return { log: ["b"] };
  }

  const builder = new StateGraph(State);
  builder.addNode("a", a_node, { timeout: { idleTimeout: 500 }, errorHandler: a_handler });
  builder.addNode("b", b_node);
  builder.addEdge(START, "a");
  builder.addEdge(START, "b");
  const graph = builder.compile({ checkpointer: new Saver() });

  let config = { configurable: { thread_id: "thread1" }, maxConcurrency: 1 };
  planFault(crash, ["a:handler ends"]);
  await call(() => graph.invoke({ log: ["input 1"] }, config));
  await call(() => graph.invoke(null, config));
  note("the result has log", orNull(now.result["log"]));

  // The rest only makes the calls, keeps the notes and compares them.

  function classOf(error) {
    if (!(error instanceof Error)) return typeof error;
    return error.name === "Error" ? error.constructor.name : error.name;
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

  // As if the process died: until the next call, nothing is saved or noted.
  function crash() {
    now.dead = true;
    now.end("crashed");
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
    if (now.dead) return;
    const shown = values.map((value) => JSON.stringify(value ?? null));
    observed.push([`call ${now.call}`, what, ...shown].join(": "));
  }

  async function call(work) {
    now.call += 1;
    const ending = await new Promise((end) => {
      now.end = end;
      setTimeout(end, 21000, "hung");
      work().then((result) => end({ result }), (error) => end({ error }));
    });
    const { result, error } = ending;
    Object.assign(now, { result: result ?? {}, error, outcome: outcomeOf(ending) });
    now.moments = [];
    await sleep(800); // For whatever is still running.
    now.dead = false;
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
