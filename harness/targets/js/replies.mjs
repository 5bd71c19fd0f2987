// Make one call on a compiled graph, and collect what comes back to the caller.

import { asJson, isObject, stateValues } from "./views.mjs";

const INTERRUPTS = "__interrupt__";

/** Interrupt ids by what they ask. */
export const interruptIds = (interrupts) =>
  Object.fromEntries(interrupts.map(({ value, id }) => [value.question, id]));

export class Reply {
  values = null;
  interrupts = {};
  /** Then the interrupts of the call before it are still open. */
  onlyReads = false;
  #recorder;

  constructor(recorder) {
    this.#recorder = recorder;
  }

  async run(graph, input, config) {
    if (!config.streamMode) {
      this.values = this.#split(await graph.invoke(input, config));
      return;
    }
    for await (const part of await graph.stream(input, { ...config })) {
      this.#take(...(config.subgraphs ? part : [[], ...part]));
    }
  }

  /** Call the action's own method. */
  async call(graph, action, config, input, goto) {
    this.onlyReads = action.reads_states;
    const sent = action.sends === "nothing" ? [] : [input];
    const result = await graph[action.js](config, ...sent, ...(action.goto_as && goto ? [goto] : []));
    if (!action.reads_states) return;
    this.values = { logs: [] };
    for await (const { values } of result) this.values.logs.push(asJson(values.log));
  }

  #take(namespace, mode, chunk) {
    const from_subgraph = namespace.length > 0;
    const isState = !from_subgraph && mode !== "custom";
    const shown = isState ? this.#split(chunk) : asJson(withoutInterrupts(chunk));
    // A chunk that only carries interrupts says nothing about the state.
    if (isState && mode === "values" && (Object.keys(shown).length || !this.values)) {
      this.values = shown;
    }
    this.#recorder.record("streamed", { mode, chunk: shown, from_subgraph });
  }

  #split(result) {
    Object.assign(this.interrupts, interruptIds(result?.[INTERRUPTS] ?? []));
    return stateValues(withoutInterrupts(result));
  }
}

function withoutInterrupts(chunk) {
  if (!isObject(chunk)) return chunk;
  const { [INTERRUPTS]: _, ...rest } = chunk;
  return rest;
}
