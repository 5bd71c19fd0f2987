// A node with a breakpoint after it calls a task. The thread's next turn starts without that node's
// write.

import { Annotation, MemorySaver, START, StateGraph, task } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };

const lookUp = task("lookUp", async () => "found");
const graph = new StateGraph(State)
  .addNode("work", async () => ({ log: [await lookUp()] }))
  .addEdge(START, "work")
  .compile({ checkpointer: new MemorySaver(), interruptAfter: ["work"] });
await graph.invoke({ log: ["first"] }, thread);
const { log } = await graph.invoke({ log: ["second"] }, thread);

console.log({ log });
process.exitCode = log[1] === "second" ? 1 : 0;
