// When a parallel node fails, the resume runs a healthy node's error handler.
// Expected: the resume runs `ship` again, since it was only stopped.
// Observed: it runs the handler of `ship`, and nothing is shipped.

import { setTimeout as sleep } from "node:timers/promises";

import { Annotation, MemorySaver, START, StateGraph } from "@langchain/langgraph";

const workaround = process.argv.includes("--workaround");
const State = Annotation.Root({ billed: Annotation(), shipping: Annotation() });
const thread = { configurable: { thread_id: "1" } };
let outage = true;

function bill() {
  if (outage) throw new Error("gateway down");
  return { billed: true };
}
const ship = (_, { signal }) => sleep(outage ? 10_000 : 0, { shipping: "shipped" }, { signal });
const errorHandler = () => ({ shipping: "failed" });
const shipOrRecover = (state, config) =>
  ship(state, config).catch((error) => {
    if (config.signal.aborted) throw error;
    return errorHandler();
  });

const graph = new StateGraph(State)
  .addNode("bill", bill)
  .addNode("ship", ...(workaround ? [shipOrRecover] : [ship, { errorHandler }]))
  .addEdge(START, "bill")
  .addEdge(START, "ship")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread).catch(() => {});
outage = false;
const result = await graph.invoke(null, thread);

console.log(result);
process.exitCode = result.shipping === "shipped" ? 0 : 1;
