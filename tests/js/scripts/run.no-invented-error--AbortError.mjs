// A node times out, and its task heeds the signal. The handler runs, yet the run fails with the
// task's AbortError.

import { setTimeout as sleep } from "node:timers/promises";

import { Annotation, START, StateGraph, getConfig, task } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});

const slow = task("slow", () => sleep(10_000, null, { signal: getConfig().signal }));
const errorHandler = () => ({ log: ["handler"] });
const graph = new StateGraph(State)
  .addNode("work", async () => ({ log: [await slow()] }), { timeout: 500, errorHandler })
  .addEdge(START, "work")
  .compile();
const outcome = await graph.invoke({}).catch((error) => error);

console.log(String(outcome));
process.exitCode = outcome.name === "AbortError" ? 1 : 0;
