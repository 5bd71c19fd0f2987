// Two nodes run in a row under sync durability, and the checkpointer is slow.
// Expected: the first node's update is saved before the second starts.
// Observed: the second starts first.

import { setTimeout as sleep } from "node:timers/promises";

import { Annotation, MemorySaver, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

let saved = [];
class SlowSaver extends MemorySaver {
  async put(config, checkpoint, ...rest) {
    await sleep(20);
    saved = checkpoint.channel_values.log ?? [];
    return super.put(config, checkpoint, ...rest);
  }
}
const graph = new StateGraph(State)
  .addNode("pay", () => ({ log: ["paid"] }))
  .addNode("ship", () => ({ log: [saved.includes("paid") ? "shipped" : "shipped unsaved"] }))
  .addEdge(START, "pay")
  .addEdge("pay", "ship")
  .compile({ checkpointer: new SlowSaver(), interruptAfter: workaround ? "*" : [] });
const config = { ...thread, durability: "sync" };
let { log } = await graph.invoke({}, config);
while ((await graph.getState(thread)).next.length) ({ log } = await graph.invoke(null, config));

console.log({ log });
process.exitCode = log.join() === "paid,shipped" ? 0 : 1;
