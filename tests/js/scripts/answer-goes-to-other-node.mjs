// An answer goes to an error handler's question that nobody saw.
// Expected: the run pauses at "cancel the order?".
// Observed: that question gets the "yes" that was given to "pay?".
// --workaround: the answer is sent by interrupt id.

import {
  Annotation, Command, MemorySaver, START, StateGraph, interrupt,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

let isDown = false;
function pay() {
  if (isDown) throw new Error("down");
  return { log: [interrupt("pay?")] };
}
const graph = new StateGraph(State)
  .addNode("pay", pay, { errorHandler: () => ({ log: [interrupt("cancel the order?")] }) })
  .addEdge(START, "pay")
  .compile({ checkpointer: new MemorySaver() });
const [{ id }] = (await graph.invoke({}, thread)).__interrupt__;
const answer = new Command({ resume: workaround ? { [id]: "yes" } : "yes" });
isDown = true;
const result = await graph.invoke(answer, thread);

console.log(result);
process.exitCode = result.__interrupt__ ? 0 : 1;
