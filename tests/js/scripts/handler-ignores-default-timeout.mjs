// The graph's default timeout does not stop an error handler.
// Expected: the handler is stopped after 50 ms, as any node would be.
// Observed: it runs to its end.

import { setTimeout as sleep } from "node:timers/promises";

import { Annotation, START, StateGraph } from "@langchain/langgraph";

const workaround = process.argv.includes("--workaround");
const State = Annotation.Root({ status: Annotation() });

function charge() {
  throw new Error("gateway down");
}
async function refund() {
  await sleep(250, null, workaround ? { signal: AbortSignal.timeout(50) } : {});
  return { status: "refunded" };
}
const graph = new StateGraph(State)
  .setNodeDefaults({ timeout: 50 })
  .addNode("charge", charge, { errorHandler: refund })
  .addEdge(START, "charge")
  .compile();
const outcome = await graph.invoke({}).catch((error) => error.name);

console.log({ outcome });
process.exitCode = ["NodeTimeoutError", "AbortError"].includes(outcome) ? 0 : 1;
