// One source of a join fails and the other finishes. The resume ends without the join's target.

import { Annotation, MemorySaver, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };

let broken = true;
function flaky() {
  if (broken) throw new Error("down");
  return { log: ["flaky"] };
}
const graph = new StateGraph(State)
  .addNode("healthy", () => ({ log: ["healthy"] }))
  .addNode("flaky", flaky)
  .addNode("joined", () => ({ log: ["joined"] }))
  .addEdge(START, "healthy")
  .addEdge(START, "flaky")
  .addEdge(["flaky", "healthy"], "joined")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread).catch(() => {});
broken = false;
const { log } = await graph.invoke(null, thread);

console.log({ log });
process.exitCode = log.includes("joined") ? 0 : 1;
