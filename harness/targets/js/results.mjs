// What a scripted function returns: a value for the engine, and the fields that describe it.

import { timeoutPolicy } from "./policies.mjs";
import { messageUpdate, updateFor } from "./schemas.mjs";
import { asJson, given } from "./views.mjs";

const INVALID = {
  none: () => undefined,
  list: () => ["text"],
  "empty-list": () => [],
  string: () => "text",
  "empty-string": () => "",
  one: () => 1,
  zero: () => 0,
  true: () => true,
  false: () => false,
  message: (engine) => modelMessage(engine, []),
};

export const modelMessage = (engine, calls) =>
  new engine.AIMessage({ content: "", tool_calls: calls, id: "id-model" });

export function resultOutcome(engine, frame, result, seen) {
  const { form, to_parent } = result;
  if (form in INVALID) return [INVALID[form](engine), { form }];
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

export function routerOutcome(engine, frame, routes, seen, owner) {
  return routeOutcome(engine, frame, routes, owner ? laps(seen, owner.label, owner.token) : 0);
}

function routeOutcome(engine, frame, routes, lapsDone) {
  let skippedSends = 0;
  for (const route of routes) {
    if (route.laps === null || lapsDone < route.laps) {
      return follow(engine, frame, route, skippedSends);
    }
    skippedSends += route.sends.length;
  }
  return [[], {}];
}

function follow(engine, frame, route, firstSend) {
  const sends = route.sends.map(({ node, text, timeout }, index) => {
    const key = `${frame.label}:${firstSend + index}`;
    return { node, key, payload: { sent: key, by: frame.token, text }, timeout };
  });
  const packet = ({ node, payload, timeout }) =>
    new engine.lib.Send(node, { ...payload }, given({ timeout: timeoutPolicy(timeout) }));
  const goto = [...route.to, ...sends.map(packet)];
  return [goto.length === 1 ? goto[0] : goto, { goto: route.to, sends }];
}

function laps(seen, label, exceptFor) {
  const own = (token) => token.slice(0, token.lastIndexOf("#")) === label && token !== exceptFor;
  return (seen.log ?? []).filter(own).length;
}

export function toolReply(engine, token, callId, reply) {
  if (reply === "text") return token;
  const update = { log: [token] };
  if (reply !== "bare-command") {
    const tool_call_id = reply === "command" ? callId : "another-call";
    update.messages = [new engine.ToolMessage({ content: token, tool_call_id })];
  }
  return new engine.lib.Command({ update });
}
