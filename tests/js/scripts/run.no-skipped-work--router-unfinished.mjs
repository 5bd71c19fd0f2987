// A node's router fails once. The resume reports success without routing.

import { Annotation, MemorySaver, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const fail = () => {
  throw new Error("down");
};

let failures = 0;
const graph = new StateGraph(State)
  .addNode("work", () => ({ log: ["work"] }))
  .addNode("after", () => ({ log: ["after"] }))
  .addEdge(START, "work")
  .addConditionalEdges("work", () => (failures++ ? "after" : fail()))
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread).catch(() => {});
const { log } = await graph.invoke(null, thread);

console.log({ log });
process.exitCode = !log.includes("after") ? 1 : 0;
