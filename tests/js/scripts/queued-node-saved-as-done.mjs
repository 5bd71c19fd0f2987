// Under `maxConcurrency: 2`, one of three parallel nodes fails while the third waits for a slot.
// Expected: the resume runs the third.
// Observed: the resume reports success, and the third never ran.

import { setTimeout as sleep } from "node:timers/promises";

import { Annotation, MemorySaver, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

let calls = 0;
function charge() {
  if (++calls === 1) throw new Error("down");
  return { log: ["charged"] };
}
let queue = Promise.resolve();
const inTurn = (node) => (workaround ? () => (queue = queue.catch(() => {}).then(node)) : node);
const graph = new StateGraph(State)
  .addNode("charge", inTurn(charge))
  .addNode("pack", inTurn(() => sleep(20, { log: ["packed"] })))
  .addNode("ship", inTurn(() => ({ log: ["shipped"] })))
  .addConditionalEdges(START, () => ["charge", "pack", "ship"])
  .compile({ checkpointer: new MemorySaver() });
const config = workaround ? thread : { ...thread, maxConcurrency: 2 };
await graph.invoke({}, config).catch(() => {});
const { log } = await graph.invoke(null, config);

console.log({ log });
process.exitCode = log.join() === "charged,packed,shipped" ? 0 : 1;
