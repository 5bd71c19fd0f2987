// Of the nodes that pause together in a subgraph, only the last reaches the caller.
// Expected: the result holds both questions.
// Observed: it holds one.
// --workaround: the questions are read from the subgraph's state.

import { Annotation, MemorySaver, START, StateGraph, interrupt } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

const order = new StateGraph(State)
  .addNode("pay", () => ({ log: [interrupt("pay?")] }))
  .addNode("ship", () => ({ log: [interrupt("ship?")] }))
  .addEdge(START, "pay")
  .addEdge(START, "ship")
  .compile();
const graph = new StateGraph(State)
  .addNode("order", order)
  .addEdge(START, "order")
  .compile({ checkpointer: new MemorySaver() });
let { __interrupt__: asked } = await graph.invoke({}, thread);
if (workaround) {
  const { tasks } = await graph.getState(thread, { subgraphs: true });
  asked = tasks[0].state.tasks.flatMap(({ interrupts }) => interrupts);
}

console.log({ asked });
process.exitCode = asked.length === 2 ? 0 : 1;
