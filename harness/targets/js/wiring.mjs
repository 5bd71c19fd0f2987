// Build a scenario's graph through the StateGraph API.

import { Bodies } from "./bodies.mjs";
import { retryPolicy, timeoutPolicy } from "./policies.mjs";
import { childrenOf, destinationsOf, keysUsed, scriptsOf, START } from "./scenario.mjs";
import { outerSchema, schemasOf } from "./schemas.mjs";
import { given } from "./views.mjs";

/** The builder compiled once, but not again. The engine's error is the cause. */
export class RecompileFailed extends Error {}

export function build(scenario, performer, checkpointer, cache) {
  const { graph, options } = scenario;
  const wiring = new Wiring(scenario, performer, cache);
  if (graph.entrypoint) return wiring.entrypoint(graph.nodes[0], checkpointer);
  if (!options.nested) return wiring.compile(graph, true, checkpointer);
  const { engine } = performer;
  return new engine.lib.StateGraph(outerSchema(engine, wiring.keys))
    .addNode("outer", wiring.compile(graph, true))
    .addEdge(START, "outer")
    .compile({ checkpointer, cache });
}

class Wiring {
  constructor(scenario, performer, cache) {
    this.options = scenario.options;
    this.keys = keysUsed(scenario);
    this.performer = performer;
    this.cache = cache;
  }

  entrypoint(node, checkpointer) {
    this.#compileSubgraphs(node);
    const options = given({ name: node.name, checkpointer, timeout: timeoutPolicy(node.timeout) });
    const bodies = new Bodies(this.performer, true, this.options.stagger);
    return this.performer.engine.lib.entrypoint(options, bodies.entrypoint(node));
  }

  compile(graph, isRoot, checkpointer) {
    const { engine } = this.performer;
    const bodies = new Bodies(this.performer, isRoot, this.options.stagger);
    const builder = new engine.lib.StateGraph(schemasOf(engine, graph, this.keys));
    this.#addNodes(builder, graph, bodies);
    addEdges(builder, graph, bodies);
    for (const script of scriptsOf(graph)) this.#compileSubgraphs(script);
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

  #addNodes(builder, graph, bodies) {
    const { order } = graph.defaults;
    const unset = Object.entries(this.#policies(graph.defaults, bodies, null));
    const setDefaults = (some) => some.length && builder.setNodeDefaults(Object.fromEntries(some));
    if (order === "first") setDefaults(unset.splice(0));
    for (const node of graph.nodes) {
      const ends = node.undeclared ? [] : destinationsOf(graph, node);
      const options = { ...this.#policies(node, bodies, node.name), ...(ends.length && { ends }) };
      builder.addNode(node.name, bodies.node(node), options);
      if (order === "split") setDefaults(unset.splice(-1));
    }
    setDefaults(unset);
  }

  #policies({ retry, timeout, handler, cache }, bodies, node) {
    return given({
      retryPolicy: retryPolicy(this.performer.recorder, retry),
      timeout: timeoutPolicy(timeout),
      errorHandler: handler && bodies.handler(handler, node),
      cachePolicy: cache && given({ ttl: cache.ttl_s }),
    });
  }

  #compileSubgraphs(script) {
    for (const step of script.steps) {
      if (step.graph) this.performer.subgraphs.set(step, this.compile(step.graph, false));
      for (const child of childrenOf(step)) this.#compileSubgraphs(child);
    }
  }
}

function addEdges(builder, graph, bodies) {
  for (const { name, next, router } of [
    { name: START, next: graph.entry, router: graph.entry_router },
    ...graph.nodes,
  ]) {
    for (const target of next) builder.addEdge(name, target);
    if (router) builder.addConditionalEdges(name, bodies.router(router, name));
  }
  for (const { sources, target } of graph.joins) builder.addEdge(sources, target);
}
