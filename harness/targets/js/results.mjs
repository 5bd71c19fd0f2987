// What a scripted function returns: a value for the engine, and the fields that describe it.

import { TABLE } from "./calls.mjs";
import { timeoutPolicy } from "./policies.mjs";
import { messageUpdate, updateFor } from "./schemas.mjs";
import { asJson, given } from "./views.mjs";

export const modelMessage = (engine, calls) =>
  new engine.messages.AIMessage({ content: "", tool_calls: calls, id: "id-model" });

export function resultOutcome(engine, frame, result, seen) {
  const { form, to_parent } = result;
  if (form in TABLE.invalid_results) return [TABLE.invalid_results[form] ?? undefined, { form }];
  if (form === "message") return [modelMessage(engine, []), { form }];
  const update = updateFor(frame.token, result.keys, result.text);
  if (!result.silent) update.log = [frame.token];
  if (result.messages.length) update.messages = messageUpdate(engine, frame.token, result.messages);
  const [goto, routing] = routeOutcome(engine, frame, result.goto, laps(seen, frame.label));
  const fields = { ...routing, form, writes: asJson(update), to_parent };
  const { Command } = engine.lib;
  if (to_parent) return [new Command({ graph: Command.PARENT, update, goto }), fields];
  if (form === "commands") return [[new Command({ update }), new Command({ goto })], fields];
  const plain = form === "update" && !result.goto.length;
  return [plain ? update : new Command({ update, goto }), fields];
}

/** The first route that applies. Sends are numbered across all the routes. */
export function routeOutcome(engine, frame, routes, lapsDone) {
  const place = routes.findIndex((route) => route.laps === null || lapsDone < route.laps);
  if (place < 0) return [[], {}];
  const route = routes[place];
  const firstSend = routes.slice(0, place).flatMap((skipped) => skipped.sends).length;
  const sends = route.sends.map(({ node, text, timeout }, index) => {
    const key = `${frame.label}:${firstSend + index}`;
    return { node, key, payload: { sent: key, by: frame.token, text }, timeout };
  });
  const packet = ({ node, payload, timeout }) =>
    new engine.lib.Send(node, { ...payload }, given({ timeout: timeoutPolicy(timeout) }));
  const goto = [...route.to, ...sends.map(packet)];
  return [goto.length === 1 ? goto[0] : goto, { goto: route.to, sends }];
}

export function laps(seen, label, exceptFor) {
  const own = (token) => token.slice(0, token.lastIndexOf("#")) === label && token !== exceptFor;
  return (seen.log ?? []).filter(own).length;
}

export function toolReply(engine, token, callId, reply) {
  if (reply === "text") return token;
  const update = { log: [token] };
  if (reply !== "bare-command") {
    const tool_call_id = reply === "command" ? callId : "another-call";
    update.messages = [new engine.messages.ToolMessage({ content: token, tool_call_id })];
  }
  return new engine.lib.Command({ update });
}
