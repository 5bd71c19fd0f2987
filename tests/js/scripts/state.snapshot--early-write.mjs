// Under `exit`, a superstep whose writes clash is saved half applied. A resume starts a node of the
// next superstep on that state.

import { Annotation, MemorySaver, Send, START, StateGraph } from "@langchain/langgraph";

const thread = { configurable: { thread_id: "1" } };

const State = Annotation.Root({ note: Annotation() });
let ran = false;
const graph = new StateGraph(State)
  .addNode("a", () => ({}))
  .addNode("b", () => ({ note: "b" }))
  .addNode("c", () => ({ note: String((ran = true)) }))
  .addEdge(START, "a")
  .addConditionalEdges(START, () => [new Send("b", {}), new Send("b", {})])
  .addEdge(["b", "a"], "c")
  .compile({ checkpointer: new MemorySaver() });
const config = { ...thread, durability: "exit" };
const first = await graph.invoke({}, config).catch((error) => error.name);
const second = await graph.invoke(null, config).catch((error) => error.name);

console.log({ first, second, ran });
process.exitCode = ran ? 1 : 0;
