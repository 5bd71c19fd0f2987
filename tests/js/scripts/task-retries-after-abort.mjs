// A task goes on retrying after the run was aborted.
// Expected: no charge after the abort.
// Observed: the task charges again.

import { setTimeout as sleep } from "node:timers/promises";

import { Annotation, START, StateGraph, task } from "@langchain/langgraph";

const workaround = process.argv.includes("--workaround");
const State = Annotation.Root({ receipt: Annotation() });
const retry = { initialInterval: 20, maxAttempts: 2, jitter: false, logWarning: false };
const caller = new AbortController();
let charges = 0;

const charge = task({ name: "charge", retry }, async (signal) => {
  if (workaround) signal.throwIfAborted();
  charges += 1;
  setImmediate(() => caller.abort());
  throw new Error("gateway down");
});
const graph = new StateGraph(State)
  .addNode("pay", async (_, { signal }) => ({ receipt: await charge(signal) }))
  .addEdge(START, "pay")
  .compile();
await graph.invoke({}, { signal: caller.signal }).catch(() => {});
await sleep(100);

console.log({ charges });
process.exitCode = charges === 1 ? 0 : 1;
