// Play one scenario in a world of its own, and hand back its history.

import { format } from "node:util";

import { RecordingCheckpointer } from "./checkpointer.mjs";
import { Client } from "./client.mjs";
import { Recorder } from "./recorder.mjs";
import { Simulation } from "./simulation.mjs";

const CONSOLE_METHODS = ["log", "info", "warn", "error"];
const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

export async function play(engine, scenario) {
  const sim = new Simulation(engine, scenario.seed);
  const recorder = new Recorder(sim);
  const stopListening = listenToTheProcess(recorder);
  try {
    const saver = scenario.store && new RecordingCheckpointer(engine, scenario.store, recorder);
    await new Client(engine, scenario, recorder, saver).play();
  } finally {
    await sim.abandon();
    stopListening();
    sim.close();
  }
  if (recorder.ownBug) throw recorder.ownBug;
  return withNumberedIds(recorder.events);
}

/** The retry warning goes to `console.log`. A rejection that nobody handles would end Node. */
function listenToTheProcess(recorder) {
  const log = (...parts) => recorder.record("logged", { message: format(...parts) });
  const onRejection = (error) => log(`unhandled rejection: ${recorder.view(error).type}`);
  const originals = Object.fromEntries(CONSOLE_METHODS.map((name) => [name, console[name]]));
  for (const name of CONSOLE_METHODS) console[name] = log;
  process.on("unhandledRejection", onRejection);
  // Without a listener, Node warns of each rejection that is handled late.
  const ignore = () => {};
  process.on("rejectionHandled", ignore);
  return () => {
    Object.assign(console, originals);
    process.off("unhandledRejection", onRejection).off("rejectionHandled", ignore);
  };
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
