// The default timeout does not cover a handler.

import { setTimeout as sleep } from "node:timers/promises";

import { Annotation, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const fail = () => {
  throw new Error("down");
};

async function errorHandler() {
  await sleep(400);
  return { log: ["handler"] };
}
const graph = new StateGraph(State)
  .setNodeDefaults({ timeout: 100 })
  .addNode("work", fail, { errorHandler })
  .addEdge(START, "work")
  .compile();
const outcome = await graph.invoke({}).catch((error) => error);

console.log(outcome);
process.exitCode = outcome.log?.includes("handler") ? 1 : 0;
