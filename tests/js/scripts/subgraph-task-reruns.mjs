// In a subgraph, a finished task runs again on resume.
// Expected: the card is charged once.
// Observed: the resume charges it again.
// --workaround: a node of its own charges, ahead of the one that pauses.

import {
  Annotation, Command, MemorySaver, START, StateGraph, interrupt, task,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

let charges = 0;
const charge = task("charge", async () => ++charges);
const pay = async () => ({ log: [await charge()] });
async function ship() {
  if (!workaround) await pay();
  return { log: [interrupt("ship?")] };
}
const order = new StateGraph(State)
  .addSequence(workaround ? { pay, ship } : { ship })
  .addEdge(START, workaround ? "pay" : "ship");
const graph = new StateGraph(State)
  .addNode("order", order.compile())
  .addEdge(START, "order")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread);
await graph.invoke(new Command({ resume: "yes" }), thread);

console.log({ charges });
process.exitCode = charges === 1 ? 0 : 1;
