// A node that was answered and returned no update runs again.
// Expected: one email is sent.
// Observed: it is sent again when the other node is answered.
// --workaround: the node returns an update that changes nothing.

import {
  Annotation, Command, MemorySaver, START, StateGraph, interrupt,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

const emails = [];
function notify() {
  emails.push(interrupt("send?"));
  return workaround ? { log: [] } : {};
}
const graph = new StateGraph(State)
  .addNode("notify", notify)
  .addNode("ship", () => ({ log: [interrupt("ship?")] }))
  .addEdge(START, "notify")
  .addEdge(START, "ship")
  .compile({ checkpointer: new MemorySaver() });
const { __interrupt__: asked } = await graph.invoke({}, thread);
for (const question of ["send?", "ship?"]) {
  const { id } = asked.find(({ value }) => value === question);
  await graph.invoke(new Command({ resume: { [id]: "yes" } }), thread);
}

console.log({ emails });
process.exitCode = emails.length === 1 ? 0 : 1;
