// The answer to a task's question also answers its caller's.
// Expected: the run pauses at "delete the account?".
// Observed: that question gets the "yes" that was given to the task's.
// --workaround: the answer is sent by interrupt id.

import {
  Annotation, Command, MemorySaver, START, StateGraph, interrupt, task,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

const confirm = task("confirm", async () => interrupt("send the email?"));
const graph = new StateGraph(State)
  .addNode("review", async () => ({ log: [await confirm(), interrupt("delete the account?")] }))
  .addEdge(START, "review")
  .compile({ checkpointer: new MemorySaver() });
const [{ id }] = (await graph.invoke({}, thread)).__interrupt__;
const answer = new Command({ resume: workaround ? { [id]: "yes" } : "yes" });
const result = await graph.invoke(answer, thread);

console.log(result);
process.exitCode = result.__interrupt__ ? 0 : 1;
