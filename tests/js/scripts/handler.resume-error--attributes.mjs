// A resumed handler gets the node's error without its `code`.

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

function charge() {
  throw Object.assign(new Error("refused"), { code: "ECONNREFUSED" });
}
const seen = [];
function errorHandler(_, { error }) {
  seen.push(error.code);
  return { log: [interrupt("refund?")] };
}
const graph = new StateGraph(State)
  .addNode("charge", charge, { errorHandler })
  .addEdge(START, "charge")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread);
await graph.invoke(new Command({ resume: "yes" }), thread);

console.log(seen);
process.exitCode = seen.length === 2 && seen[0] && !seen[1] ? 1 : 0;
