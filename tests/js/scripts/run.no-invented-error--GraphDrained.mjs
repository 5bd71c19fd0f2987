// One node's task pauses while a sibling's subgraph is drained. The caller gets both signals as a
// bundle of errors, and neither a pause nor a drain.

import {
  Annotation,
  MemorySaver,
  RunControl,
  START,
  StateGraph,
  interrupt,
  task,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const control = new RunControl();

const confirm = task("confirm", async () => interrupt("sure?"));
const wait = task("wait", () => new Promise((resolve) => setTimeout(resolve, 50)));
async function ask() {
  control.requestDrain();
  await Promise.all([confirm(), wait()]);
  return {};
}
const child = new StateGraph(State)
  .addNode("act", () => ({ log: ["act"] }))
  .addEdge(START, "act")
  .compile();
const graph = new StateGraph(State)
  .addNode("ask", ask)
  .addNode("child", (_, config) => child.invoke({}, config))
  .addEdge(START, "ask")
  .addEdge(START, "child")
  .compile({ checkpointer: new MemorySaver() });
const outcome = await graph.invoke({}, { configurable: { thread_id: "1" }, control }).then(
  () => "paused",
  (error) => error.name,
);

console.log({ outcome });
process.exitCode = outcome === "AggregateError" ? 1 : 0;
