// Under a concurrency limit, the process dies in a handler. On the resume the sibling runs, and the
// run reports success without its write.

import { setTimeout as sleep } from "node:timers/promises";

import { Annotation, MemorySaver, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const fail = () => {
  throw new Error("down");
};
const config = { ...thread, maxConcurrency: 1 };

let crash;
const crashed = new Promise((resolve) => (crash = resolve));
let [refunds, ships] = [0, 0];
function refund() {
  if (refunds++) return { log: ["refunded"] };
  crash();
  return new Promise(() => {}); // The first call goes no further.
}
const graph = new StateGraph(State)
  .addNode("charge", fail, { errorHandler: refund })
  .addNode("ship", () => ({ log: [`shipped ${++ships}`] }))
  .addEdge(START, "charge")
  .addEdge(START, "ship")
  .compile({ checkpointer: new MemorySaver() });
graph.invoke({ log: [] }, config);
await crashed;
await sleep(20);
const { log } = await graph.invoke(null, config);

console.log({ ships, log });
process.exitCode = ships && !log.includes(`shipped ${ships}`) ? 1 : 0;
