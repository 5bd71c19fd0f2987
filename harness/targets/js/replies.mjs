// Make one call on a compiled graph, and collect what comes back to the caller.

import { asJson, isObject, stateValues } from "./views.mjs";

const INTERRUPTS = "__interrupt__";

/** Interrupt ids by question. */
export const questionsIn = (interrupts) =>
  Object.fromEntries(interrupts.map(({ value, id }) => [value.question, id]));

export class Reply {
  values = null;
  questions = {};
  #recorder;
  #options;

  constructor(recorder, options) {
    this.#recorder = recorder;
    this.#options = options;
  }

  async collect(graph, input, config) {
    const { stream: streamMode, stream_subgraphs: subgraphs } = this.#options;
    if (!streamMode.length) {
      this.values = this.#split(await graph.invoke(input, config));
      return;
    }
    for await (const part of await graph.stream(input, { ...config, streamMode, subgraphs })) {
      this.#take(...(subgraphs ? part : [[], ...part]));
    }
  }

  #take(namespace, mode, chunk) {
    const from_subgraph = namespace.length > 0;
    const isState = !from_subgraph && mode !== "custom";
    const shown = isState ? this.#split(chunk) : asJson(withoutInterrupts(chunk));
    // A chunk that only carries interrupts says nothing about the state.
    if (isState && mode === "values" && (Object.keys(shown).length || !this.values)) {
      this.values = shown;
    }
    this.#recorder.witness("streamed", { mode, chunk: shown, from_subgraph });
  }

  #split(result) {
    Object.assign(this.questions, questionsIn(result?.[INTERRUPTS] ?? []));
    return stateValues(withoutInterrupts(result));
  }
}

function withoutInterrupts(chunk) {
  if (!isObject(chunk)) return chunk;
  const { [INTERRUPTS]: _, ...rest } = chunk;
  return rest;
}
