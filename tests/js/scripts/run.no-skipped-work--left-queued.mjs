// Once all running nodes have ended, those that wait for a slot never start. The run reports
// success without the superstep's writes.

import { Annotation, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});

const graph = new StateGraph(State)
  .addNode("a", () => ({ log: ["a"] }))
  .addNode("b", () => ({ log: ["b"] }))
  .addEdge(START, "a")
  .addEdge(START, "b")
  .compile();
const { log } = await graph.invoke({ log: ["input"] }, { maxConcurrency: 1 });

console.log({ log });
process.exitCode = !log.includes("b") ? 1 : 0;
