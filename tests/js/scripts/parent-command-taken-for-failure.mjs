// A Command.PARENT is dropped if the node that returns it has an error handler.
// Expected: the parent goes on to `review`.
// Observed: the run reports success without it.

import { Annotation, Command, START, StateGraph } from "@langchain/langgraph";

const workaround = process.argv.includes("--workaround");
const State = Annotation.Root({ status: Annotation() });

const escalate = () => new Command({ graph: Command.PARENT, goto: "review" });
const errorHandler = () => ({ status: "failed" });
const support = new StateGraph(State);
if (workaround) {
  const triage = () => new Command({ goto: "escalate" });
  support
    .addNode("triage", triage, { errorHandler, ends: ["escalate"] })
    .addNode("escalate", escalate);
} else {
  support.addNode("triage", escalate, { errorHandler });
}
const graph = new StateGraph(State)
  .addNode("support", support.addEdge(START, "triage").compile(), { ends: ["review"] })
  .addNode("review", () => ({ status: "reviewed" }))
  .addEdge(START, "support")
  .compile();
const result = await graph.invoke({ status: "open" });

console.log(result);
process.exitCode = result.status === "reviewed" ? 0 : 1;
