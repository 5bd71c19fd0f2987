// An error handler that has finished runs again when the run is resumed.
// Expected: one refund.
// Observed: two.

import {
  Annotation,
  Command,
  MemorySaver,
  START,
  StateGraph,
  interrupt,
} from "@langchain/langgraph";

const workaround = process.argv.includes("--workaround");
const State = Annotation.Root({ refunded: Annotation(), approved: Annotation() });
const thread = { configurable: { thread_id: "1" } };
let refunds = 0;

function charge() {
  throw new Error("card declined");
}
function refund() {
  refunds += 1;
  return { refunded: true };
}
const builder = new StateGraph(State);
if (workaround) {
  const errorHandler = () => new Command({ goto: "refund" });
  builder.addNode("charge", charge, { errorHandler, ends: ["refund"] }).addNode("refund", refund);
} else {
  builder.addNode("charge", charge, { errorHandler: refund });
}
const graph = builder
  .addNode("approve", () => ({ approved: interrupt("approve?") }))
  .addEdge(START, "charge")
  .addEdge(START, "approve")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread);
await graph.invoke(new Command({ resume: true }), thread);

console.log({ refunds });
process.exitCode = refunds === 1 ? 0 : 1;
