// Under exit durability, two parallel nodes write a key that has no reducer. The run is resumed.
// Expected: the resume throws the same InvalidUpdateError.
// Observed: it reports success, without either node's update.

import { Annotation, MemorySaver, START, StateGraph } from "@langchain/langgraph";

const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

const graph = new StateGraph(Annotation.Root({ price: Annotation() }))
  .addNode("quote", () => ({ price: 10 }))
  .addNode("discount", () => ({ price: 8 }))
  .addEdge(START, "quote")
  .addEdge(START, "discount")
  .compile({ checkpointer: new MemorySaver() });
const config = { ...thread, durability: workaround ? "async" : "exit" };
await graph.invoke({ price: 0 }, config).catch(() => {});
const outcome = await graph.invoke(null, config).catch((error) => error.name);

console.log({ outcome });
process.exitCode = outcome === "InvalidUpdateError" ? 0 : 1;
