// Virtual time and seeded chance for one scenario.

import { createHash } from "node:crypto";

export const EPOCH_MS = 1_735_689_600_000;

const FAKED = ["Date", "setTimeout", "clearTimeout", "setInterval", "clearInterval"];
const MAX_MS = 100_000_000;
const MAX_TURNS = 100_000;
// A library may take a few real turns of the event loop, which no fake timer shows.
const IDLE_TURNS = 5;

/** How long a file takes, as for a late `import()`, is the machine's doing and no deadlock. */
const waitsForAFile = () =>
  process.getActiveResourcesInfo().some((name) => /^(FS|Close)Req/.test(name));

/** Resolves once every promise that can settle at this instant has. */
async function quiet() {
  do await new Promise(setImmediate);
  while (waitsForAFile());
}

export const forever = () => new Promise(() => {});

export class Simulation {
  #clock;
  #realRandom = Math.random;

  constructor(engine, seed) {
    this.#clock = engine.fakeTimers.install({ now: EPOCH_MS - 1, toFake: FAKED });
    neverRewind(this.#clock);
    // Checkpoint ids count on from the last one made, unless the clock has moved on since.
    engine.lib.emptyCheckpoint();
    this.block(1);
    Math.random = generator(`jitter ${seed}`);
    const chance = generator(`ids ${seed}`);
    crypto.getRandomValues = (array) => {
      const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
      bytes.set(bytes.map(() => chance() * 256));
      return array;
    };
  }

  close() {
    this.#clock.uninstall();
    Math.random = this.#realRandom;
    delete crypto.getRandomValues;
  }

  get micros() {
    return (this.#clock.now - EPOCH_MS) * 1000;
  }

  /** Let time pass while no timer gets a turn. */
  block(ms) {
    this.#clock.now += ms;
  }

  /** Fire timers until `done()`. If that will never be, say why. */
  async runUntil(done) {
    const deadline = this.#clock.now + MAX_MS;
    for (let turns = 0, idle = 0; turns < MAX_TURNS; turns += 1) {
      await quiet();
      if (done()) return null;
      if (this.#clock.now > deadline) return `livelock: still busy after ${MAX_MS / 1000} s`;
      idle = this.#clock.countTimers() ? 0 : idle + 1;
      if (idle === IDLE_TURNS) return "deadlock: everything waits, and no timer is left";
      this.#clock.next();
    }
    return `livelock: still busy after ${MAX_TURNS} timers`;
  }

  /** Fire the timers that are due within `ms`. */
  async runOut(ms) {
    let over = false;
    const limit = setTimeout(() => (over = true), ms);
    await this.runUntil(() => over || this.#clock.countTimers() === 1);
    clearTimeout(limit);
  }

  /** Drop every timer, so that whatever still waits for one never wakes. */
  async abandon() {
    await quiet();
    this.#clock.reset();
  }
}

/** A timer that blocking code has made late must not turn the clock back when it fires. */
function neverRewind(clock) {
  let now = clock.now;
  Object.defineProperty(clock, "now", {
    get: () => now,
    set: (time) => (now = Math.max(now, time)),
  });
}

/** Numbers from 0 up to 1, which depend only on `seed`. */
function generator(seed) {
  let state = createHash("sha256").update(seed).digest().readUInt32BE();
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
}
