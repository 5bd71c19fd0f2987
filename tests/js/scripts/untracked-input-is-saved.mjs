// A secret is passed as input, under a key that is declared untracked.
// Expected: no checkpoint holds it.
// Observed: the first one does.

import { MemorySaver, START, StateGraph, StateSchema, UntrackedValue } from "@langchain/langgraph";

const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

function signIn(state, { context }) {
  console.log("signing in with", (context ?? state).token);
}
const checkpointer = new MemorySaver();
const graph = new StateGraph(new StateSchema({ token: new UntrackedValue() }))
  .addNode("signIn", signIn)
  .addEdge(START, "signIn")
  .compile({ checkpointer });
if (workaround) await graph.invoke({}, { ...thread, context: { token: "hunter2" } });
else await graph.invoke({ token: "hunter2" }, thread);
let saved = "";
for await (const each of checkpointer.list(thread)) saved += JSON.stringify(each);

console.log({ secretWasSaved: saved.includes("hunter2") });
process.exitCode = saved.includes("hunter2") ? 1 : 0;
