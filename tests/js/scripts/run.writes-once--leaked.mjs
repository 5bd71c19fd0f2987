// A node returns just as its sibling fails. It is saved both as done and as failed, so the resume
// applies its update and runs its handler too.

import { Annotation, MemorySaver, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const fail = () => {
  throw new Error("down");
};

let broken = true;
const graph = new StateGraph(State)
  .addNode("a", async () => (broken ? fail() : { log: ["a"] }))
  .addNode("b", async () => ({ log: ["b"] }), { errorHandler: () => ({ log: ["handler"] }) })
  .addEdge(START, "a")
  .addEdge(START, "b")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread).catch(() => {});
broken = false;
const { log } = await graph.invoke(null, thread);

console.log({ log });
process.exitCode = log.includes("b") && log.includes("handler") ? 1 : 0;
