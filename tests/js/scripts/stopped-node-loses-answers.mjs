// A node that fails between two interrupts loses the answers after that point.
// Expected: after the failure, the run still waits at "town?".
// Observed: it asks "age?" again, which had been answered.
// --workaround: each question has a node of its own.

import {
  Annotation, Command, MemorySaver, START, StateGraph, interrupt,
} from "@langchain/langgraph";

const State = Annotation.Root({
  log: Annotation({ reducer: (old, more) => [...old, ...more], default: () => [] }),
});
const thread = () => ({ configurable: { thread_id: "1" } }); // 1.4.0 leaves answers in a config.
const workaround = process.argv.includes("--workaround");

let isDown = false;
const ask = (questions) => () => {
  for (const question of questions) {
    interrupt(question);
    if (isDown) throw new Error("down");
  }
  return { log: questions };
};
const questions = ["name?", "age?", "town?"];
const apart = questions.map((question) => [question, ask([question])]);
const nodes = workaround ? apart : [["interview", ask(questions)]];
const graph = new StateGraph(State)
  .addSequence(nodes)
  .addEdge(START, nodes[0][0])
  .compile({ checkpointer: new MemorySaver() });
let [{ id }] = (await graph.invoke({}, thread())).__interrupt__;
for (const answer of ["Ada", 36]) {
  const resume = { [id]: answer };
  [{ id }] = (await graph.invoke(new Command({ resume }), thread())).__interrupt__;
}
isDown = true;
await graph.invoke(null, thread()).catch(() => {});
isDown = false;
const [{ value }] = (await graph.invoke(null, thread())).__interrupt__;

console.log({ waitsAt: value });
process.exitCode = value === "town?" ? 0 : 1;
