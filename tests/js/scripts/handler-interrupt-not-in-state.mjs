// The thread's state does not list an interrupt that an error handler raised.
// Expected: getState() lists the interrupt that invoke() returned.
// Observed: it lists none.

import {
  Annotation,
  Command,
  MemorySaver,
  START,
  StateGraph,
  interrupt,
} from "@langchain/langgraph";

const workaround = process.argv.includes("--workaround");
const State = Annotation.Root({ refund: Annotation() });
const thread = { configurable: { thread_id: "1" } };

function charge() {
  throw new Error("card declined");
}
const ask = () => ({ refund: interrupt("refund?") });
const builder = new StateGraph(State);
if (workaround) {
  const errorHandler = () => new Command({ goto: "ask" });
  builder.addNode("charge", charge, { errorHandler, ends: ["ask"] }).addNode("ask", ask);
} else {
  builder.addNode("charge", charge, { errorHandler: ask });
}
const graph = builder.addEdge(START, "charge").compile({ checkpointer: new MemorySaver() });
const { __interrupt__: returned } = await graph.invoke({}, thread);
const listed = (await graph.getState(thread)).tasks.flatMap((each) => each.interrupts);

console.log({ returned, listed });
process.exitCode = listed.length === returned.length ? 0 : 1;
