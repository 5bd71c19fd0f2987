// A node with a handler is aborted after its sibling has finished. The resume reports success,
// although the node has never finished.

import { setTimeout as sleep } from "node:timers/promises";

import { Annotation, MemorySaver, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };

const aborter = new AbortController();
let runs = 0;
async function ship(_, { signal }) {
  runs += 1;
  if (runs === 1) {
    await sleep(20);
    aborter.abort();
    signal.throwIfAborted();
  }
  return { log: ["shipped"] };
}
const graph = new StateGraph(State)
  .addNode("ship", ship, { errorHandler: () => ({}) })
  .addNode("bill", () => ({ log: ["billed"] }))
  .addEdge(START, "ship")
  .addEdge(START, "bill")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, { ...thread, signal: aborter.signal }).catch(() => {});
await sleep(20);
const { log } = await graph.invoke(null, thread);

console.log({ runs, log });
process.exitCode = !log.includes("shipped") ? 1 : 0;
