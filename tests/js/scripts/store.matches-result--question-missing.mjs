// A handler's question is in the call's result, but not in the saved state.

import { Annotation, MemorySaver, START, StateGraph, interrupt } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const fail = () => {
  throw new Error("down");
};

const graph = new StateGraph(State)
  .addNode("charge", fail, { errorHandler: () => ({ log: [interrupt("refund?")] }) })
  .addEdge(START, "charge")
  .compile({ checkpointer: new MemorySaver() });
const { __interrupt__: asked } = await graph.invoke({}, thread);
const stored = (await graph.getState(thread)).tasks.flatMap((each) => each.interrupts);

console.log({ asked, stored });
process.exitCode = asked && !stored.length ? 1 : 0;
