// Decide what the client sends for a call, from what it has been told so far.

import { messageUpdate, updateFor } from "./schemas.mjs";
import { TABLE } from "./table.mjs";
import { asJson, given, isObject } from "./views.mjs";

/** The client's memory of one conversation with the engine. */
export class ClientSession {
  /** Interrupt ids by what they ask, from the last call's result. */
  pending = {};
  inputLost = false;
  #engine;
  #recorder;
  #lastStart;
  #lastInput;
  #lastAnswers = {};
  #lastIds = null;

  constructor(engine, recorder) {
    this.#engine = engine;
    this.#recorder = recorder;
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
    return new this.#engine.lib.Command(given(fields));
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
    const tokens = chosen.map(() => `answer#${this.#recorder.nextNumber()}`);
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
    const token = `${name}#${this.#recorder.nextNumber()}`;
    const update = { log: [token], ...updateFor(token, call.keys, call.text) };
    if (call.messages.length) update.messages = messageUpdate(this.#engine, token, call.messages);
    return update;
  }
}
