// Two subgraphs write one key that has no reducer, each by a Command for the parent. One Command
// comes from a handler and is dropped, so the clash raises no InvalidUpdateError.

import { Annotation, Command, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({ note: Annotation() });
const fail = () => {
  throw new Error("down");
};

const toParent = (note) => () => new Command({ graph: Command.PARENT, update: { note } });
const child = (...node) =>
  new StateGraph(State)
    .addNode("work", ...node)
    .addEdge(START, "work")
    .compile();
const graph = new StateGraph(State)
  .addNode("left", child(toParent("left")))
  .addNode("right", child(fail, { errorHandler: toParent("right") }))
  .addEdge(START, "left")
  .addEdge(START, "right")
  .compile();
const outcome = await graph.invoke({}).catch((error) => error);

console.log(outcome);
process.exitCode = outcome.note === "left" ? 1 : 0;
