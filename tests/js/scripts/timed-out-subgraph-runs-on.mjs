// A node times out, and the subgraph that it runs goes on.
// Expected: nothing is shipped once the call has failed with a timeout.
// Observed: the subgraph's next node runs after that.
// --workaround: the timeout is on the subgraph's own node.

import { setTimeout as sleep } from "node:timers/promises";
import { Annotation, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({ order: Annotation() });
const limit = { timeout: { runTimeout: 50 } };
const workaround = process.argv.includes("--workaround");

let shipped = 0;
const fulfil = new StateGraph(State)
  .addNode("pack", () => sleep(150, {}), workaround ? limit : {})
  .addNode("ship", () => ({ order: ++shipped }))
  .addEdge(START, "pack")
  .addEdge("pack", "ship")
  .compile();
const graph = new StateGraph(State)
  .addNode("fulfil", fulfil, workaround ? {} : limit)
  .addEdge(START, "fulfil")
  .compile();
const error = await graph.invoke({}).catch((thrown) => thrown.name);
await sleep(400);

console.log({ error, shipped });
process.exitCode = shipped ? 1 : 0;
