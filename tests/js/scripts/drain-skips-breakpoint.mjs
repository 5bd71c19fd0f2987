// A drain is requested just before a node with a breakpoint. The drained run is resumed.
// Expected: the run stops for approval before it pays.
// Observed: it pays without ever having stopped there.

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
const workaround = process.argv.includes("--workaround");

const control = new RunControl();
function pay() {
  if (workaround) interrupt("approve?");
  return { log: ["paid"] };
}
const graph = new StateGraph(State)
  .addSequence({ draft: () => control.requestDrain(), pay })
  .addEdge(START, "draft")
  .compile({ checkpointer: new MemorySaver(), interruptBefore: workaround ? [] : ["pay"] });
await graph.invoke({}, { ...thread, control }).catch(() => graph.invoke(null, thread));
const { log } = (await graph.getState(thread)).values;

console.log({ log });
process.exitCode = log.includes("paid") ? 1 : 0;
