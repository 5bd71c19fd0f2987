// Carry out a script's steps inside the engine, and record how the function ends.

import { AsyncLocalStorage } from "node:async_hooks";

import { writeState } from "./engine.mjs";
import { makeError } from "./errors.mjs";
import { Caller, claimsOf, Frame } from "./frames.mjs";
import { retryPolicy, timeoutPolicy } from "./policies.mjs";
import { modelMessage, toolReply } from "./results.mjs";
import { forever } from "./simulation.mjs";
import { asJson, given } from "./views.mjs";

/** How a subgraph's functions learn which invocation called them. */
export const CALLER = new AsyncLocalStorage();

const SYNC_HANG_MS = 3_600_000;
const ENDINGS = { GraphInterrupt: "paused", GraphDrained: "drained", ParentCommand: "to-parent" };

/** Runs the functions of one process. After a crash, each waits forever at its next step. */
export class Interpreter {
  /** Compiled graphs, by their `nest` step. */
  subgraphs = new Map();

  constructor(engine, recorder) {
    this.engine = engine;
    this.recorder = recorder;
    this.fence = recorder.fence;
  }

  /** `finish` gives the value to return, and the fields of the `ended` event. */
  async run(frame, beginning, finish, lingerMs = null) {
    const stopWatching = this.#begin(frame, beginning);
    let value, fields, thrown;
    try {
      await this.#steps(frame, lingerMs);
      [value, fields] = finish();
    } catch (error) {
      [thrown, fields] = [{ error }, this.#describe(frame, error)];
    }
    stopWatching();
    if (this.fence.closed) return forever();
    const drain_reason = frame.config.control?.drainReason;
    this.recorder.record("ended", { id: frame.id, drain_reason, ...fields });
    this.recorder.reached("end", frame.label);
    if (this.fence.closed) return forever();
    if (thrown) throw thrown.error;
    return value;
  }

  #begin(frame, fields) {
    const { id, role, label, node, scope, step, key, caller, config } = frame;
    const origin = caller && { parent: caller.frame.id, slot: caller.slot };
    const place = { id, role, label, node, scope, step, key, ...origin };
    this.recorder.record("began", { ...place, claims: claimsOf(config), ...fields });
    const stopWatching = onAbort(config.signal, () => this.recorder.record("cancelled", { id }));
    this.recorder.reached("start", label);
    return stopWatching;
  }

