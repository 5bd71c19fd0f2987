// The entry router asks a question. The run stops, but its result looks finished and holds no
// question.

import { Annotation, MemorySaver, START, StateGraph, interrupt } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };

const graph = new StateGraph(State)
  .addNode("work", () => ({ log: ["work"] }))
  .addConditionalEdges(START, () => interrupt("where to?"))
  .compile({ checkpointer: new MemorySaver() });
const result = await graph.invoke({ log: [] }, thread);

console.log(result);
process.exitCode = !result?.__interrupt__ && !result?.log.length ? 1 : 0;
