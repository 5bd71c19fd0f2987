// The functions that the harness hands to the engine as nodes, handlers and routers.

import { Frame } from "./frames.mjs";
import { laps, resultOutcome, routeOutcome } from "./results.mjs";
import { forever } from "./simulation.mjs";
import { CALLER } from "./steps.mjs";
import { stateValues, viewOf } from "./views.mjs";

export const START = "__start__";

const STAGGER_MS = 50;

/** Makes the functions of one graph. */
export class Functions {
  /** For each of the engine's task ids, the last invocation to return: its router comes next. */
  #returned = new Map();

  constructor(interpreter, isRoot, stagger) {
    Object.assign(this, { interpreter, isRoot, stagger });
  }

  node(node) {
    return this.#whileAlive(async (seen, config) => {
      const frame = this.#frame("node", node.name, seen.sent, node, config);
      const returned = () => this.#returned.set(config.executionInfo.taskId, frame);
      try {
        const result = await this.#play(frame, node, { seen });
        returned();
        return result;
      } catch (error) {
        // The node's router runs after a subgraph's Command, too.
        if (error?.name === "ParentCommand") returned();
        throw error;
      }
    });
  }

  entrypoint(node) {
    return this.#whileAlive(async (seen, config) => {
      const frame = this.#frame("node", node.name, null, node, config);
      const update = await this.#play(frame, node, { seen });
      return { log: [...seen.log, ...update.log] };
    });
  }

  /** `node` is null for a default handler, which has only the engine's word for it. */
  handler(handler, node) {
    return this.#whileAlive((seen, failure, config) => {
      const frame = this.#frame("handler", node ?? String(failure?.node), seen.sent, handler, config);
      const listens = failure && !(handler.ignores_error && node);
      const told = listens && { failed_node: failure.node, error: viewOf(failure.error) };
      if (failure) this.interpreter.recorder.view(failure.error);
      return this.#play(frame, handler, { seen, default: node === null, ...told });
    });
  }

  router(router, node) {
    return this.#whileAlive((seen, config) => {
      const owner = node === START ? null : this.#returned.get(config.executionInfo.taskId);
      const frame = this.#frame("router", node, owner?.key, router, config);
      const lapsDone = owner ? laps(seen, owner.label, owner.token) : 0;
      const finish = () => routeOutcome(this.interpreter.engine, frame, router.routes, lapsDone);
      return this.interpreter.run(frame, { seen, owner: owner?.id }, finish);
    });
  }

  #whileAlive(play) {
    const { fence } = this.interpreter;
    return (state, ...rest) => (fence.closed ? forever() : play(stateValues(state), ...rest));
  }

  #frame(role, node, key, script, config) {
    const { recorder } = this.interpreter;
    const caller = this.isRoot ? null : CALLER.getStore();
    const label = (caller?.prefix ?? "") + (key ? `${node}:(${key})` : node);
    const staggered = role === "node" && this.stagger;
    return new Frame({
      id: recorder.nextNumber(),
      label: role === "node" ? label : `${label}:${role}`,
      scope: caller?.scope ?? recorder.thread,
      step: config.metadata.langgraph_step,
      steps: script.steps,
      sync: script.sync || caller?.frame.sync,
      delayMs: staggered ? crc32(`${this.stagger}${label}`) % STAGGER_MS : 0,
      ...{ role, node, key, config, caller },
    });
  }

  #play(frame, body, beginning) {
    const finish = () => resultOutcome(this.interpreter.engine, frame, body.result, beginning.seen);
    return this.interpreter.run(frame, beginning, finish, body.linger_ms);
  }
}

/** As every target does, so that a stagger means one thing. Node has it only from 20.15 on. */
function crc32(text) {
  let crc = ~0;
  for (const byte of Buffer.from(text)) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit += 1) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc >>> 0;
}
