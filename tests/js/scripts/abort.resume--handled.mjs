// A node is aborted after one of its tasks has finished. It never failed, yet the resume runs its
// handler in its place.

import { setTimeout as sleep } from "node:timers/promises";

import { Annotation, MemorySaver, START, StateGraph, task } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };

const aborter = new AbortController();
const quick = task("quick", async () => "done");
const slow = task("slow", async () => {
  await sleep(20);
  aborter.abort();
  await sleep(20);
});
async function work() {
  await Promise.all([slow(), quick()]);
  return { log: ["work"] };
}
const graph = new StateGraph(State)
  .addNode("work", work, { errorHandler: () => ({ log: ["handler"] }) })
  .addEdge(START, "work")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, { ...thread, signal: aborter.signal }).catch(() => {});
await sleep(20);
const { log } = await graph.invoke(null, thread);

console.log({ log });
process.exitCode = log.includes("handler") ? 1 : 0;
