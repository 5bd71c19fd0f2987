// A handler that has finished runs again when its superstep is resumed.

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

let refunds = 0;
const graph = new StateGraph(State)
  .addNode("charge", fail, { errorHandler: () => ({ log: [`refund ${++refunds}`] }) })
  .addNode("ask", () => ({ log: [interrupt("sure?")] }))
  .addEdge(START, "charge")
  .addEdge(START, "ask")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread);
await graph.invoke(new Command({ resume: "yes" }), thread);

console.log({ refunds });
process.exitCode = refunds > 1 ? 1 : 0;
