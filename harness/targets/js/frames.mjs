// Where an invocation stands: its number, its label, and who called it.

import { EPOCH_MS } from "./simulation.mjs";

/** One invocation. It has an id, role, label, node, scope, step, steps and config. */
export class Frame {
  caller = null;
  key = null;
  delayMs = 0;
  /** It has been told to stop, and its waits no longer listen. */
  lingering = false;

  constructor(fields) {
    Object.assign(this, fields);
  }

  get token() {
    return `${this.label}#${this.id}`;
  }

  get stepPath() {
    return this.caller ? `${this.caller.frame.stepPath}.${this.step}` : String(this.step);
  }

  get signal() {
    return this.lingering ? undefined : this.config.signal;
  }

  /** The steps of this kind that come before the slot. */
  earlier(kind, slot) {
    return this.steps.slice(0, slot).filter((step) => step.do === kind);
  }
}

/** A function's step that calls a subgraph, tasks or tools. */
export class Caller {
  constructor(frame, slot) {
    this.frame = frame;
    this.slot = slot;
  }

  get scope() {
    return `${this.frame.scope}/${this.frame.step}.${this.slot}:${this.frame.label}`;
  }

  /** Names count only children of the same kind, so dropping other steps keeps them. */
  childName(role, index) {
    const steps = this.frame.earlier(role === "task" ? "spawn" : "tools", this.slot);
    return `${role}${steps.flatMap((step) => step.tasks ?? step.tools).length + index + 1}`;
  }

  get prefix() {
    const earlier = this.frame.earlier("nest", this.slot).length;
    return earlier ? `${this.frame.label}:${earlier + 1}|` : `${this.frame.label}|`;
  }
}

export function claimsOf({ executionInfo: info, context, control }) {
  const first = info?.nodeFirstAttemptTime;
  return {
    attempt: info?.nodeAttempt,
    first_attempt_at: first == null ? null : Math.round((first - EPOCH_MS) * 1000),
    task_id: info?.taskId,
    checkpoint_id: info?.checkpointId,
    checkpoint_ns: info?.checkpointNs,
    thread_id: info?.threadId,
    run_id: info?.runId,
    context: context?.secret,
    has_control: control != null,
  };
}
