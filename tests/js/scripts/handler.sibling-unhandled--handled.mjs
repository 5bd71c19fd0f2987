// A healthy node is stopped by a sibling's failure. The resume runs its handler in its place.

import { setTimeout as sleep } from "node:timers/promises";

import { Annotation, MemorySaver, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const fail = () => {
  throw new Error("down");
};

let broken = true;
async function healthy(_, { signal }) {
  if (broken) await sleep(10_000, null, { signal });
  return { log: ["healthy"] };
}
const graph = new StateGraph(State)
  .addNode("flaky", () => (broken ? fail() : { log: ["flaky"] }))
  .addNode("healthy", healthy, { errorHandler: () => ({ log: ["handler"] }) })
  .addEdge(START, "flaky")
  .addEdge(START, "healthy")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread).catch(() => {});
broken = false;
const { log } = await graph.invoke(null, thread);

console.log({ log });
process.exitCode = log.includes("handler") ? 1 : 0;
