// The store fails to save a paused subgraph, and the call pauses as if all was saved.

import { Annotation, MemorySaver, START, StateGraph, interrupt } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const fail = () => {
  throw new Error("down");
};

let failures = 0;
class Failing extends MemorySaver {
  async putWrites(config, ...rest) {
    if (!config.configurable.checkpoint_ns) return super.putWrites(config, ...rest);
    failures += 1;
    fail();
  }
}
const child = new StateGraph(State)
  .addNode("ask", () => ({ log: [interrupt("sure?")] }))
  .addEdge(START, "ask")
  .compile();
const graph = new StateGraph(State)
  .addNode("child", child)
  .addEdge(START, "child")
  .compile({ checkpointer: new Failing() });
const outcome = await graph.invoke({}, { ...thread, durability: "exit" }).catch((error) => error);

console.log({ failures, outcome });
process.exitCode = failures && !(outcome instanceof Error) ? 1 : 0;
