// A task finishes during its node's second attempt, and the node pauses. On resume the call is
// matched with another task's result.

import {
  Annotation,
  Command,
  MemorySaver,
  START,
  StateGraph,
  interrupt,
  task,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const fail = () => {
  throw new Error("down");
};
const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false };

let attempts = 0;
const reserve = task("reserve", async () => "reserved");
let charges = 0;
const charge = task("charge", async () => ++charges);
async function work() {
  await reserve();
  if (++attempts === 1) fail();
  await charge();
  return { log: [interrupt("sure?")] };
}
const graph = new StateGraph(State)
  .addNode("work", work, { retryPolicy })
  .addEdge(START, "work")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread);
await graph.invoke(new Command({ resume: "yes" }), thread);

console.log({ charges });
process.exitCode = charges > 1 ? 1 : 0;
