// Number and timestamp events, and inject a call's fault at its anchor.

import { isAdapterBug, viewOf } from "./views.mjs";

// A loop that never waits for a timer can be seen, and stopped, only from inside.
const MAX_EVENTS_IN_A_CALL = 50_000;

/** Outlives crashes, as the world outside a process does. */
export class Recorder {
  events = [];
  /** Once it is closed, its process is dead: no function goes on, and nothing is saved. */
  fence = { closed: false };
  listening = false;
  thread = "";
  struck = null;
  flooded = false;
  ownBug = null;
  /** Passes through steps that will one day act differently. */
  faultsSpent = 0;
  #numbers = 0;
  #passes = new Map();
  #callStart = 0;
  /** What has yet to happen, in turn, before the call's fault is due. */
  #awaited = [];
  #whenDue;
  #timer;

  constructor(sim) {
    this.sim = sim;
  }

  nextNumber() {
    return ++this.#numbers;
  }

  write(event, fields) {
    const written = { event, seq: this.events.length, at: this.sim.micros, ...fields };
    this.events.push(written);
    return written;
  }

  /** Record what the process did, unless it is dead or being cleaned up. */
  record(event, fields) {
    if (!this.listening || this.fence.closed) return;
    this.write(event, fields);
    if (this.events.length - this.#callStart > MAX_EVENTS_IN_A_CALL) {
      this.flooded = this.fence.closed = true;
    }
  }

  /** Describe an error that came out of the engine, noting any that is the adapter's own. */
  view(error) {
    if (isAdapterBug(error)) this.ownBug ??= error;
    return viewOf(error);
  }

  /** Count one more pass through the step, and tell whether it acts on this one. */
  acts({ skip = 0, times = null }, label, slot) {
    if (!skip && times === null) return true;
    const key = `${slot} ${label}`;
    const earlier = this.#passes.get(key) ?? 0;
    this.#passes.set(key, earlier + 1);
    const within = earlier < skip + (times ?? 0);
    if (within) this.faultsSpent += 1;
    return earlier >= skip && (within || times === null);
  }

  tasksSeen() {
    const starts = this.events.filter(({ event }) => event === "began");
    return new Set(starts.map(({ scope, step, label }) => `${scope} ${step} ${label}`)).size;
  }

  /** Start listening to a call. */
  arm(fault, inject) {
    this.listening = true;
    this.struck = null;
    this.#callStart = this.events.length;
    if (!fault) return;
    const { at, kind, reason } = fault;
    const strike = () => {
      this.record("struck", { kind, reason });
      this.struck = fault;
      inject();
    };
    const write = { edge: "write", label: null };
    this.#awaited = [...Array(at.nth).fill(at), ...Array(at.saves).fill(write)];
    this.#whenDue = at.delay_ms ? () => (this.#timer = setTimeout(strike, at.delay_ms)) : strike;
  }

  /** The "start" or "end" of a function, the "start" of the call, or either side of a "write". */
  reached(edge, label = null) {
    const [next] = this.#awaited;
    if (next?.edge !== edge || next.label !== label) return;
    this.#awaited.shift();
    if (!this.#awaited.length) this.#whenDue();
  }

  disarm() {
    this.#awaited = [];
    clearTimeout(this.#timer);
  }
}
