// Under `exit`, a superstep whose writes clash is saved half applied. The resume reports success,
// with a write applied twice.

import { Annotation, MemorySaver, Send, START, StateGraph } from "@langchain/langgraph";

const thread = { configurable: { thread_id: "1" } };

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
  note: Annotation(),
});
const graph = new StateGraph(State)
  .addNode("a", () => ({ log: ["a"], note: "a" }))
  .addNode("b", () => ({ log: ["b"], note: "b" }))
  .addNode("sent", () => ({ log: ["sent"] }))
  .addConditionalEdges(START, () => ["a", "b", new Send("sent", {})])
  .compile({ checkpointer: new MemorySaver() });
const config = { ...thread, durability: "exit" };
await graph.invoke({}, config).catch(() => {});
const outcome = await graph.invoke(null, config).catch((error) => error);

console.log(outcome);
process.exitCode = outcome.log?.filter((entry) => entry === "sent").length === 2 ? 1 : 0;
