// A node that returned a Command.PARENT runs again if a node beside it pauses.
// Expected: the card is charged once.
// Observed: the resume charges it again.
// --workaround: the node that asks runs first.

import {
  Annotation, Command, MemorySaver, START, StateGraph, interrupt,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

let charges = 0;
function charge() {
  charges += 1;
  return new Command({ update: { log: ["paid"] }, graph: Command.PARENT });
}
async function confirm() {
  await new Promise((resolve) => setTimeout(resolve, 50));
  return { log: [interrupt("ship?")] };
}
const order = new StateGraph(State)
  .addNode("charge", charge)
  .addNode("confirm", confirm)
  .addEdge(workaround ? "confirm" : START, "charge")
  .addEdge(START, "confirm");
const graph = new StateGraph(State)
  .addNode("order", order.compile())
  .addEdge(START, "order")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread);
await graph.invoke(new Command({ resume: "yes" }), thread);

console.log({ charges });
process.exitCode = charges === 1 ? 0 : 1;
