// A subgraph asks during its caller's second attempt. The resume looks for the first attempt's
// subgraph, so the answer is dropped and the question is put again.

import {
  Annotation,
  Command,
  MemorySaver,
  START,
  StateGraph,
  interrupt,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const fail = () => {
  throw new Error("down");
};
const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false };

let attempts = 0;
const child = new StateGraph(State)
  .addNode("ask", () => (++attempts === 1 ? fail() : { log: [interrupt("sure?")] }))
  .addEdge(START, "ask")
  .compile();
const graph = new StateGraph(State)
  .addNode("work", () => child.invoke({ log: [] }), { retryPolicy })
  .addEdge(START, "work")
  .compile({ checkpointer: new MemorySaver() });
const [{ id }] = (await graph.invoke({}, thread)).__interrupt__;
const result = await graph.invoke(new Command({ resume: { [id]: "yes" } }), thread);

console.log(result);
process.exitCode = result.__interrupt__ ? 1 : 0;
