// An answer that was already used also answers the next question.
// Expected: the run pauses at "delete the account?".
// Observed: that question gets the "yes" that was given to the first.
// --workaround: the answer is sent by interrupt id.

import {
  Annotation, Command, MemorySaver, START, StateGraph, interrupt,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = () => ({ configurable: { thread_id: "1" } }); // 1.4.0 leaves answers in a config.
const workaround = process.argv.includes("--workaround");

let attempts = 0;
function review() {
  const first = interrupt("send the email?");
  if (++attempts === 1) throw new Error("down");
  return { log: [first, interrupt("delete the account?")] };
}
const graph = new StateGraph(State)
  .addNode("review", review)
  .addEdge(START, "review")
  .compile({ checkpointer: new MemorySaver() });
const [{ id }] = (await graph.invoke({}, thread())).__interrupt__;
const answer = new Command({ resume: workaround ? { [id]: "yes" } : "yes" });
await graph.invoke(answer, thread()).catch(() => {});
const result = await graph.invoke(null, thread());

console.log(result);
process.exitCode = result.__interrupt__ ? 0 : 1;
