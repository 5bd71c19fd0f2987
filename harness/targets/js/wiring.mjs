// Build a scenario's graph through the StateGraph API.

import { Functions, START } from "./functions.mjs";
import { retryPolicy, timeoutPolicy } from "./policies.mjs";
import { outerSchema, schemasOf } from "./schemas.mjs";
import { given } from "./views.mjs";

/** The builder compiled once, but not again. The engine's error is the cause. */
export class RecompileFailed extends Error {}

export function build(scenario, interpreter, checkpointer, cache) {
  const { graph, options } = scenario;
  const wiring = new Wiring(scenario, interpreter, cache);
  if (graph.entrypoint) return wiring.entrypoint(graph.nodes[0], checkpointer);
  if (!options.nested) return wiring.compile(graph, true, checkpointer);
  const { engine } = interpreter;
  return new engine.lib.StateGraph(outerSchema(engine, wiring.keys))
    .addNode("outer", wiring.compile(graph, true))
    .addEdge(START, "outer")
    .compile({ checkpointer, cache });
}

class Wiring {
  constructor(scenario, interpreter, cache) {
    this.options = scenario.options;
    this.keys = keysUsed(scenario);
    this.interpreter = interpreter;
    this.cache = cache;
  }

  entrypoint(node, checkpointer) {
    this.#compileSubgraphs(node);
    const options = given({ name: node.name, checkpointer, timeout: timeoutPolicy(node.timeout) });
    const functions = new Functions(this.interpreter, true, this.options.stagger);
    return this.interpreter.engine.lib.entrypoint(options, functions.entrypoint(node));
  }

  compile(graph, isRoot, checkpointer) {
    const { engine } = this.interpreter;
    const functions = new Functions(this.interpreter, isRoot, this.options.stagger);
    const builder = new engine.lib.StateGraph(schemasOf(engine, graph, this.keys));
    this.#addNodes(builder, graph, functions);
    addEdges(builder, graph, functions);
    const routers = [graph.entry_router, ...graph.nodes.map((node) => node.router)].filter(Boolean);
    for (const script of [...bodiesOf(graph), ...routers]) this.#compileSubgraphs(script);
    const named = (flag) => graph.nodes.filter((node) => node[flag]).map((node) => node.name);
    const pauses = { interruptBefore: named("pause_before"), interruptAfter: named("pause_after") };
    const compile = () => builder.compile({ checkpointer, cache: this.cache, ...pauses });
    const compiled = compile();
    try {
      return this.options.compile_twice ? compile() : compiled;
    } catch (cause) {
      throw new RecompileFailed("the second compile failed", { cause });
    }
  }

  #addNodes(builder, graph, functions) {
    const { order } = graph.defaults;
    const unset = Object.entries(this.#policies(graph.defaults, functions, null));
    const setDefaults = (some) => some.length && builder.setNodeDefaults(Object.fromEntries(some));
    if (order === "first") setDefaults(unset.splice(0));
    for (const node of graph.nodes) {
      const ends = node.undeclared ? [] : destinationsOf(graph, node);
      const options = { ...this.#policies(node, functions, node.name), ...(ends.length && { ends }) };
      builder.addNode(node.name, functions.node(node), options);
      if (order === "split") setDefaults(unset.splice(-1));
    }
    setDefaults(unset);
  }

  #policies({ retry, timeout, handler, cache }, functions, node) {
    return given({
      retryPolicy: retryPolicy(this.interpreter.recorder, retry),
      timeout: timeoutPolicy(timeout),
      errorHandler: handler && functions.handler(handler, node),
      cachePolicy: cache && given({ ttl: cache.ttl_s }),
    });
  }

  #compileSubgraphs(script) {
    for (const step of script.steps) {
      if (step.graph) this.interpreter.subgraphs.set(step, this.compile(step.graph, false));
      for (const child of step.tasks ?? step.tools ?? []) this.#compileSubgraphs(child);
    }
  }
}

function addEdges(builder, graph, functions) {
  for (const { name, next, router } of [
    { name: START, next: graph.entry, router: graph.entry_router },
    ...graph.nodes,
  ]) {
    for (const target of next) builder.addEdge(name, target);
    if (router) builder.addConditionalEdges(name, functions.router(router, name));
  }
  for (const { sources, target } of graph.joins) builder.addEdge(sources, target);
}

/** This graph's nodes and handlers, without those of its subgraphs. */
function bodiesOf(graph) {
  const handlers = [...graph.nodes, graph.defaults].map((owner) => owner.handler);
  return [...graph.nodes, ...handlers.filter(Boolean)];
}

/** The nodes that a node's own Command, or one from its subgraphs, may go to. */
function destinationsOf(graph, node) {
  const below = node.steps.flatMap((step) => (step.graph ? bodiesOf(step.graph) : []));
  const sources = [
    ...(node.result.to_parent ? [] : [node]),
    ...below.filter((body) => body.result.to_parent),
  ];
  const routes = sources.flatMap((body) => body.result.goto);
  const names = routes.flatMap((route) => [...route.to, ...route.sends.map((send) => send.node)]);
  return [...new Set(names)].filter((name) => graph.nodes.some((each) => each.name === name));
}

/** A graph and every record within it, at any depth. */
const partsOf = (part) =>
  part instanceof Object ? [part, ...Object.values(part).flatMap(partsOf)] : [];

/** Only these go into the schema, because every key costs the engine time in every step. */
function keysUsed({ graph, calls }) {
  const parts = partsOf(graph);
  const writers = [...parts.flatMap((part) => part.result ?? []), ...calls];
  const keys = new Set(["log", ...writers.flatMap((writer) => writer.keys)]);
  if (writers.some((writer) => writer.messages.length)) keys.add("messages");
  if (parts.some((part) => part.do === "signal" && part.kind === "write")) keys.add("draft");
  keys.delete("unknown");
  return [...keys].sort();
}

/** Other scenarios pass no RunControl, as most callers do not. */
export function everDrains({ graph, calls }) {
  const fromOutside = calls.some((call) => call.cut?.kind === "drain");
  return fromOutside || partsOf(graph).some((part) => part.do === "drain");
}
