// A Command.PARENT is dropped if its node has called a subgraph before, as in a retry.
// Expected: the parent graph gets the Command's update.
// Observed: the run reports success without it.
// --workaround: the retry policy is on the subgraph's node.

import { Annotation, Command, MemorySaver, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false };
let attempts = 0;
function charge() {
  if (++attempts === 1) throw new Error("down");
  return new Command({ update: { log: ["charged"] }, graph: Command.PARENT });
}
const payment = new StateGraph(State)
  .addNode("charge", charge, workaround ? { retryPolicy } : {})
  .addEdge(START, "charge")
  .compile();
const graph = new StateGraph(State)
  .addNode("payment", payment, workaround ? {} : { retryPolicy })
  .addEdge(START, "payment")
  .compile({ checkpointer: new MemorySaver() });
const { log } = await graph.invoke({ log: [] }, thread);

console.log({ log });
process.exitCode = log.includes("charged") ? 0 : 1;
