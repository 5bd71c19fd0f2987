// A Command.PARENT from an error handler never reaches the parent graph.
// Expected: the parent goes on to `review`.
// Observed: the run reports success without it.

import { Annotation, Command, START, StateGraph } from "@langchain/langgraph";

const workaround = process.argv.includes("--workaround");
const State = Annotation.Root({ status: Annotation() });

function charge() {
  throw new Error("gateway down");
}
const escalate = () => new Command({ graph: Command.PARENT, goto: "review" });
const payment = new StateGraph(State);
if (workaround) {
  const errorHandler = () => new Command({ goto: "escalate" });
  payment
    .addNode("charge", charge, { errorHandler, ends: ["escalate"] })
    .addNode("escalate", escalate);
} else {
  payment.addNode("charge", charge, { errorHandler: escalate });
}
const graph = new StateGraph(State)
  .addNode("pay", payment.addEdge(START, "charge").compile(), { ends: ["review"] })
  .addNode("review", () => ({ status: "reviewed" }))
  .addEdge(START, "pay")
  .compile();
const result = await graph.invoke({ status: "open" });

console.log(result);
process.exitCode = result.status === "reviewed" ? 0 : 1;
