// A resumed handler gets a plain Error, without the class or the fields of the node's error.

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

class Declined extends Error {
  status = 402;
}
function charge() {
  throw new Declined("no funds");
}
const seen = [];
function errorHandler(_, { error }) {
  seen.push([error instanceof Declined, error.status]);
  return { log: [interrupt("refund?")] };
}
const graph = new StateGraph(State)
  .addNode("charge", charge, { errorHandler })
  .addEdge(START, "charge")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread);
await graph.invoke(new Command({ resume: "yes" }), thread);

console.log(seen);
process.exitCode = seen[0][0] && !seen[1][0] ? 1 : 0;
