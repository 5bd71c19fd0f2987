// An answer of `false` is refused as empty input.
// Expected: `interrupt` returns false.
// Observed: the call throws EmptyInputError.
// --workaround: the answer is sent by interrupt id.

import {
  Annotation, Command, MemorySaver, START, StateGraph, interrupt,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = { configurable: { thread_id: "1" } };
const workaround = process.argv.includes("--workaround");

const graph = new StateGraph(State)
  .addNode("confirm", () => ({ log: [interrupt("pay?")] }))
  .addEdge(START, "confirm")
  .compile({ checkpointer: new MemorySaver() });
const [{ id }] = (await graph.invoke({}, thread)).__interrupt__;
const answer = new Command({ resume: workaround ? { [id]: false } : false });
const result = await graph.invoke(answer, thread).catch((error) => error);

console.log(result);
process.exitCode = result.log?.[0] === false ? 0 : 1;
