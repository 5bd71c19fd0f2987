// A sibling's failure stops a task between two questions that were both answered. The resume asks
// the second again.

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

const interview = task("interview", async () => {
  interrupt("name?");
  await new Promise((resolve) => setTimeout(resolve, 50));
  return [interrupt("age?"), interrupt("town?")];
});
let failed = false;
function flaky() {
  for (const question of ["one?", "two?", "three?"]) interrupt(question);
  if (failed) return {};
  failed = true;
  throw new Error("down");
}
const graph = new StateGraph(State)
  .addNode("ask", async () => ({ log: await interview() }))
  .addNode("flaky", flaky)
  .addEdge(START, "ask")
  .addEdge(START, "flaky")
  .compile({ checkpointer: new MemorySaver() });

const asked = [];
let input = {};
for (let call = 0; call < 5; call += 1) {
  const { __interrupt__: questions = [] } = await graph.invoke(input, thread).catch(() => ({}));
  asked.push(...questions.map(({ value }) => value));
  const resume = Object.fromEntries(questions.map(({ id }) => [id, "yes"]));
  input = questions.length ? new Command({ resume }) : null;
}

console.log({ asked });
process.exitCode = asked.filter((question) => question === "age?").length > 1 ? 1 : 0;
