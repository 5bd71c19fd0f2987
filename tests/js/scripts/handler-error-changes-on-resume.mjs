// After a resume, an error handler gets an error without its class and fields.
// Expected: the handler knows the Declined error both times.
// Observed: on resume it gets a plain Error.

import {
  Annotation,
  Command,
  MemorySaver,
  START,
  StateGraph,
  interrupt,
} from "@langchain/langgraph";

const workaround = process.argv.includes("--workaround");
const State = Annotation.Root({ retryLater: Annotation() });
const thread = { configurable: { thread_id: "1" } };
const recognised = [];

class Declined extends Error {
  name = "Declined";
}
function charge() {
  throw new Declined("no funds");
}
function errorHandler(_, { error }) {
  recognised.push(workaround ? error.name === "Declined" : error instanceof Declined);
  return { retryLater: interrupt("try again later?") };
}
const graph = new StateGraph(State)
  .addNode("charge", charge, { errorHandler })
  .addEdge(START, "charge")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread);
await graph.invoke(new Command({ resume: true }), thread);

console.log({ recognised });
process.exitCode = recognised.every(Boolean) ? 0 : 1;
