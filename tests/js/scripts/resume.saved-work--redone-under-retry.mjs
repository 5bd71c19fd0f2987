// A subgraph finishes during its caller's second attempt, and the caller pauses. The resume runs
// the subgraph's node again.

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

let runs = 0;
const child = new StateGraph(State)
  .addNode("charge", () => (++runs === 1 ? fail() : { log: ["charged"] }))
  .addEdge(START, "charge")
  .compile();
async function work() {
  await child.invoke({ log: [] });
  return { log: [interrupt("sure?")] };
}
const graph = new StateGraph(State)
  .addNode("work", work, { retryPolicy })
  .addEdge(START, "work")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread);
await graph.invoke(new Command({ resume: "yes" }), thread);

console.log({ charges: runs - 1 });
process.exitCode = runs > 2 ? 1 : 0;
