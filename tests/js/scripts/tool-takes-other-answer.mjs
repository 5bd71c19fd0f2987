// Of two parallel tools, the one that is quicker on the resume takes the other's answer.
// Expected: the refund gets "yes to refund".
// Observed: the deletion gets it, although the answer was sent by interrupt id.
// --workaround: each tool call is sent to the ToolNode by itself.

import { setTimeout as sleep } from "node:timers/promises";
import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import {
  Command, MemorySaver, MessagesAnnotation, START, Send, StateGraph, interrupt,
} from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { z } from "zod";

const thread = () => ({ configurable: { thread_id: "1" } });
const asking = (calls) => ({ messages: [new AIMessage({ content: "", tool_calls: calls })] });
const calls = ["refund", "delete"].map((what) => ({ name: "approve", args: { what }, id: what }));

let slow = "delete";
const answers = {};
async function approve({ what }) {
  await sleep(what === slow ? 100 : 0);
  return (answers[what] = interrupt(what));
}
const tools = new ToolNode([tool(approve, { name: "approve", schema: z.object({ what: z.string() }) })]);
const builder = new StateGraph(MessagesAnnotation).addNode("tools", tools);
if (process.argv.includes("--workaround")) {
  builder.addConditionalEdges(START, () => calls.map((call) => new Send("tools", asking([call]))));
} else {
  builder.addEdge(START, "tools");
}
const graph = builder.compile({ checkpointer: new MemorySaver() });
const paused = await graph.invoke(asking(calls), thread());
await sleep(150);
slow = "refund";
const resume = Object.fromEntries(paused.__interrupt__.map((it) => [it.id, `yes to ${it.value}`]));
await graph.invoke(new Command({ resume }), thread());

console.log(answers);
process.exitCode = answers.refund === "yes to refund" ? 0 : 1;
