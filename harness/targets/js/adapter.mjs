// The LangGraph JS adapter: scenarios in on stdin, events out on stdout, as JSON lines.

import { createInterface } from "node:readline";
import { format } from "node:util";

import { TABLE } from "./calls.mjs";
import { Client } from "./client.mjs";
import { loadEngine, Unavailable } from "./engine.mjs";
import { Recorder } from "./recorder.mjs";
import { Simulation } from "./simulation.mjs";

const PROTOCOL = 1;
const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

// Stdout carries the protocol alone, whatever a library prints.
const write = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);
const send = (messages) => write(messages.map((each) => `${JSON.stringify(each)}\n`).join(""));

// Node prints its own warnings through the console, where they would pass for the engine's.
process.removeAllListeners("warning");

let engine, recorder;

function greet() {
  try {
    engine = loadEngine(process.cwd());
  } catch (error) {
    if (!(error instanceof Unavailable)) throw error;
    return { type: "unavailable", message: error.message };
  }
  listenToTheProcess();
  const identity = { name: "langgraph-js", version: engine.version };
  return { type: "hello", protocol: PROTOCOL, ...identity, capabilities: TABLE.capabilities };
}

async function answer({ case: number, scenario }) {
  try {
    if (scenario.graph.entrypoint && scenario.graph.nodes[0].retry) {
      const reason = "an entrypoint takes no retry policy in JS";
      return [{ type: "unsupported", case: number, reason }];
    }
    const events = await play(scenario);
    const lines = events.map((event) => ({ type: "event", case: number, event }));
    return [...lines, { type: "end", case: number }];
  } catch (error) {
    return [{ type: "error", case: number, message: String(error?.stack ?? error) }];
  }
}

/** Play one scenario in a world of its own, and hand back its history. */
async function play(scenario) {
  const sim = new Simulation(engine, scenario.seed);
  recorder = new Recorder(sim);
  try {
    await new Client(engine, scenario, recorder).play();
  } finally {
    await sim.abandon();
    sim.close();
  }
  if (recorder.ownBug) throw recorder.ownBug;
  return withNumberedIds(recorder.events);
}

/** The retry warning goes to `console.log`. A rejection that nobody handles would end Node. */
function listenToTheProcess() {
  const log = (...parts) => recorder?.record("logged", { message: format(...parts) });
  Object.assign(console, { log, info: log, warn: log, error: log });
  const onRejection = (error) => log(`unhandled rejection: ${recorder?.view(error).type}`);
  process.on("unhandledRejection", onRejection);
  // Without a listener, Node warns of each rejection that is handled late.
  process.on("rejectionHandled", () => {});
}

/** Some versions make ids from chance that no seed reaches. Only which are equal matters. */
function withNumberedIds(events) {
  // The nil id means "no task".
  const numbers = new Map([["00000000-0000-0000-0000-000000000000", "000000000000"]]);
  const numbered = (id) => {
    if (!numbers.has(id)) numbers.set(id, String(numbers.size).padStart(12, "0"));
    return `00000000-0000-0000-0000-${numbers.get(id)}`;
  };
  return JSON.parse(JSON.stringify(events).replace(UUID, numbered));
}

for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
  const message = JSON.parse(line);
  if (message.type === "hello") send([greet()]);
  else send(await answer(message));
}
