// An interrupt in a router on START does not reach the caller.
// Expected: the result holds the question.
// Observed: the call returns as if it had finished.
// --workaround: the router follows a first node that does nothing.

import { Annotation, MemorySaver, START, StateGraph, interrupt } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

const builder = new StateGraph(State).addNode("work", () => ({ log: ["done"] }));
if (workaround) builder.addNode("begin", () => ({})).addEdge(START, "begin");
const graph = builder
  .addConditionalEdges(workaround ? "begin" : START, () => interrupt("where?"))
  .compile({ checkpointer: new MemorySaver() });
const result = await graph.invoke({ log: [] }, thread);

console.log(result);
process.exitCode = result?.__interrupt__ ? 0 : 1;
