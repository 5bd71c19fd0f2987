// The schema says that a price is a number, and a node returns a string.
// Expected: the run fails.
// Observed: it returns the string.

import { START, StateGraph } from "@langchain/langgraph";
import { z } from "zod";

const workaround = process.argv.includes("--workaround");

const Order = z.object({ price: z.number() });
const checked = (update) => (workaround ? Order.partial().parse(update) : update);
const graph = new StateGraph(Order)
  .addNode("quote", () => checked({ price: "ten" }))
  .addEdge(START, "quote")
  .compile();
const outcome = await graph.invoke({ price: 0 }).catch((error) => error.name);

console.log({ outcome });
process.exitCode = outcome.price === "ten" ? 1 : 0;
