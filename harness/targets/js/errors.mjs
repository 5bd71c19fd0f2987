// Turn a scenario's error into what JavaScript code really throws.

/** A subclass that leaves `name` alone, as the OpenAI SDK's do. */
const subclass = (name, Base) =>
  Object.defineProperty(class extends Base {}, "name", { value: name });

/** A subclass whose instances bear its name. */
function errorClass(name) {
  const made = subclass(name, Error);
  made.prototype.name = name;
  return made;
}

export const AppError = errorClass("AppError");
export const FatalError = errorClass("FatalError");

const NATIVE = { Exception: Error, ReferenceError, SyntaxError, TypeError };
const SYSTEM_CODES = { ConnectionAbortedError: "ECONNABORTED", ConnectionResetError: "ECONNRESET" };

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
  if (type === "AppError") return Object.assign(new AppError(message), { detail });
  if (type === "AbortError" || type === "cancelled") return new DOMException(message, "AbortError");
  if (type === "quota") return openaiErrors.http(message, 429, "insufficient_quota");
  return CLIENTS[client][type]?.(message, status) ?? new (NATIVE[type] ?? errorClass(type))(message);
}

function attributes(spec) {
  return {
    status: spec.status,
    code: SYSTEM_CODES[spec.type] ?? spec.code,
    response: spec.response_status && { status: spec.response_status },
    error: spec.nested_code && { code: spec.nested_code },
  };
}

// Errors with the classes and fields that fetch, Axios and the OpenAI SDK give theirs.

const HTTPError = errorClass("HTTPError");
const SocketError = errorClass("SocketError");
const AxiosError = errorClass("AxiosError");

const fetchErrors = {
  // fetch itself throws for no status. Its callers throw an error that holds the response.
  http: (message, status) =>
    Object.assign(new HTTPError(message), { response: { status, ok: false } }),
  dropped(message) {
    const cause = Object.assign(new SocketError("other side closed"), { code: "UND_ERR_SOCKET" });
    return new TypeError(message, { cause });
  },
  "timed-out": (message) => new DOMException(message, "TimeoutError"),
};

const axiosError = (message, fields) =>
  Object.assign(new AxiosError(message), { isAxiosError: true, ...fields });

const axiosErrors = {
  http(message, status) {
    const code = status < 500 ? "ERR_BAD_REQUEST" : "ERR_BAD_RESPONSE";
    return axiosError(message, { code, status, response: { status, data: "", headers: {} } });
  },
  dropped: (message) => axiosError(message, { code: "ECONNRESET" }),
  "timed-out": (message) => axiosError(message, { code: "ECONNABORTED" }),
};

const APIError = subclass("APIError", subclass("OpenAIError", Error));
const APIConnectionError = subclass("APIConnectionError", APIError);
const APIConnectionTimeoutError = subclass("APIConnectionTimeoutError", APIConnectionError);
const InternalServerError = subclass("InternalServerError", APIError);
const OPENAI_CLASSES = {
  400: subclass("BadRequestError", APIError),
  401: subclass("AuthenticationError", APIError),
  403: subclass("PermissionDeniedError", APIError),
  404: subclass("NotFoundError", APIError),
  409: subclass("ConflictError", APIError),
  422: subclass("UnprocessableEntityError", APIError),
  429: subclass("RateLimitError", APIError),
};

const openaiErrors = {
  http(message, status, code = null) {
    const Class = status >= 500 ? InternalServerError : (OPENAI_CLASSES[status] ?? APIError);
    const type = code ?? (status >= 500 ? "server_error" : "invalid_request_error");
    const body = { type, param: null, code };
    return Object.assign(new Class(message), { status, error: { message, ...body }, ...body });
  },
  dropped: (message) =>
    new APIConnectionError(message, { cause: fetchErrors.dropped("fetch failed") }),
  "timed-out": (message) => new APIConnectionTimeoutError(message),
};

/** A scenario names Python's clients. These are their counterparts. */
const CLIENTS = { httpx: fetchErrors, requests: axiosErrors, openai: openaiErrors };
