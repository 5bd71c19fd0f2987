// A node with a breakpoint after it calls a task.
// Expected: the task runs, and the run stops with the next node still to do.
// Observed: the task gives undefined without running, and nothing is next.

import { Annotation, MemorySaver, START, StateGraph, task } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

const lookUp = task("lookUp", async () => "found");
const breakpoint = workaround ? { interruptBefore: ["publish"] } : { interruptAfter: ["research"] };
const graph = new StateGraph(State)
  .addNode("research", async () => ({ log: [await lookUp()] }))
  .addNode("publish", () => ({ log: ["published"] }))
  .addEdge(START, "research")
  .addEdge("research", "publish")
  .compile({ checkpointer: new MemorySaver(), ...breakpoint });
const { log } = await graph.invoke({}, thread);
const { next } = await graph.getState(thread);

console.log({ log, next });
process.exitCode = log.join() === "found" && next.join() === "publish" ? 0 : 1;
