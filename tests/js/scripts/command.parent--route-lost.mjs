// A handler in a subgraph sends the parent to another node. The run succeeds, and that node never
// runs.

import { Annotation, Command, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const fail = () => {
  throw new Error("down");
};

const errorHandler = () => new Command({ graph: Command.PARENT, goto: "refund" });
const child = new StateGraph(State)
  .addNode("charge", fail, { errorHandler })
  .addEdge(START, "charge")
  .compile();
const graph = new StateGraph(State)
  .addNode("child", child, { ends: ["refund"] })
  .addNode("refund", () => ({ log: ["refund"] }))
  .addEdge(START, "child")
  .compile();
const { log } = await graph.invoke({ log: [] });

console.log({ log });
process.exitCode = !log.includes("refund") ? 1 : 0;
