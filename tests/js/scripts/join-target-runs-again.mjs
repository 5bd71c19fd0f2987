// A join and a plain edge lead to the same node in one superstep.
// Expected: the node runs once, and a resume of the finished thread runs nothing.
// Observed: the thread still has it as next, and the resume runs it again.

import { Annotation, MemorySaver, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

const builder = new StateGraph(State)
  .addNode("pack", () => ({}))
  .addNode("pay", () => ({}))
  .addNode("ship", () => ({ log: ["shipped"] }))
  .addEdge(START, "pack")
  .addEdge(START, "pay");
if (workaround) {
  builder.addNode("joined", () => ({})).addNode("paid", () => ({}));
  builder.addEdge(["pack", "pay"], "joined").addEdge("joined", "ship");
  builder.addEdge("pay", "paid").addEdge("paid", "ship");
} else {
  builder.addEdge(["pack", "pay"], "ship").addEdge("pay", "ship");
}
const graph = builder.compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread);
const { next } = await graph.getState(thread);
const { log } = await graph.invoke(null, thread);

console.log({ next, log });
process.exitCode = log.join() === "shipped" ? 0 : 1;
