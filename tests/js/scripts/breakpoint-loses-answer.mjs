// A node loses its answer when a subgraph that it calls stops at a breakpoint.
// Expected: the resume from the breakpoint finishes the run.
// Observed: it asks "pay?" again.
// --workaround: a node of its own asks, ahead of the one that calls the subgraph.

import {
  Annotation, Command, MemorySaver, START, StateGraph, interrupt,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = () => ({ configurable: { thread_id: "1" } }); // 1.4.0 leaves answers in a config.
const workaround = process.argv.includes("--workaround");

const payment = new StateGraph(State)
  .addNode("charge", () => ({ log: ["charged"] }))
  .addEdge(START, "charge")
  .compile({ interruptBefore: ["charge"] });
const confirm = () => ({ log: [interrupt("pay?")] });
const order = () => payment.invoke(workaround ? { log: [] } : confirm());
const graph = new StateGraph(State)
  .addSequence(workaround ? { confirm, order } : { order })
  .addEdge(START, workaround ? "confirm" : "order")
  .compile({ checkpointer: new MemorySaver() });
const [{ id }] = (await graph.invoke({}, thread())).__interrupt__;
await graph.invoke(new Command({ resume: { [id]: "yes" } }), thread());
const result = await graph.invoke(null, thread());

console.log(result);
process.exitCode = result.log.includes("charged") ? 0 : 1;
