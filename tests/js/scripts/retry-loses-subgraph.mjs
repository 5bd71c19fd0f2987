// After a retry, a resume goes back to the failed attempt's subgraph.
// Expected: the card is charged once, in the retry.
// Observed: the resume charges it again.
// --workaround: the retry policy is on the subgraph's node.

import {
  Annotation, Command, MemorySaver, START, StateGraph, interrupt,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false };
let [attempts, charges] = [0, 0];
function charge() {
  if (++attempts === 1) throw new Error("down");
  charges += 1;
  return { log: ["charged"] };
}
const payment = new StateGraph(State)
  .addNode("charge", charge, workaround ? { retryPolicy } : {})
  .addEdge(START, "charge")
  .compile();
async function order() {
  await payment.invoke({ log: [] });
  return { log: [interrupt("ship?")] };
}
const graph = new StateGraph(State)
  .addNode("order", order, workaround ? {} : { retryPolicy })
  .addEdge(START, "order")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread);
await graph.invoke(new Command({ resume: "yes" }), thread);

console.log({ charges });
process.exitCode = charges === 1 ? 0 : 1;
