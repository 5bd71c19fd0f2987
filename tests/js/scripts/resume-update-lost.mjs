// The update sent with an answer is lost if the run pauses again.
// Expected: the final log holds "edited".
// Observed: it does not.
// --workaround: the update is part of the answer, and the node returns it.

import {
  Annotation, Command, MemorySaver, START, StateGraph, interrupt,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

function review() {
  const answers = [interrupt("text?"), interrupt("send?")];
  return { log: answers.flatMap((answer) => answer.log ?? []) };
}
const graph = new StateGraph(State)
  .addNode("review", review)
  .addEdge(START, "review")
  .compile({ checkpointer: new MemorySaver() });
const update = { log: ["edited"] };
await graph.invoke({}, thread);
await graph.invoke(new Command(workaround ? { resume: update } : { resume: "ok", update }), thread);
const { log } = await graph.invoke(new Command({ resume: "yes" }), thread);

console.log({ log });
process.exitCode = log.includes("edited") ? 0 : 1;
