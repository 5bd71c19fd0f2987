// Turn a scenario's error into what JavaScript code really throws.

import { abortError, CLIENTS, errorClass, quotaError } from "./clients.mjs";

export const AppError = errorClass("AppError");
export const FatalError = errorClass("FatalError");

const NATIVE = { Exception: Error, ReferenceError, SyntaxError, TypeError };
const SYSTEM_CODES = { ConnectionAbortedError: "ECONNABORTED", ConnectionResetError: "ECONNRESET" };
const classes = new Map(Object.entries({ ...NATIVE, AppError, FatalError }));

/** Goes into an injected error's message, where it survives even being turned into a string. */
export const marker = (number, source = "") => `(${source}#${number})`;

export function makeError(spec, origin) {
  const error = instance(spec, `${spec.message} ${marker(origin)}`.trimStart());
  const extras = {
    ...(spec.type === "http" || spec.type === "quota" ? {} : attributes(spec)),
    cause: spec.cause && makeError(spec.cause, origin),
  };
  for (const [name, value] of Object.entries(extras)) {
    // Assigning would not do: a DOMException's `code` has only a getter.
    const property = { value, enumerable: name !== "cause", writable: true, configurable: true };
    if (value) Object.defineProperty(error, name, property);
  }
  return error;
}

function instance({ type, client, status, message: detail }, message) {
  switch (type) {
    case "AppError":
      return Object.assign(new AppError(message), { detail });
    case "AbortError":
    case "cancelled":
      return abortError(message);
    case "http":
      return CLIENTS[client].status(message, status);
    case "dropped":
      return CLIENTS[client].dropped(message);
    case "timed-out":
      return CLIENTS[client].timedOut(message);
    case "quota":
      return quotaError(message);
  }
  if (!classes.has(type)) classes.set(type, errorClass(type));
  return new (classes.get(type))(message);
}

function attributes(spec) {
  return {
    status: spec.status,
    code: SYSTEM_CODES[spec.type] ?? spec.code,
    response: spec.response_status && { status: spec.response_status },
    error: spec.nested_code && { code: spec.nested_code },
  };
}
