// A node is answered, and then its subgraph stops at a breakpoint. The resume asks again.

import { Annotation, Command, MemorySaver, START, StateGraph, interrupt } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };

const child = new StateGraph(State)
  .addNode("act", () => ({ log: ["act"] }))
  .addEdge(START, "act")
  .compile({ interruptBefore: ["act"] });
let answered = 0;
async function ask(_, config) {
  const answer = interrupt("sure?");
  answered += 1;
  await child.invoke({}, config);
  return { log: [answer] };
}
const graph = new StateGraph(State)
  .addNode("ask", ask)
  .addEdge(START, "ask")
  .compile({ checkpointer: new MemorySaver() });
const [{ id }] = (await graph.invoke({}, thread)).__interrupt__;
await graph.invoke(new Command({ resume: { [id]: "yes" } }), thread);
const { __interrupt__: asked = [] } = await graph.invoke(null, thread);

console.log({ answered, asked });
process.exitCode = answered && asked.length ? 1 : 0;
