// Under exit durability, a finished subgraph runs again and takes its caller's answer.
// Expected: one charge, with the answer to "pay?".
// Observed: a second charge, with the answer to "ship?".
// --workaround: the durability is "async".

import {
  Annotation, Command, MemorySaver, START, StateGraph, interrupt,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

const charges = [];
function charge() {
  charges.push(interrupt("pay?"));
  return { log: ["charged"] };
}
const payment = new StateGraph(State).addNode("charge", charge).addEdge(START, "charge").compile();
async function order() {
  await payment.invoke({ log: [] });
  return { log: [interrupt("ship?")] };
}
const graph = new StateGraph(State)
  .addNode("order", order)
  .addEdge(START, "order")
  .compile({ checkpointer: new MemorySaver() });
const config = { ...thread, durability: workaround ? "async" : "exit" };
const [{ id }] = (await graph.invoke({}, config)).__interrupt__;
await graph.invoke(new Command({ resume: { [id]: "pay" } }), config);
await graph.invoke(new Command({ resume: "ship" }), config);

console.log({ charges });
process.exitCode = charges.length === 1 ? 0 : 1;
