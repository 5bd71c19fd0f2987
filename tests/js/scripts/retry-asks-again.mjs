// A retried node asks again what has just been answered.
// Expected: the retry gets the same answer, and the run finishes.
// Observed: the run pauses at the same question.
// --workaround: a node of its own asks, ahead of the retried one.

import {
  Annotation, Command, MemorySaver, START, StateGraph, interrupt,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false };
let attempts = 0;
const confirm = () => ({ log: [interrupt("pay?")] });
function pay() {
  const update = workaround ? {} : confirm();
  if (++attempts === 1) throw new Error("down");
  return update;
}
const builder = new StateGraph(State).addNode("pay", pay, { retryPolicy });
if (workaround) builder.addNode("confirm", confirm).addEdge("confirm", "pay");
const graph = builder
  .addEdge(START, workaround ? "confirm" : "pay")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread);
const result = await graph.invoke(new Command({ resume: "yes" }), thread);

console.log(result);
process.exitCode = result.__interrupt__ ? 1 : 0;
