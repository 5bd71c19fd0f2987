// Errors with the classes and fields that fetch, Axios and the OpenAI SDK give theirs.

/** A subclass whose instances bear its name. */
export function errorClass(name, Base = Error) {
  const made = subclass(name, Base);
  made.prototype.name = name;
  return made;
}

/** A subclass that leaves `name` alone, as the OpenAI SDK's do. */
function subclass(name, Base) {
  return Object.defineProperty(class extends Base {}, "name", { value: name });
}

export const abortError = (message) => new DOMException(message, "AbortError");

const HTTPError = errorClass("HTTPError");
const SocketError = errorClass("SocketError");

const fetchErrors = {
  // fetch itself throws for no status. Its callers throw an error that holds the response.
  status: (message, status) =>
    Object.assign(new HTTPError(message), { response: { status, ok: false } }),
  dropped(message) {
    const cause = Object.assign(new SocketError("other side closed"), { code: "UND_ERR_SOCKET" });
    return new TypeError(message, { cause });
  },
  timedOut: (message) => new DOMException(message, "TimeoutError"),
};

const AxiosError = errorClass("AxiosError");
const axiosError = (message, fields) =>
  Object.assign(new AxiosError(message), { isAxiosError: true, ...fields });

const axiosErrors = {
  status(message, status) {
    const code = status < 500 ? "ERR_BAD_REQUEST" : "ERR_BAD_RESPONSE";
    return axiosError(message, { code, status, response: { status, data: "", headers: {} } });
  },
  dropped: (message) => axiosError(message, { code: "ECONNRESET" }),
  timedOut: (message) => axiosError(message, { code: "ECONNABORTED" }),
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
  status(message, status, code = null) {
    const Class = status >= 500 ? InternalServerError : (OPENAI_CLASSES[status] ?? APIError);
    const type = code ?? (status >= 500 ? "server_error" : "invalid_request_error");
    const body = { type, param: null, code };
    return Object.assign(new Class(message), { status, error: { message, ...body }, ...body });
  },
  dropped: (message) =>
    new APIConnectionError(message, { cause: fetchErrors.dropped("fetch failed") }),
  timedOut: (message) => new APIConnectionTimeoutError(message),
};

export const quotaError = (message) => openaiErrors.status(message, 429, "insufficient_quota");

/** A scenario names Python's clients. These are their counterparts. */
export const CLIENTS = { httpx: fetchErrors, requests: axiosErrors, openai: openaiErrors };
