// The client: makes a scenario's calls, restarts the engine after a crash, and resumes.

import { isDeepStrictEqual } from "node:util";

import { argumentsOf, ClientSession, interruptIds, Reply, TABLE } from "./calls.mjs";
import { fencedCache, RecordingCheckpointer } from "./checkpointer.mjs";
import { Interpreter } from "./steps.mjs";
import { given, stateValues } from "./views.mjs";
import { build, everDrains, RecompileFailed } from "./wiring.mjs";

const RESUME = { action: "resume", answer: "all", values: [], by_id: false, wait_ms: 0 };
const MOST_RESUMES = 30;
const IDLE_RESUMES = 3;
/** How long to keep watching after a call, for attempts and writes that come too late. */
const GRACE_MS = 300_000;
const NO_RESULT = new Set(["__interrupt__", "__resume__", "__error__"]);

export class Client {
  graph = null;
  control = null;
  threads = 0;
  ended = null;
  snapshot = null;

  constructor(engine, scenario, recorder) {
    Object.assign(this, { engine, scenario, recorder });
    const { store, options } = scenario;
    this.checkpointer = store && new RecordingCheckpointer(engine, store, recorder);
    this.cache = options.cache ? new engine.InMemoryCache() : undefined;
    this.session = new ClientSession(engine, recorder);
    this.drains = everDrains(scenario);
  }

  async play() {
    if (!this.#boot()) return;
    for (const [index, call] of this.scenario.calls.entries()) {
      await this.#make(call, index);
      if (this.ended.how === "stuck") return;
    }
    if (this.scenario.heal) await this.#resumeToTheEnd();
  }

  /** Start a new process: nothing but the checkpoints and the cache is carried over. */
  #boot() {
    const { recorder } = this;
    [recorder.fence, this.control] = [{ closed: false }, null];
    const cache = this.cache && fencedCache(this.cache, recorder.fence);
    const interpreter = new Interpreter(this.engine, recorder);
    try {
      this.graph = build(this.scenario, interpreter, this.checkpointer?.connect(), cache);
    } catch (error) {
      const [stage, cause] =
        error instanceof RecompileFailed ? ["recompile", error.cause] : ["build", error];
      recorder.write("rejected", { error: recorder.view(cause), stage });
    }
    return this.graph !== null;
  }

  async #resumeToTheEnd() {
    const { recorder, session } = this;
    for (let calls = 0, idle = 0; calls < MOST_RESUMES && !this.#nothingToResume(); calls += 1) {
      const [faults, tasks] = [recorder.faultsSpent, recorder.tasksSeen()];
      const [asked, before] = [session.pending, this.ended];
      await this.#make(RESUME, null);
      const moved = recorder.tasksSeen() > tasks || !isDeepStrictEqual(session.pending, asked);
      if (recorder.faultsSpent > faults) idle = 0;
      else if (this.ended.error && this.ended.error.type === before.error?.type) return;
      else if (moved) idle = 0;
      else if (++idle === IDLE_RESUMES) return;
    }
  }

  #nothingToResume() {
    const { how, error, questions } = this.ended;
    if (how === "stuck" || error?.type === "GraphRecursionError") return true;
    return how === "returned" && !questions.length && !this.snapshot.next?.length;
  }

  async #make(call, scripted) {
    const { recorder } = this;
    // Checkpoint ids sort by time, so the clock must move on between calls.
    recorder.sim.block(call.wait_ms + (this.threads ? 1 : 0));
    if (call.new_thread || !this.checkpointer || !this.threads) {
      this.threads += 1;
      [recorder.thread, this.snapshot] = [`thread${this.threads}`, null];
    }
    const { input, ...request } = this.session.request(call);
    const config = this.#config(call);
    const settings = { run_id: config.runId, context: config.context?.secret };
    recorder.write("call-began", { ...request, ...settings, scripted, thread: recorder.thread });
    const action = TABLE.actions[request.action];
    await this.#run(call.cut, (reply, signal) =>
      action.js
        ? reply.call(this.graph, action, config, input, call.goto)
        : reply.run(this.graph, input, given({ ...config, signal })),
    );
    if (recorder.fence.closed) this.#boot();
    if (this.checkpointer) await this.#readState(request.action);
  }

  #config(call) {
    const { recorder, scenario } = this;
    if (!(call.same_control && this.control)) this.control = new this.engine.lib.RunControl();
    const { config, configurable, attribute } = argumentsOf(scenario, call, {
      "run-id": () => `00000000-0000-4000-8000-${String(recorder.events.length).padStart(12, "0")}`,
      context: () => ({ secret: `context#${recorder.nextNumber()}` }),
    });
    Object.assign(this.graph, attribute);
    if (scenario.store || scenario.options.idle_thread_id) configurable.thread_id = recorder.thread;
    return given({ ...config, configurable, control: this.drains ? this.control : null });
  }

  async #run(fault, send) {
    const { recorder } = this;
    const { fence, sim } = recorder;
    const reply = new Reply(recorder);
    const aborter = fault?.kind === "abort" ? new AbortController() : null;
    this.ended = null;
    recorder.arm(fault, () => this.#inject(fault, aborter));
    recorder.reached("start");
    let settled = false;
    const settle = (fields) => {
      if (!settled && !fence.closed) this.#end(reply, fields);
      settled = true;
    };
    const returned = () =>
      settle({ how: "returned", values: reply.values, questions: sortedKeys(reply.interrupts) });
    const failed = (error) => settle(this.#failure(error));
    if (!fence.closed) send(reply, aborter?.signal).then(returned, failed);
    const stuck = await sim.runUntil(() => settled || fence.closed);
    const reason = recorder.flooded ? "livelock: it makes events without end" : stuck;
    settled = true;
    if (this.ended) await sim.runOut(GRACE_MS);
    else this.#end(reply, reason ? { how: "stuck", reason } : { how: "crashed" });
    recorder.listening = false;
    await sim.abandon();
  }

  #inject({ kind, reason }, aborter) {
    if (kind === "crash") this.recorder.fence.closed = true;
    else if (kind === "drain") this.control.requestDrain(reason ?? undefined);
    else if (kind === "abort") aborter.abort();
    else if (this.checkpointer) this.checkpointer.fault = kind;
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
    this.recorder.disarm();
    if (this.checkpointer) this.checkpointer.fault = null;
    if (!reply.onlyReads) this.session.pending = fields.how === "returned" ? reply.interrupts : {};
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
    this.session.inputLost = action === "start" && !after.error && after.step === before?.step;
  }
}

const sortedKeys = (object) => Object.keys(object).sort();

async function snapshotOf(graph, thread) {
  const { values, next, tasks, metadata, createdAt } = await graph.getState(thread);
  // A task that has finished still lists the interrupts that it once raised, and has no `result`
  // if it wrote no state. Only its saved writes tell it from one that waits.
  const asking = tasks.filter((task) => task.interrupts.length);
  const writes = asking.length ? (await graph.checkpointer.getTuple(thread)).pendingWrites : [];
  const hasFinished = ({ id }) => writes.some(([task, key]) => task === id && !NO_RESULT.has(key));
  const open = asking.flatMap((task) => (hasFinished(task) ? [] : task.interrupts));
  const questions = sortedKeys(interruptIds(open));
  return { values: stateValues(values), next, questions, step: createdAt ? metadata.step : undefined };
}
