// After an abort, a node that has an error handler is never run again.
// Expected: the resume ships the order.
// Observed: it reports success, and has run neither `ship` nor its handler.

import { setTimeout as sleep } from "node:timers/promises";

import { Annotation, MemorySaver, START, StateGraph } from "@langchain/langgraph";

const workaround = process.argv.includes("--workaround");
const State = Annotation.Root({ billed: Annotation(), shipping: Annotation() });
const thread = { configurable: { thread_id: "1" } };
const caller = new AbortController();

async function ship(_, { signal }) {
  await sleep(20);
  caller.abort();
  signal.throwIfAborted();
  return { shipping: "shipped" };
}
const errorHandler = () => ({ shipping: "failed" });
const shipOrRecover = (state, config) =>
  ship(state, config).catch((error) => {
    if (config.signal.aborted) throw error;
    return errorHandler();
  });

const graph = new StateGraph(State)
  .addNode("ship", ...(workaround ? [shipOrRecover] : [ship, { errorHandler }]))
  .addNode("bill", () => ({ billed: true }))
  .addEdge(START, "ship")
  .addEdge(START, "bill")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, { ...thread, signal: caller.signal }).catch(() => {});
await sleep(20);
const result = await graph.invoke(null, thread);

console.log(result);
process.exitCode = result.shipping === "shipped" ? 0 : 1;
