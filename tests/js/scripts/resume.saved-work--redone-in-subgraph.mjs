// A subgraph's node has had its answer and finished without an update. It runs again when its
// sibling resumes.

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

let sent = 0;
function notify() {
  interrupt("send?");
  sent += 1;
  return {};
}
const child = new StateGraph(State)
  .addNode("notify", notify)
  .addNode("ask", () => ({ log: [interrupt("sure?")] }))
  .addEdge(START, "notify")
  .addEdge(START, "ask")
  .compile();
const graph = new StateGraph(State)
  .addNode("child", child)
  .addEdge(START, "child")
  .compile({ checkpointer: new MemorySaver() });
const { __interrupt__: asked } = await graph.invoke({}, thread);
for (const question of ["send?", "sure?"]) {
  const { id } = asked.find(({ value }) => value === question);
  await graph.invoke(new Command({ resume: { [id]: "yes" } }), thread);
}

console.log({ sent });
process.exitCode = sent > 1 ? 1 : 0;
