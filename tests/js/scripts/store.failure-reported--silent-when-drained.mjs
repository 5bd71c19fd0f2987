// The store is down and a subgraph drains. The call says that it drained, as if all was saved.

import { Annotation, MemorySaver, RunControl, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };

let failures = 0;
class Failing extends MemorySaver {
  async put() {
    failures += 1;
    throw new Error("down");
  }
}
const control = new RunControl();
const child = new StateGraph(State)
  .addNode("act", () => ({ log: ["act"] }))
  .addEdge(START, "act")
  .compile();
function host(_, config) {
  control.requestDrain();
  return child.invoke({}, config);
}
const graph = new StateGraph(State)
  .addNode("host", host)
  .addEdge(START, "host")
  .compile({ checkpointer: new Failing() });
const outcome = await graph.invoke({}, { ...thread, control }).catch((error) => error);

console.log({ failures, outcome: String(outcome) });
process.exitCode = failures && outcome.name === "GraphDrained" ? 1 : 0;
