// While a node waits at its second question, `next` is empty, as for a finished thread.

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
await graph.invoke({}, thread);
const { __interrupt__: asked } = await graph.invoke(new Command({ resume: "yes" }), thread);
const { next } = await graph.getState(thread);

console.log({ asked, next });
process.exitCode = asked && !next.length ? 1 : 0;
