// After a retry, a resume runs a finished task again.
// Expected: the card is charged once, in the retry.
// Observed: the resume charges it again.
// --workaround: what can fail is a task with the retry policy, and the node has none.

import {
  Annotation, Command, MemorySaver, START, StateGraph, interrupt, task,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false };
let [attempts, charges] = [0, 0];
async function connect() {
  if (++attempts === 1) throw new Error("down");
  return "connected";
}
const reserve = task("reserve", async () => "reserved");
const charge = task("charge", async () => ++charges);
async function order() {
  await reserve();
  await (workaround ? task({ name: "connect", retry: retryPolicy }, connect) : connect)();
  await charge();
  return { log: [interrupt("ship?")] };
}
const graph = new StateGraph(State)
  .addNode("order", order, workaround ? {} : { retryPolicy })
  .addEdge(START, "order")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread);
await graph.invoke(new Command({ resume: "yes" }), thread);

console.log({ charges });
process.exitCode = charges === 1 ? 0 : 1;
