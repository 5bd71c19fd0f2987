// The answer to a task's question also answers its node's own question, which nobody was asked.

import {
  Annotation,
  Command,
  MemorySaver,
  START,
  StateGraph,
  interrupt,
  task,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };

const preview = task("preview", async () => interrupt("preview?"));
const graph = new StateGraph(State)
  .addNode("ask", async () => ({ log: [await preview(), interrupt("delete?")] }))
  .addEdge(START, "ask")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread);
const { log } = await graph.invoke(new Command({ resume: "yes" }), thread);

console.log({ log });
process.exitCode = log.length === 2 ? 1 : 0;
