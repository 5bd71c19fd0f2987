// In a node with a breakpoint after it, a task never runs, and awaiting it gives undefined.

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
const { log } = await graph.invoke({}, thread);

console.log({ log });
process.exitCode = log[0] !== "found" ? 1 : 0;
