// A join's source fails in its router, and its handler routes to the join's target. The run
// succeeds, and the saved state still has the target to run.

import { Annotation, Command, MemorySaver, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const fail = () => {
  throw new Error("down");
};

const errorHandler = () => new Command({ update: { log: ["handler"] }, goto: "report" });
const graph = new StateGraph(State)
  .addNode("charge", () => ({ log: ["charge"] }), { errorHandler, ends: ["report"] })
  .addNode("ship", () => ({ log: ["ship"] }))
  .addNode("report", () => ({ log: ["report"] }))
  .addEdge(START, "charge")
  .addEdge(START, "ship")
  .addConditionalEdges("charge", fail, [])
  .addEdge(["charge", "ship"], "report")
  .compile({ checkpointer: new MemorySaver() });
const { log } = await graph.invoke({}, thread);
const { next } = await graph.getState(thread);

console.log({ log, next });
process.exitCode = next.length ? 1 : 0;
