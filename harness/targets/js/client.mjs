// The client: makes a scenario's calls, restarts the engine after a crash, and heals.

import { isDeepStrictEqual } from "node:util";

import { Correspondent } from "./correspondent.mjs";
import { Fence } from "./recorder.mjs";
import { questionsIn, Reply } from "./replies.mjs";
import { everDrains } from "./scenario.mjs";
import { Performer } from "./steps.mjs";
import { fencedCache } from "./store.mjs";
import { given, stateValues } from "./views.mjs";
import { build, RecompileFailed } from "./wiring.mjs";

const HEALING_CALL = { action: "resume", answer: "all", values: [], by_id: false, wait_ms: 0 };
const HEALING_CALLS = 30;
const IDLE_HEALING_CALLS = 3;
/** How long to keep watching after a call, for attempts and writes that come too late. */
const GRACE_MS = 300_000;
const NO_RESULT = new Set(["__interrupt__", "__resume__", "__error__"]);

export class Client {
  graph = null;
  control = null;
  threads = 0;
  ended = null;
  snapshot = null;

  constructor(engine, scenario, recorder, store) {
    Object.assign(this, { engine, scenario, recorder, store });
    this.cache = scenario.options.cache ? new engine.InMemoryCache() : undefined;
    this.correspondent = new Correspondent(engine, recorder);
    this.drains = everDrains(scenario);
  }

  async play() {
    if (!this.#boot()) return;
    for (const [index, call] of this.scenario.calls.entries()) {
      await this.#make(call, index);
      if (this.ended.how === "stuck") return;
    }
    if (this.scenario.heal) await this.#heal();
  }

  /** Start a new process: nothing but the store and the cache is carried over. */
  #boot() {
    const { recorder } = this;
    [recorder.fence, this.control] = [new Fence(), null];
    const cache = this.cache && fencedCache(this.cache, recorder.fence);
    const performer = new Performer(this.engine, recorder);
    try {
      this.graph = build(this.scenario, performer, this.store?.connect(), cache);
    } catch (error) {
      const [stage, cause] =
        error instanceof RecompileFailed ? ["recompile", error.cause] : ["build", error];
      recorder.write("rejected", { error: recorder.view(cause), stage });
    }
    return this.graph !== null;
  }

