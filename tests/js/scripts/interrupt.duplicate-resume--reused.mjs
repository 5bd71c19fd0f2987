// An answer that is delivered twice, by its interrupt id, also answers the node's next question.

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

const graph = new StateGraph(State)
  .addNode("ask", () => ({ log: [interrupt("preview?"), interrupt("delete?")] }))
  .addEdge(START, "ask")
  .compile({ checkpointer: new MemorySaver() });
const [{ id }] = (await graph.invoke({}, thread)).__interrupt__;
await graph.invoke(new Command({ resume: { [id]: "yes" } }), thread);
const { log } = await graph.invoke(new Command({ resume: { [id]: "yes" } }), thread);

console.log({ log });
process.exitCode = log.length === 2 ? 1 : 0;
