// A retried node's subgraph asks again. The resume abandons that subgraph and its answer, and
// returns the failed attempt's result.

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
const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false };

let failures = 0;
const child = new StateGraph(State)
  .addNode("ask", () => ({ log: [interrupt("sure?")] }))
  .addEdge(START, "ask")
  .compile();
async function work() {
  const result = await child.invoke({ log: [] });
  return failures++ ? result : fail();
}
const graph = new StateGraph(State)
  .addNode("work", work, { retryPolicy })
  .addEdge(START, "work")
  .compile({ checkpointer: new MemorySaver() });
const answer = ({ __interrupt__: [{ id }] }, value) =>
  graph.invoke(new Command({ resume: { [id]: value } }), thread);
const askedAgain = await answer(await graph.invoke({}, thread), "yes");
const { log } = await answer(askedAgain, "no");

console.log({ log });
process.exitCode = !log.includes("no") ? 1 : 0;
