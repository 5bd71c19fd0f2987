// A node fails between two questions. On resume the first answer serves for the second question
// too.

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
const fail = () => {
  throw new Error("down");
};

let failures = 0;
function ask() {
  const first = interrupt("preview?");
  if (!failures++) fail();
  return { log: [first, interrupt("delete?")] };
}
const graph = new StateGraph(State)
  .addNode("ask", ask)
  .addEdge(START, "ask")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread);
await graph.invoke(new Command({ resume: "yes" }), thread).catch(() => {});
const { log } = await graph.invoke(null, thread);

console.log({ log });
process.exitCode = log.length === 2 ? 1 : 0;
