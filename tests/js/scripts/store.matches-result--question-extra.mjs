// A node has had its answer and finished without an update. getState still shows it as paused at
// its interrupt.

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
const graph = new StateGraph(State)
  .addNode("notify", notify)
  .addNode("ask", () => ({ log: [interrupt("sure?")] }))
  .addEdge(START, "notify")
  .addEdge(START, "ask")
  .compile({ checkpointer: new MemorySaver() });
const { __interrupt__: asked } = await graph.invoke({}, thread);
const { id } = asked.find(({ value }) => value === "send?");
await graph.invoke(new Command({ resume: { [id]: "yes" } }), thread);
const { tasks } = await graph.getState(thread);
const unfinished = tasks.filter(({ result }) => result === undefined);
const open = unfinished.flatMap(({ interrupts }) => interrupts.map(({ value }) => value));

console.log({ sent, open });
process.exitCode = sent === 1 && open.includes("send?") ? 1 : 0;
