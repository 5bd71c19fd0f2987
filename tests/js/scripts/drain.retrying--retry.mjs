// After one node has paused, a drain that comes up from a subgraph ends another node's retries.

import { setTimeout as sleep } from "node:timers/promises";

import {
  Annotation,
  MemorySaver,
  RunControl,
  START,
  StateGraph,
  interrupt,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const fail = () => {
  throw new Error("down");
};
const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false };

const control = new RunControl();
async function drain() {
  await sleep(20);
  control.requestDrain();
  return {};
}
const child = new StateGraph(State)
  .addSequence({ drain, later: () => ({}) })
  .addEdge(START, "drain")
  .compile();
let attempts = 0;
const flaky = () => (++attempts === 1 ? fail() : {});
const graph = new StateGraph(State)
  .addNode("ask", () => interrupt("sure?"))
  .addNode("child", child)
  .addNode("flaky", flaky, { retryPolicy: { ...retryPolicy, initialInterval: 2000 } })
  .addEdge(START, "ask")
  .addEdge(START, "child")
  .addEdge(START, "flaky")
  .compile({ checkpointer: new MemorySaver() });
const ending = await graph.invoke({}, { ...thread, control }).catch((error) => error.name);

console.log({ ending, attempts });
process.exitCode = attempts === 1 ? 1 : 0;
