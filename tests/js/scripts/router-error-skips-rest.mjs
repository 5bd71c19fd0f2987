// A router fails once, and the run is resumed.
// Expected: the resume routes again, and the order is shipped.
// Observed: it reports success with nothing shipped.

import { Annotation, Command, MemorySaver, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

let calls = 0;
function choose() {
  if (++calls === 1) throw new Error("down");
  return "ship";
}
const builder = new StateGraph(State).addNode("ship", () => ({ log: ["shipped"] }));
if (workaround) {
  const pay = () => new Command({ update: { log: ["paid"] }, goto: choose() });
  builder.addNode("pay", pay, { ends: ["ship"] });
} else {
  builder.addNode("pay", () => ({ log: ["paid"] })).addConditionalEdges("pay", choose);
}
const graph = builder.addEdge(START, "pay").compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread).catch(() => {});
const { log } = await graph.invoke(null, thread);

console.log({ log });
process.exitCode = log.join() === "paid,shipped" ? 0 : 1;
