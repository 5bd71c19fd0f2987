// A resume carries an update, and the subgraph pauses again. The update is lost.

import { Annotation, Command, MemorySaver, START, StateGraph, interrupt } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };

const child = new StateGraph(State)
  .addNode("ask", () => ({ log: [interrupt("first?"), interrupt("second?")] }))
  .addEdge(START, "ask")
  .compile();
async function host(_, config) {
  await child.invoke({}, config);
  return { log: ["host"] };
}
const graph = new StateGraph(State)
  .addNode("host", host)
  .addEdge(START, "host")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread);
await graph.invoke(new Command({ resume: "one", update: { log: ["update"] } }), thread);
const { log } = await graph.invoke(new Command({ resume: "two" }), thread);

console.log({ log });
process.exitCode = log.includes("host") && !log.includes("update") ? 1 : 0;
