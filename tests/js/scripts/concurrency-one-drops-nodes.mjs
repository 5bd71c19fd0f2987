// Two parallel nodes run under `maxConcurrency: 1`.
// Expected: they run one after the other.
// Observed: only the first runs, and the run reports success without either update.

import { Annotation, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const workaround = process.argv.includes("--workaround");

let queue = Promise.resolve();
const inTurn = (node) => (workaround ? () => (queue = queue.then(node)) : node);
const graph = new StateGraph(State)
  .addNode("pack", inTurn(() => ({ log: ["packed"] })))
  .addNode("pay", inTurn(() => ({ log: ["paid"] })))
  .addEdge(START, "pack")
  .addEdge(START, "pay")
  .compile();
const { log } = await graph.invoke({ log: ["ordered"] }, workaround ? {} : { maxConcurrency: 1 });

console.log({ log });
process.exitCode = log.join() === "ordered,packed,paid" ? 0 : 1;
