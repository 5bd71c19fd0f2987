// A handler in a subgraph writes to the parent by a Command. The run succeeds without that write.

import { Annotation, Command, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const fail = () => {
  throw new Error("down");
};

const errorHandler = () => new Command({ graph: Command.PARENT, update: { log: ["handler"] } });
const child = new StateGraph(State)
  .addNode("charge", fail, { errorHandler })
  .addEdge(START, "charge")
  .compile();
const graph = new StateGraph(State).addNode("child", child).addEdge(START, "child").compile();
const { log } = await graph.invoke({ log: [] });

console.log({ log });
process.exitCode = !log.includes("handler") ? 1 : 0;
