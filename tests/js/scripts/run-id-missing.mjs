// executionInfo.runId is undefined although the call was given a runId.
// Expected: the node reads the call's runId.
// Observed: it reads undefined.

import { Annotation, START, StateGraph } from "@langchain/langgraph";

const workaround = process.argv.includes("--workaround");
const State = Annotation.Root({ loggedId: Annotation() });
const runId = "00000000-0000-4000-8000-000000000001";

const audit = (_, { configurable, executionInfo }) => ({
  loggedId: workaround ? configurable.auditId : executionInfo.runId,
});
const graph = new StateGraph(State).addNode("audit", audit).addEdge(START, "audit").compile();
const configurable = workaround ? { auditId: runId } : {};
const result = await graph.invoke({}, { runId, configurable });

console.log(result);
process.exitCode = result.loggedId === runId ? 0 : 1;
