// One node pauses, and then a drain stops a subgraph, while a third node is running.
// Expected: the third node runs to its end.
// Observed: it is aborted.

import { setTimeout as sleep } from "node:timers/promises";

import {
  Annotation,
  MemorySaver,
  RunControl,
  START,
  StateGraph,
  interrupt,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

const control = new RunControl();
const notify = new StateGraph(State)
  .addSequence({ mail: () => sleep(20).then(() => control.requestDrain()), record: () => ({}) })
  .addEdge(START, "mail")
  .compile();
const shielded = (state, config) => notify.invoke(state, { ...config, control: new RunControl() });
let aborted = false;
async function upload(_, { signal }) {
  await sleep(400, null, { signal }).catch(() => (aborted = true));
}
const graph = new StateGraph(State)
  .addNode("confirm", () => ({ log: [interrupt("go on?")] }))
  .addNode("notify", workaround ? shielded : notify)
  .addNode("upload", upload)
  .addConditionalEdges(START, () => ["confirm", "notify", "upload"])
  .compile({ checkpointer: new MemorySaver() });
const outcome = await graph.invoke({}, { ...thread, control }).catch((error) => error.name);

console.log({ outcome, aborted });
process.exitCode = aborted ? 1 : 0;
