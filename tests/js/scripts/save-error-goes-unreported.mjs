// The checkpointer cannot save a subgraph, which then pauses at an interrupt.
// Expected: the call throws the checkpointer's error.
// Observed: it returns the question as if all was saved.

import { Annotation, MemorySaver, START, StateGraph, interrupt } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

const noted = [];
class FailsInSubgraphs extends MemorySaver {
  async putWrites(config, ...rest) {
    if (!config.configurable.checkpoint_ns) return super.putWrites(config, ...rest);
    noted.push(new Error("the database is down"));
    throw noted.at(-1);
  }
}
const approval = new StateGraph(State)
  .addNode("confirm", () => ({ log: [interrupt("go on?")] }))
  .addEdge(START, "confirm")
  .compile();
const graph = new StateGraph(State)
  .addNode("approval", approval)
  .addEdge(START, "approval")
  .compile({ checkpointer: new FailsInSubgraphs() });
const outcome = await graph
  .invoke({}, { ...thread, durability: "exit" })
  .then((result) => (workaround && noted.length ? Promise.reject(noted[0]) : result))
  .catch((error) => error.message);

console.log({ outcome });
process.exitCode = outcome === "the database is down" ? 0 : 1;
