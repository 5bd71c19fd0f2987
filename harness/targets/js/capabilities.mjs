// What a scenario may ask of LangGraph JS. Only sync calls have no meaning there.

export const CAPABILITIES = [
  ...["store", "sqlite", "edit", "retry", "retry-classes", "timeouts", "handlers", "defaults"],
  ...["cache", "drain", "interrupts", "breakpoints", "commands", "sends", "subgraphs", "tasks"],
  ...["tools", "messages", "untracked", "streams", "state-classes", "mid-writes", "callbacks"],
  "sync-bodies",
];

/** Why the scenario cannot be played, if it cannot. */
export function refusal({ graph, options }) {
  if (options.sync_calls) return "LangGraph JS has no synchronous calls";
  if (graph.entrypoint && graph.nodes[0].retry) return "an entrypoint takes no retry policy in JS";
  return null;
}