  async #heal() {
    const { recorder, correspondent } = this;
    for (let calls = 0, idle = 0; calls < HEALING_CALLS && !this.#nothingToHeal(); calls += 1) {
      const [faults, tasks] = [recorder.faultsSpent, recorder.tasksSeen()];
      const [asked, before] = [correspondent.pending, this.ended];
      await this.#make(HEALING_CALL, null);
      const moved = recorder.tasksSeen() > tasks || !isDeepStrictEqual(correspondent.pending, asked);
      if (recorder.faultsSpent > faults) idle = 0;
      else if (this.ended.error && this.ended.error.type === before.error?.type) return;
      else if (moved) idle = 0;
      else if (++idle === IDLE_HEALING_CALLS) return;
    }
  }

  #nothingToHeal() {
    const { how, error, questions } = this.ended;
    if (how === "stuck" || error?.type === "GraphRecursionError") return true;
    return how === "returned" && !questions.length && !this.snapshot.next?.length;
  }

  async #make(call, scripted) {
    const { recorder } = this;
    // Checkpoint ids sort by time, so the clock must move on between calls.
    recorder.sim.block(call.wait_ms + (this.threads ? 1 : 0));
    if (call.new_thread || !this.store || !this.threads) {
      this.threads += 1;
      [recorder.thread, this.snapshot] = [`thread${this.threads}`, null];
    }
    const { input, ...request } = this.correspondent.request(call);
    const config = this.#config(call);
    const settings = { run_id: config.runId, context: config.context?.secret };
    recorder.write("call-began", { ...request, ...settings, scripted, thread: recorder.thread });
    await this.#run(call, (reply, signal) =>
      request.action === "edit"
        ? this.graph.updateState(config, input, call.goto ?? undefined)
        : reply.collect(this.graph, input, given({ ...config, signal })),
    );
    if (recorder.fence.closed) this.#boot();
    if (this.store) await this.#readState(request.action);
  }

  #config(call) {
    const { recorder, store } = this;
    const { options } = this.scenario;
    if (!(call.same_control && this.control)) this.control = new this.engine.lib.RunControl();
    const limit = given({ recursionLimit: options.recursion_limit });
    const thread = store || options.idle_thread_id ? { thread_id: recorder.thread } : {};
    const runId = `00000000-0000-4000-8000-${String(recorder.events.length).padStart(12, "0")}`;
    return given({
      ...(options.misplace_limit ? {} : limit),
      configurable: options.misplace_limit ? { ...thread, ...limit } : thread,
      maxConcurrency: options.max_concurrency,
      runId: options.run_id ? runId : null,
      durability: store && options.durability,
      control: this.drains ? this.control : null,
      context: call.context ? { secret: `context#${recorder.nextNumber()}` } : null,
      outputKeys: options.only_log ? ["log"] : null,
    });
  }

  async #run({ cut }, send) {
    const { recorder } = this;
    const { fence, sim } = recorder;
    const reply = new Reply(recorder, this.scenario.options);
    const aborter = cut?.kind === "abort" ? new AbortController() : null;
    this.ended = null;
    recorder.arm(cut, () => this.#strike(cut, aborter));
    recorder.trigger.onBody(null, "start");
    let settled = false;
    const settle = (fields) => {
      if (!settled && !fence.closed) this.#end(reply, fields);
      settled = true;
    };
    if (!fence.closed) {
      send(reply, aborter?.signal).then(
        () => settle(returned(reply)),
        (error) => settle(this.#failure(error)),
      );
    }
    const stuck = await sim.runUntil(() => settled || fence.closed);
    const reason = recorder.flooded ? "livelock: it makes events without end" : stuck;
    settled = true;
    if (this.ended) await sim.runOut(GRACE_MS);
    else this.#end(reply, reason ? { how: "stuck", reason } : { how: "crashed" });
    recorder.listening = false;
    await sim.abandon();
  }

  #strike({ kind, reason }, aborter) {
    if (kind === "crash") this.recorder.fence.closed = true;
    else if (kind === "drain") this.control.requestDrain(reason ?? undefined);
    else if (kind === "abort") aborter.abort();
    else if (this.store) this.store.trouble = kind;
  }

  #failure(error) {
    const view = this.recorder.view(error);
    // The engine reports an abort with the signal's reason, or with an error of its own.
    const isAbort = !view.injected && (view.type === "AbortError" || view.message === "Abort");
    if (isAbort && this.recorder.struck?.kind === "abort") return { how: "aborted" };
    if (view.type === "GraphDrained") return { how: "drained", reason: error.reason };
    return { how: "raised", error: view };
  }

  #end(reply, fields) {
    this.recorder.trigger.disarm();
    if (this.store) this.store.trouble = null;
    this.correspondent.pending = fields.how === "returned" ? reply.questions : {};
    const drain_requested = this.control.drainRequested;
    this.ended = this.recorder.write("call-ended", { ...fields, drain_requested });
  }

  async #readState(action) {
    const { recorder } = this;
    let fields = null;
    snapshotOf(this.graph, { configurable: { thread_id: recorder.thread } })
      .catch((error) => ({ error: recorder.view(error) }))
      .then((found) => (fields = found));
    const stuck = await recorder.sim.runUntil(() => fields);
    const before = this.snapshot;
    const after = recorder.write("snapshot", fields ?? { error: { type: "Stuck", message: stuck } });
    this.snapshot = after;
    this.correspondent.inputLost = action === "start" && !after.error && after.step === before?.step;
  }
}

function returned({ values, questions }) {
  return { how: "returned", values, questions: Object.keys(questions).sort() };
}

async function snapshotOf(graph, thread) {
  const { values, next, tasks, metadata, createdAt } = await graph.getState(thread);
  // A task that has finished still lists the interrupts that it once raised, and has no `result`
  // if it wrote no state. Only its saved writes tell it from one that waits.
  const asking = tasks.filter((task) => task.interrupts.length);
  const writes = asking.length ? (await graph.checkpointer.getTuple(thread)).pendingWrites : [];
  const hasFinished = ({ id }) => writes.some(([task, key]) => task === id && !NO_RESULT.has(key));
  const open = asking.flatMap((task) => (hasFinished(task) ? [] : task.interrupts));
  const questions = Object.keys(questionsIn(open)).sort();
  return { values: stateValues(values), next, questions, step: createdAt ? metadata.step : undefined };
}
