// Under `exit`, a Command's update is saved twice.

import { Annotation, Command, MemorySaver, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };

const graph = new StateGraph(State)
  .addNode("work", () => ({}))
  .addEdge(START, "work")
  .compile({ checkpointer: new MemorySaver() });
const config = { ...thread, durability: "exit" };
await graph.invoke({}, config);
await graph.invoke(new Command({ update: { log: ["update"] } }), config);
const { log } = (await graph.getState(thread)).values;

console.log({ log });
process.exitCode = log.length === 2 ? 1 : 0;
