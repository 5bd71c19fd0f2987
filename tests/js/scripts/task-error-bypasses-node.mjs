// A task's error ends the run, past its node's retry policy and error handler.
// Expected: `pay` is tried twice, and then its handler runs.
// Observed: it is tried once, and invoke() throws the task's error.

import { Annotation, START, StateGraph, task } from "@langchain/langgraph";

const workaround = process.argv.includes("--workaround");
const State = Annotation.Root({ status: Annotation() });
const retryPolicy = { initialInterval: 1, maxAttempts: 2, jitter: false, logWarning: false };
let attempts = 0;

async function callGateway() {
  throw new Error("gateway down");
}
const charge = task("charge", () =>
  workaround ? callGateway().catch((error) => ({ failure: error.message })) : callGateway(),
);
async function pay() {
  attempts += 1;
  const { failure } = await charge();
  if (failure) throw new Error(failure);
  return { status: "paid" };
}
const graph = new StateGraph(State)
  .addNode("pay", pay, { retryPolicy, errorHandler: () => ({ status: "unpaid" }) })
  .addEdge(START, "pay")
  .compile();
const outcome = await graph.invoke({}).catch(String);

console.log({ attempts, outcome });
process.exitCode = attempts === 2 && outcome.status === "unpaid" ? 0 : 1;
