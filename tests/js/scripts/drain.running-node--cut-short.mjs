// After one node has paused, a drain that comes up from a subgraph counts as a failure, and aborts
// a node that is still running.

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
let stopped = false;
async function slow(_, { signal }) {
  await sleep(5000, null, { signal }).catch(() => (stopped = true));
  return {};
}
const graph = new StateGraph(State)
  .addNode("ask", () => interrupt("sure?"))
  .addNode("child", child)
  .addNode("slow", slow)
  .addEdge(START, "ask")
  .addEdge(START, "child")
  .addEdge(START, "slow")
  .compile({ checkpointer: new MemorySaver() });
const ending = await graph.invoke({}, { ...thread, control }).catch((error) => error.name);

console.log({ ending, stopped });
process.exitCode = stopped ? 1 : 0;
