// A node that waits for a slot when the run is aborted is saved as done, and never runs.

import { setTimeout as sleep } from "node:timers/promises";

import { Annotation, MemorySaver, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };

const aborter = new AbortController();
function abort() {
  aborter.abort();
  return { log: ["c"] };
}
const builder = new StateGraph(State);
for (const name of "abcd") {
  builder.addNode(name, name === "c" ? abort : () => ({ log: [name] })).addEdge(START, name);
}
const graph = builder.compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, { ...thread, maxConcurrency: 2, signal: aborter.signal }).catch(() => {});
await sleep(20);
const { log } = await graph.invoke(null, thread);

console.log({ log });
process.exitCode = !log.includes("d") ? 1 : 0;
