// One source of a join returns just as the other fails. The run is resumed.
// Expected: both finish, and the join's target runs.
// Observed: the resume reports success without the target.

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
const graph = new StateGraph(State)
  .addNode("pack", () => ({ log: ["packed"] }))
  .addNode("pay", charge)
  .addNode("ship", () => ({ log: ["shipped"] }))
  .addEdge(START, "pack")
  .addEdge(START, "pay")
  .addEdge(["pack", "pay"], "ship")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread).catch(() => {});
if (workaround) await graph.updateState(thread, null, "__copy__");
const { log } = await graph.invoke(null, thread);

console.log({ log });
process.exitCode = log.join() === "packed,charged,shipped" ? 0 : 1;
