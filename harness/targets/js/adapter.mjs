// The LangGraph JS adapter: scenarios in on stdin, events out on stdout, as JSON lines.

import { createInterface } from "node:readline";

import { loadEngine, Unavailable } from "./engine.mjs";
import { play } from "./play.mjs";
import { TABLE } from "./table.mjs";

const PROTOCOL = 1;

// Stdout carries the protocol alone, whatever a library prints.
const write = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);
const send = (messages) => write(messages.map((each) => `${JSON.stringify(each)}\n`).join(""));

// Node prints its own warnings through the console, where they would pass for the engine's.
process.removeAllListeners("warning");

let engine;

function greet() {
  try {
    engine = loadEngine(process.cwd());
  } catch (error) {
    if (!(error instanceof Unavailable)) throw error;
    return { type: "unavailable", message: error.message };
  }
  const identity = { name: "langgraph-js", version: engine.version };
  return { type: "hello", protocol: PROTOCOL, ...identity, capabilities: TABLE.capabilities };
}

async function answer({ case: number, scenario }) {
  try {
    if (scenario.graph.entrypoint && scenario.graph.nodes[0].retry) {
      const reason = "an entrypoint takes no retry policy in JS";
      return [{ type: "unsupported", case: number, reason }];
    }
    const events = await play(engine, scenario);
    const lines = events.map((event) => ({ type: "event", case: number, event }));
    return [...lines, { type: "end", case: number }];
  } catch (error) {
    return [{ type: "error", case: number, message: String(error?.stack ?? error) }];
  }
}

for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
  const message = JSON.parse(line);
  if (message.type === "hello") send([greet()]);
  else send(await answer(message));
}
