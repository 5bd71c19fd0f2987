// A cached node gets an answer from `interrupt`, and then fails once. The run is resumed.
// Expected: the node runs again, and gives a quote.
// Observed: the failure is a cache hit, and the run succeeds with no quote.

import {
  Annotation,
  Command,
  MemorySaver,
  START,
  StateGraph,
  interrupt,
} from "@langchain/langgraph";
import { InMemoryCache } from "@langchain/langgraph-checkpoint";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

let calls = 0;
function quote() {
  if (!workaround) interrupt("get a quote?");
  if (++calls === 1) throw new Error("down");
  return { log: ["quoted"] };
}
const graph = new StateGraph(State)
  .addNode("confirm", () => ({ log: workaround ? [interrupt("get a quote?")] : [] }))
  .addNode("quote", quote, { cachePolicy: true })
  .addEdge(START, "confirm")
  .addEdge("confirm", "quote")
  .compile({ checkpointer: new MemorySaver(), cache: new InMemoryCache() });
await graph.invoke({}, thread);
await graph.invoke(new Command({ resume: "yes" }), thread).catch(() => {});
const { log } = await graph.invoke(null, thread);

console.log({ log });
process.exitCode = log.includes("quoted") ? 0 : 1;