  async #steps(frame, lingerMs) {
    try {
      if (frame.delayMs && !frame.sync) await this.#wait(frame, frame.delayMs);
      for (const [slot, step] of frame.steps.entries()) {
        if (this.fence.closed) return;
        frame.signal?.throwIfAborted();
        if (!this.recorder.acts(step, frame.label, slot)) continue;
        // An instant step must not let other functions run before the next one.
        const waiting = this.#step(frame, slot, step);
        if (waiting) await waiting;
      }
      frame.signal?.throwIfAborted();
    } catch (error) {
      if (lingerMs === null || !wasCancelled(frame, error)) throw error;
      frame.lingering = true;
      await this.#wait(frame, lingerMs);
      if (!this.fence.closed) this.#signal(frame, "stream");
    }
  }

  #describe(frame, error) {
    if (frame.fault) {
      const { error: fault, times } = frame.fault;
      return { how: "raised", error: this.recorder.view(error), fault, lasting: times === null };
    }
    if (wasCancelled(frame, error)) return { how: "cancelled" };
    const how = ENDINGS[error?.name];
    return how ? { how } : { how: "raised", error: this.recorder.view(error) };
  }

  #step(frame, slot, step) {
    switch (step.do) {
      case "sleep":
        return this.#wait(frame, step.ms);
      case "block":
        return this.#block(frame, step.ms);
      case "hang":
        return frame.sync ? this.#block(frame, SYNC_HANG_MS) : unlessAborted(frame, forever());
      case "fail":
        frame.fault = step;
        throw makeError(step.error, frame.id);
      case "signal":
        return this.#signal(frame, step.kind);
      case "drain":
        this.recorder.record("struck", { kind: "drain", reason: step.reason, id: frame.id });
        return frame.config.control.requestDrain(step.reason ?? undefined);
      case "ask":
        return this.#ask(frame, slot, step);
      case "spawn":
        return this.#spawn(new Caller(frame, slot), step);
      case "nest":
        return this.#nest(new Caller(frame, slot), step);
      case "tools":
        return this.#useTools(new Caller(frame, slot), step);
      default:
        throw new Error(`unknown step ${step.do}`);
    }
  }

  #wait(frame, ms) {
    if (frame.sync) return this.#block(frame, ms);
    let timer;
    const sleep = new Promise((wake) => (timer = setTimeout(wake, ms)));
    return unlessAborted(frame, sleep, () => clearTimeout(timer));
  }

  #block(frame, ms) {
    this.recorder.record("blocked", { id: frame.id, ms });
    this.recorder.sim.block(ms);
  }

  #signal(frame, kind) {
    const { config } = frame;
    const value = `${kind}${this.recorder.events.length}=${frame.token}`;
    const missing = kind === "heartbeat" && !config.heartbeat;
    this.recorder.record("signalled", { id: frame.id, kind, value, missing });
    switch (kind) {
      case "heartbeat":
        return config.heartbeat?.();
      case "stream":
        return config.writer(value);
      case "write":
        return writeState(config, { draft: [value] });
      case "callback":
        return this.engine.dispatchCustomEvent(value, null, config);
      case "task":
        return unlessAborted(frame, this.engine.lib.task("nothing", async () => null)());
    }
  }

  #ask(frame, slot, { text }) {
    const ordinal = 1 + frame.earlier("ask", slot).length;
    const asked = { id: frame.id, question: `${frame.label}?${ordinal}@${frame.stepPath}` };
    try {
      const answer = asJson(this.engine.lib.interrupt({ question: asked.question, text }));
      this.recorder.record("asked", { ...asked, answered: true, answer });
    } catch (error) {
      if (this.engine.lib.isGraphInterrupt(error)) this.recorder.record("asked", asked);
      throw error;
    }
  }

  async #receive({ frame, slot }, index, child) {
    const where = { id: frame.id, slot, index };
    try {
      const value = asJson(await unlessAborted(frame, child));
      this.recorder.record("received", { ...where, value });
    } catch (error) {
      this.recorder.record("received", { ...where, ...this.#describe(frame, error) });
      throw error;
    }
  }

  #nest(caller, step) {
    const invoke = () => this.subgraphs.get(step).invoke({ log: [] }, caller.frame.config);
    return this.#receive(caller, 0, CALLER.run(caller, invoke));
  }

  async #spawn(caller, step) {
    const started = step.tasks.map((task, index) => this.#startTask(caller, index, task));
    // A task may fail before its turn to be awaited comes, or after an earlier one has.
    for (const promise of started) promise.catch(() => {});
    for (const [index, promise] of started.entries()) {
      try {
        await this.#receive(caller, index, promise);
      } catch (error) {
        const passesBy = this.engine.lib.isGraphBubbleUp(error) || wasCancelled(caller.frame, error);
        if (!step.catch || passesBy) throw error;
      }
    }
  }

  #startTask(caller, index, task) {
    const finish = (frame) => {
      const value = task.returns_none ? undefined : frame.token;
      return [value, { writes: { value: value ?? null } }];
    };
    const options = given({
      name: caller.childName("task", index),
      retry: retryPolicy(this.recorder, task.retry),
      timeout: timeoutPolicy(task.timeout),
    });
    return this.engine.lib.task(options, () => this.#child(caller, "task", index, task, finish))();
  }

  #useTools(caller, step) {
    const { engine } = this;
    const tools = step.tools.map((tool, index) => this.#tool(caller, index, tool));
    const calls = tools.map(({ name }, index) => ({ name, args: {}, id: `call${index}` }));
    const state = { messages: [modelMessage(engine, calls)] };
    return this.#receive(caller, 0, new engine.ToolNode(tools).invoke(state, caller.frame.config));
  }

  #tool(caller, index, tool) {
    const { engine } = this;
    const finish = ({ token }) => [
      toolReply(engine, token, `call${index}`, tool.reply),
      { writes: { value: token } },
    ];
    const about = { name: `tool${index}`, description: "Play a script.", schema: engine.z.object({}) };
    return engine.tool(() => this.#child(caller, "tool", index, tool, finish), about);
  }

  #child(caller, role, index, { steps }, finish) {
    if (this.fence.closed) return forever();
    const { label, node, step, sync } = caller.frame;
    const { control, writer } = caller.frame.config;
    const frame = new Frame({
      id: this.recorder.nextNumber(),
      label: `${label}:${caller.childName(role, index)}`,
      scope: caller.scope,
      // LangChain hands a tool only its own part of the config. The rest is the caller's to share.
      config: { ...(role === "tool" && { control, writer }), ...given(this.engine.lib.getConfig()) },
      ...{ role, node, step, steps, sync, caller },
    });
    return this.run(frame, { index }, () => finish(frame));
  }
}

function wasCancelled(frame, error) {
  return Boolean(frame.signal?.aborted) && error === frame.signal.reason;
}

/** Call `act` when the signal aborts, or now if it has. The result stops the watch. */
function onAbort(signal, act) {
  if (signal?.aborted) act();
  else signal?.addEventListener("abort", act, { once: true });
  return () => signal?.removeEventListener("abort", act);
}

/** Wait as well-behaved code does: no longer than until the function's signal aborts. */
function unlessAborted({ signal }, promise, cleanUp) {
  return new Promise((resolve, reject) => {
    const stopWatching = onAbort(signal, () => {
      cleanUp?.();
      reject(signal.reason);
    });
    promise.then(resolve, reject).then(stopWatching);
  });
}
