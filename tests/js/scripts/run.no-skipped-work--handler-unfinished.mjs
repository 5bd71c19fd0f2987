// A handler is aborted, and so is a sibling with a handler of its own. The resume reports success,
// although the first handler has never finished.

import { setTimeout as sleep } from "node:timers/promises";

import { Annotation, MemorySaver, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const fail = () => {
  throw new Error("down");
};

const aborter = new AbortController();
let runs = 0;
async function refund() {
  runs += 1;
  if (runs === 1) {
    await sleep(20);
    aborter.abort();
    await sleep(1000, null, { signal: aborter.signal });
  }
  return { log: ["refunded"] };
}
const ship = (_, { signal }) => sleep(100, { log: ["shipped"] }, { signal });
const graph = new StateGraph(State)
  .addNode("charge", fail, { errorHandler: refund })
  .addNode("ship", ship, { errorHandler: () => ({}) })
  .addEdge(START, "charge")
  .addEdge(START, "ship")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, { ...thread, signal: aborter.signal }).catch(() => {});
await sleep(20);
const { log } = await graph.invoke(null, thread);

console.log({ runs, log });
process.exitCode = !log.includes("refunded") ? 1 : 0;
