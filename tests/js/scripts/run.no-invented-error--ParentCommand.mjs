// A handler in a subgraph returns a Command for the parent, where a sibling has paused. The caller
// gets the engine's own signal as an error.

import {
  Annotation,
  Command,
  MemorySaver,
  START,
  StateGraph,
  interrupt,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const fail = () => {
  throw new Error("down");
};

const errorHandler = () => new Command({ graph: Command.PARENT, update: { log: ["handler"] } });
const child = new StateGraph(State)
  .addNode("charge", fail, { errorHandler })
  .addEdge(START, "charge")
  .compile();
const graph = new StateGraph(State)
  .addNode("ask", () => ({ log: [interrupt("sure?")] }))
  .addNode("child", child)
  .addEdge(START, "ask")
  .addEdge(START, "child")
  .compile({ checkpointer: new MemorySaver() });
const outcome = await graph.invoke({}, thread).then(
  () => "paused",
  (error) => error.name,
);

console.log({ outcome });
process.exitCode = outcome === "ParentCommand" ? 1 : 0;
