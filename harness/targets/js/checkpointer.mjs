// A scenario's checkpointer: slow or failing as planned, with every write recorded.

import { marker } from "./errors.mjs";
import { forever } from "./simulation.mjs";
import { tokensIn } from "./views.mjs";

export class RecordingCheckpointer {
  /** The kind of the fault that is to fail the next write. */
  fault = null;
  #saver;
  #recorder;
  #spec;
  #counts = { checkpoint: 0, writes: 0 };

  constructor(engine, spec, recorder) {
    this.#saver = new engine.lib.MemorySaver();
    this.#recorder = recorder;
    this.#spec = spec;
  }

  /** A saver for a new process, over the bytes that earlier ones left. */
  connect() {
    const saver = this.#saver;
    const { fence } = this.#recorder;
    return Object.assign(Object.create(saver), {
      put: (config, checkpoint, ...rest) => {
        const write = { ...place(config), kind: "checkpoint", checkpoint_id: checkpoint.id };
        const save = () => saver.put(config, checkpoint, ...rest);
        return this.#write(fence, write, checkpoint.channel_values, save);
      },
      putWrites: (config, [...writes], taskId, ...rest) => {
        const write = { ...place(config), kind: "writes", task_id: taskId };
        const save = () => saver.putWrites(config, writes, taskId, ...rest);
        return this.#write(fence, write, writes, save);
      },
    });
  }

  async #write(fence, write, values, save) {
    if (fence.closed) return forever();
    const recorder = this.#recorder;
    const number = recorder.events.length;
    const observe = (phase, tokens) =>
      recorder.record("stored", { ...write, number, phase, tokens });
    observe("issued");
    const latencies = this.#spec[`${write.kind}_ms`];
    const latency = latencies[this.#counts[write.kind]++ % latencies.length];
    if (latency) await new Promise((wake) => setTimeout(wake, latency));
    if (!fence.closed) recorder.reached("write");
    if (fence.closed) return forever();
    const tokens = [...new Set(tokensIn(values))].sort();
    if (this.fault) {
      if (this.fault === "store-error") this.fault = null;
      observe("failed", tokens);
      const error = new Error(`the store is down ${marker(number, "store")}`);
      throw Object.assign(error, { code: "ECONNREFUSED" });
    }
    // Once begun, a save lands whatever becomes of the process, so it counts from here.
    const saving = save();
    observe("applied", tokens);
    recorder.reached("write");
    const result = await saving;
    return fence.closed ? forever() : result;
  }
}

function place({ configurable }) {
  return { namespace: configurable.checkpoint_ns, checkpoint_id: configurable.checkpoint_id };
}

/** The cache outlives a crash, but a dead process adds nothing to it. */
export function fencedCache(cache, fence) {
  const set = (pairs) => (fence.closed ? forever() : cache.set(pairs));
  return Object.assign(Object.create(cache), { set });
}
