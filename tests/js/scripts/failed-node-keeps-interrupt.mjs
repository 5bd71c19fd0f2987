// getState still lists the interrupt of a node that has been drained since.
// Expected: getState lists the questions that the call ended with: "ship?".
// Observed: it lists "charge?" too.
// --workaround: the open questions are read from the call's result.

import {
  Annotation, MemorySaver, RunControl, START, StateGraph, interrupt,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

const payment = new StateGraph(State)
  .addNode("charge", () => ({ log: [interrupt("charge?")] }))
  .addEdge(START, "charge")
  .compile();
let control;
async function ship() {
  control?.requestDrain();
  await new Promise((resolve) => setTimeout(resolve, 50));
  return { log: [interrupt("ship?")] };
}
const graph = new StateGraph(State)
  .addNode("ship", ship)
  .addNode("payment", payment)
  .addEdge(START, "ship")
  .addEdge(START, "payment")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread);
control = new RunControl();
const { __interrupt__: asked } = await graph.invoke(null, { ...thread, control });
const { tasks } = await graph.getState(thread);
const open = workaround ? asked : tasks.flatMap(({ interrupts }) => interrupts);

console.log({ asked, open });
process.exitCode = open.length === asked.length ? 0 : 1;
