// An untracked value that is passed as input is written to a checkpoint.

import { MemorySaver, START, StateGraph, StateSchema, UntrackedValue } from "@langchain/langgraph";

const thread = { configurable: { thread_id: "1" } };

const checkpointer = new MemorySaver();
const graph = new StateGraph(new StateSchema({ secret: new UntrackedValue() }))
  .addNode("work", () => ({}))
  .addEdge(START, "work")
  .compile({ checkpointer });
await graph.invoke({ secret: "hunter2" }, thread);
const stored = [];
for await (const { checkpoint } of checkpointer.list(thread)) stored.push(checkpoint.channel_values);

console.log(JSON.stringify(stored));
process.exitCode = JSON.stringify(stored).includes("hunter2") ? 1 : 0;
