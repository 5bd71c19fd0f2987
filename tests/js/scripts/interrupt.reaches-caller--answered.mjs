// A task has its answer and is still at work when its caller times out and is retried. The call
// ends with the same question.

import {
  Annotation,
  Command,
  MemorySaver,
  START,
  StateGraph,
  interrupt,
  task,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const retry = { initialInterval: 50, jitter: false, logWarning: false };

let answered = 0;
const confirm = task({ name: "confirm", retry, timeout: { runTimeout: 500 } }, async () => {
  const answer = interrupt("sure?");
  if (++answered === 1) await new Promise((resolve) => setTimeout(resolve, 700));
  return answer;
});
const order = task({ name: "order", retry, timeout: { idleTimeout: 100 } }, () => confirm());
const graph = new StateGraph(State)
  .addNode("shop", async () => ({ log: [await order()] }))
  .addEdge(START, "shop")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({}, thread);
const { __interrupt__: asked = [] } = await graph.invoke(new Command({ resume: "yes" }), thread);

console.log({ answered, asked });
process.exitCode = answered && asked.length ? 1 : 0;
