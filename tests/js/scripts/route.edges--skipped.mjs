// A node with a breakpoint after it calls a task. The node's edge is not followed: nothing is next,
// and a resume does not start the edge's target.

import { Annotation, MemorySaver, START, StateGraph, task } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };

const lookUp = task("lookUp", async () => "found");
const graph = new StateGraph(State)
  .addNode("work", async () => ({ log: [await lookUp()] }))
  .addNode("after", () => ({ log: ["after"] }))
  .addEdge(START, "work")
  .addEdge("work", "after")
  .compile({ checkpointer: new MemorySaver(), interruptAfter: ["work"] });
await graph.invoke({}, thread);
const { next } = await graph.getState(thread);
const { log } = await graph.invoke(null, thread);

console.log({ next, log });
process.exitCode = !log.includes("after") ? 1 : 0;
