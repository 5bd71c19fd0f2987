// While a node waits at its second interrupt, the thread's `next` is empty.
// Expected: `next` names the paused node.
// Observed: it is empty, as for a finished thread.
// --workaround: the state's `tasks` tell whether work is left.

import {
  Annotation, Command, MemorySaver, START, StateGraph, interrupt,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

const graph = new StateGraph(State)
  .addNode("review", () => ({ log: [interrupt("text?"), interrupt("send?")] }))
  .addEdge(START, "review")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread);
await graph.invoke(new Command({ resume: "ok" }), thread);
const { next, tasks } = await graph.getState(thread);
const left = workaround ? tasks.map(({ name }) => name) : next;

console.log({ left });
process.exitCode = left.includes("review") ? 0 : 1;
