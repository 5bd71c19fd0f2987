// A subgraph's node has a handler and returns a Command for the parent. The Command is taken for a
// failure, and goes nowhere.

import { Annotation, Command, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});

const leave = () => new Command({ graph: Command.PARENT, update: { log: ["left"] }, goto: "after" });
const child = new StateGraph(State)
  .addNode("leave", leave, { errorHandler: () => ({ log: ["handler"] }) })
  .addEdge(START, "leave")
  .compile();
const graph = new StateGraph(State)
  .addNode("child", child, { ends: ["after"] })
  .addNode("after", () => ({ log: ["after"] }))
  .addEdge(START, "child")
  .compile();
const { log } = await graph.invoke({ log: [] });

console.log({ log });
process.exitCode = !log.includes("after") ? 1 : 0;
