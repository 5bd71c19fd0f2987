// A node calls a subgraph and then fails, on each attempt, until the thread is resumed. The result
// holds the subgraph's writes from the first attempt, and those of later attempts are lost.

import { Annotation, MemorySaver, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const fail = () => {
  throw new Error("down");
};
const retryPolicy = { maxAttempts: 2, initialInterval: 1, jitter: false, logWarning: false };

let [runs, isDown] = [0, true];
const child = new StateGraph(State)
  .addNode("step", () => ({ log: [`run ${++runs}`] }))
  .addEdge(START, "step")
  .compile();
async function work() {
  const result = await child.invoke({ log: [] });
  return isDown ? fail() : result;
}
const graph = new StateGraph(State)
  .addNode("work", work, { retryPolicy })
  .addEdge(START, "work")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread).catch(() => {});
isDown = false;
const { log } = await graph.invoke(null, thread);

console.log({ runs, log });
process.exitCode = !log.includes(`run ${runs}`) ? 1 : 0;
