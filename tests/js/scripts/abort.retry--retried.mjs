// An abort does not end a task's retry loop.

import { setTimeout as sleep } from "node:timers/promises";

import { Annotation, START, StateGraph, task } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const fail = () => {
  throw new Error("down");
};
const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false };

const aborter = new AbortController();
let attempts = 0;
const flaky = task({ name: "flaky", retry: { ...retryPolicy, initialInterval: 50 } }, async () => {
  attempts += 1;
  setImmediate(() => aborter.abort());
  fail();
});
const graph = new StateGraph(State)
  .addNode("work", async () => ({ log: [await flaky()] }))
  .addEdge(START, "work")
  .compile();
await graph.invoke({}, { signal: aborter.signal }).catch(() => {});
await sleep(100);

console.log({ attempts });
process.exitCode = attempts > 1 ? 1 : 0;
