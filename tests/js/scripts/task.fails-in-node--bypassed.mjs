// The error of an awaited task ends the run, past its node's retry policy and handler.

import { Annotation, START, StateGraph, task } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const fail = () => {
  throw new Error("down");
};
const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false };

let attempts = 0;
const charge = task("charge", async () => fail());
async function work() {
  attempts += 1;
  return { log: [await charge()] };
}
const graph = new StateGraph(State)
  .addNode("work", work, { retryPolicy, errorHandler: () => ({ log: ["handler"] }) })
  .addEdge(START, "work")
  .compile();
const outcome = await graph.invoke({}).catch((error) => error);

console.log({ attempts, outcome: String(outcome) });
process.exitCode = attempts === 1 && outcome instanceof Error ? 1 : 0;
