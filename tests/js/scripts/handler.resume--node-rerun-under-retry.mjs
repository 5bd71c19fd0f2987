// During its caller's retry, a subgraph's node fails and its handler pauses. The resume runs the
// node again.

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
const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false };

let [connections, charges] = [0, 0];
function connect() {
  if (++connections === 1) throw new Error("down");
  return {};
}
function charge() {
  charges += 1;
  throw new Error("declined");
}
const child = new StateGraph(State)
  .addNode("connect", connect)
  .addNode("charge", charge, { errorHandler: () => ({ log: [interrupt("refund?")] }) })
  .addEdge(START, "connect")
  .addEdge("connect", "charge")
  .compile();
const graph = new StateGraph(State)
  .addNode("work", () => child.invoke({ log: [] }), { retryPolicy })
  .addEdge(START, "work")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread);
await graph.invoke(new Command({ resume: "yes" }), thread);

console.log({ charges });
process.exitCode = charges > 1 ? 1 : 0;
