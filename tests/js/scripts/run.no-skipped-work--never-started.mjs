// A node with a breakpoint after it calls a task. The thread then reads as finished, although the
// next node has not run.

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
const { next } = await graph.getState(thread);

console.log({ log, next });
process.exitCode = !next.length && !log.includes("after") ? 1 : 0;
