// One call on a compiled graph: its arguments, what it sends, and what comes back.

import { messageUpdate, updateFor } from "./schemas.mjs";
import { asJson, given, isObject, stateValues } from "./views.mjs";

const INTERRUPTS = "__interrupt__";

/** What the host hands over: above all the actions and call options of `model/calls.py`. */
export const TABLE = JSON.parse(process.argv[2]);

const isSet = (value) => value != null && value !== false && !(Array.isArray(value) && !value.length);

/** What the engine is given for a call: its config, and attributes of the graph. */
export function argumentsOf({ options, store }, call, made) {
  const places = { config: {}, configurable: {}, attribute: {} };
  const present = { store, stream: options.stream.length };
  for (const [record, entries] of [[options, TABLE.options], [call, TABLE.call]]) {
    for (const [name, option] of Object.entries(entries)) {
      if (!option.place || !isSet(record[name])) continue;
      if (option.only_with && !present[option.only_with]) continue;
      const place = options[option.misplaced_by] ? "configurable" : option.place;
      const value = option.made ? made[option.made]() : (option.value ?? record[name]);
      places[place === "keyword" ? "config" : place][option.js] = structuredClone(value);
    }
  }
  return places;
}

/** The client's memory of one conversation with the engine. */
export class ClientSession {
  /** Interrupt ids by what they ask, from the last call's result. */
  pending = {};
  inputLost = false;
  #lastStart;
  #lastInput;
  #lastAnswers = {};
  #lastIds = null;

  constructor(engine, recorder) {
    Object.assign(this, { engine, recorder });
  }

  /** The `input` to send, and the fields of the `call-began` event that describe it. */
  request(call) {
    const { action } = call;
    const { sends } = TABLE.actions[action];
    if (sends === "input") return this.#start(call);
    if (this.inputLost) return this.#start(this.#lastStart);
    if (sends === "nothing") return { action };
    if (sends === "answers") return { action, ...this.#answer(call) };
    if (sends === "last-answers") {
      const input = this.#lastIds && this.#command({ resume: this.#lastIds });
      return { action, input, answers: this.#lastAnswers, by_id: true };
    }
    const update = this.#update(action, call);
    const input = sends === "update" ? update : this.#command({ update, goto: call.goto });
    return { action, input, writes: asJson(update) };
  }

  #command(fields) {
    return new this.engine.lib.Command(given(fields));
  }

  #start(call) {
    if (!(call.same_input && this.#lastInput)) this.#lastInput = this.#update("input", call);
    [this.#lastStart, this.#lastAnswers, this.#lastIds] = [call, {}, null];
    return { action: "start", input: { ...this.#lastInput }, writes: asJson(this.#lastInput) };
  }

  #answer(call) {
    const asked = Object.keys(this.pending).sort();
    const choices = { all: asked, first: asked.slice(0, 1), last: asked.slice(-1), none: [] };
    const chosen = choices[call.answer];
    if (!chosen.length) return { input: null };
    const tokens = chosen.map(() => `answer#${this.recorder.nextNumber()}`);
    const values = call.values.length ? call.values : tokens;
    const keyed = (keyOf) =>
      Object.fromEntries(chosen.map((each, turn) => [keyOf(each), values[turn % values.length]]));
    const answers = (this.#lastAnswers = keyed((each) => each));
    this.#lastIds = keyed((each) => this.pending[each]);
    const [lone] = values;
    // Sent bare, null would mean "no answer", and an empty object an empty map of ids.
    const ambiguous = lone === null || (isObject(lone) && !Object.keys(lone).length);
    const by_id = call.by_id || asked.length > 1 || ambiguous;
    const update = call.with_update ? this.#update("update", call) : null;
    const input = this.#command({ resume: by_id ? this.#lastIds : lone, update });
    return { input, writes: asJson(update ?? {}), answers, by_id };
  }

  #update(name, call) {
    const token = `${name}#${this.recorder.nextNumber()}`;
    const update = { log: [token], ...updateFor(token, call.keys, call.text) };
    if (call.messages.length) update.messages = messageUpdate(this.engine, token, call.messages);
    return update;
  }
}

/** Interrupt ids by what they ask. */
export const interruptIds = (interrupts) =>
  Object.fromEntries(interrupts.map(({ value, id }) => [value.question, id]));

export class Reply {
  values = null;
  interrupts = {};
  /** Then the interrupts of the call before it are still open. */
  onlyReads = false;

  constructor(recorder) {
    this.recorder = recorder;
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
    this.recorder.record("streamed", { mode, chunk: shown, from_subgraph });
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
