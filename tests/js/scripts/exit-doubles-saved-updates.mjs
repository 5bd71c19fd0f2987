// Under exit durability, one node finishes while a parallel node needs two more resumes.
// Expected: its update is in the result once.
// Observed: it is there twice.

import {
  Annotation,
  Command,
  MemorySaver,
  START,
  StateGraph,
  interrupt,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

function pay() {
  interrupt("pay?");
  return { log: ["paid"] };
}
const graph = new StateGraph(State)
  .addNode("pay", pay)
  .addNode("confirm", () => ({ log: ["name?", "street?", "city?"].map((it) => interrupt(it)) }))
  .addEdge(START, "pay")
  .addEdge(START, "confirm")
  .compile({ checkpointer: new MemorySaver() });
const config = { ...thread, durability: workaround ? "async" : "exit" };
let result = await graph.invoke({}, config);
while (result.__interrupt__) {
  const resume = Object.fromEntries(result.__interrupt__.map(({ id }) => [id, "yes"]));
  result = await graph.invoke(new Command({ resume }), config);
}

console.log(result);
process.exitCode = result.log.filter((entry) => entry === "paid").length === 1 ? 0 : 1;
