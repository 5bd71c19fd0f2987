// A scenario's policies as the engine's own options.

import { AppError, FatalError, marker } from "./errors.mjs";
import { given, viewOf } from "./views.mjs";

export function retryPolicy(recorder, retry) {
  if (!retry) return null;
  return given({
    maxAttempts: retry.max_attempts,
    initialInterval: retry.initial_ms,
    backoffFactor: retry.factor,
    maxInterval: retry.cap_ms,
    jitter: retry.jitter,
    logWarning: retry.log_warning,
    retryOn: predicate(recorder, retry.retry_on),
  });
}

function predicate(recorder, kind) {
  if (kind === "default") return null;
  if (kind === "app-class") return (error) => error instanceof AppError;
  return (error) => {
    const view = viewOf(error);
    const answers = { always: true, never: false, "app-error": error instanceof AppError };
    const answer = answers[kind] ?? null;
    recorder.record("consulted", { error: view, answer });
    if (answer !== null) return answer;
    throw new FatalError(`the predicate broke ${marker(view.origin ?? 0, "predicate")}`);
  };
}

export function timeoutPolicy(timeout) {
  if (!timeout) return null;
  const { run_ms: runTimeout, idle_ms: idleTimeout, refresh_on: refreshOn } = timeout;
  return timeout.bare ? runTimeout : given({ runTimeout, idleTimeout, refreshOn });
}
