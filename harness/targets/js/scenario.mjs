// Walk the parts of a scenario's graph.

export const START = "__start__";

/** This graph's nodes and handlers, without those of its subgraphs. */
export function bodiesOf(graph) {
  const handlers = [...graph.nodes, graph.defaults].map((owner) => owner.handler);
  return [...graph.nodes, ...handlers.filter(Boolean)];
}

export function scriptsOf(graph) {
  const routers = [graph.entry_router, ...graph.nodes.map((node) => node.router)];
  return [...bodiesOf(graph), ...routers.filter(Boolean)];
}

/** The tasks or tools that a step calls. */
export const childrenOf = (step) => step.tasks ?? step.tools ?? [];

/** Every step at any depth. */
export const allSteps = (graph) => scriptsOf(graph).flatMap(stepsWithin);

function stepsWithin(script) {
  const below = (step) => (step.graph ? allSteps(step.graph) : childrenOf(step).flatMap(stepsWithin));
  return script.steps.flatMap((step) => [step, ...below(step)]);
}

export const allGraphs = (graph) => [graph, ...allSteps(graph).flatMap((step) => step.graph ?? [])];

/** The nodes that a node's own Command, or one from its subgraphs, may go to. */
export function destinationsOf(graph, node) {
  const below = node.steps.flatMap((step) => (step.graph ? bodiesOf(step.graph) : []));
  const sources = [
    ...(node.result.to_parent ? [] : [node]),
    ...below.filter((body) => body.result.to_parent),
  ];
  const routes = sources.flatMap((body) => body.result.goto);
  const names = routes.flatMap((route) => [...route.to, ...route.sends.map((send) => send.node)]);
  return [...new Set(names)].filter((name) => graph.nodes.some((each) => each.name === name));
}

/** Only these go into the schema, because every key costs the engine time in every step. */
export function keysUsed({ graph, calls }) {
  const results = allGraphs(graph).flatMap(bodiesOf).map((body) => body.result);
  const keys = new Set(["log"]);
  for (const writer of [...results, ...calls]) {
    for (const key of writer.keys) keys.add(key);
    if (writer.messages.length) keys.add("messages");
  }
  if (allSteps(graph).some((step) => step.do === "signal" && step.kind === "write")) keys.add("draft");
  keys.delete("unknown");
  return [...keys].sort();
}

/** Other scenarios pass no RunControl, as most callers do not. */
export function everDrains({ graph, calls }) {
  const fromOutside = calls.some((call) => call.cut?.kind === "drain");
  return fromOutside || allSteps(graph).some((step) => step.do === "drain");
}
