// A configured run id does not reach `executionInfo`.

import { Annotation, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});

const runId = "00000000-0000-4000-8000-000000000001";
const graph = new StateGraph(State)
  .addNode("work", (_, { executionInfo }) => ({ log: [executionInfo.runId] }))
  .addEdge(START, "work")
  .compile();
const { log } = await graph.invoke({}, { runId });

console.log({ log });
process.exitCode = log[0] !== runId ? 1 : 0;
