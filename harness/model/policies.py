"""Errors to inject, and the policies that meet them. None stands for the engine's own default."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from .record import DAY_MS, Millis, Positive, Record

AppErrorType = Literal["AppError", "FatalError", "AbortError", "GraphValueError"]
BuiltinErrorType = Literal[
    "Exception",
    "AssertionError",
    "AttributeError",
    "ConnectionAbortedError",
    "ConnectionError",
    "ConnectionResetError",
    "ImportError",
    "KeyError",
    "NameError",
    "OSError",
    "ReferenceError",
    "RuntimeError",
    "SyntaxError",
    "TimeoutError",
    "TypeError",
    "ValueError",
    "ZeroDivisionError",
]
ClientErrorType = Literal["http", "dropped", "timed-out", "quota"]
Client = Literal["httpx", "requests", "openai"]


class ErrorSpec(Record):
    """An application's own error, a built-in one, an HTTP client's, or a raised cancellation."""

    type: AppErrorType | BuiltinErrorType | ClientErrorType | Literal["cancelled"] = "AppError"
    message: str = ""
    client: Client = "httpx"
    status: Annotated[int, Field(ge=300, le=599)] | None = None
    """The response's status for `http`; an attribute for an application's error."""
    response_status: Annotated[int, Field(ge=300, le=599)] | None = None
    """`error.response.status` on an application's error."""
    code: str | None = None
    nested_code: str | None = None
    """`error.error.code` on an application's error."""
    cause: "ErrorSpec | None" = None

    @model_validator(mode="after")
    def _http_has_a_status(self) -> Self:
        if self.type == "http" and self.status is None:
            raise ValueError("an error of type 'http' needs a status")
        if self.type == "http" and self.client != "httpx" and (self.status or 0) < 400:
            raise ValueError("only httpx raises for a status under 400")
        return self


class Retry(Record):
    max_attempts: Annotated[int, Field(ge=-10, le=100)] | None = None
    initial_ms: Millis | None = None
    factor: Annotated[float, Field(gt=0, le=100)] | None = None
    cap_ms: Millis | None = None
    jitter: bool | None = None
    log_warning: bool | None = None
    retry_on: Literal["default", "always", "never", "app-error", "app-class", "throws"] = "default"
    """`app-error` is a function that accepts only AppError; `app-class` passes that class."""

    def keywords(self, time: Callable[[int | None], Any]) -> dict[str, Any]:
        """Those of a RetryPolicy but `retry_on`. `time` turns milliseconds to the engine's unit."""
        return {
            "max_attempts": self.max_attempts,
            "initial_interval": time(self.initial_ms),
            "backoff_factor": self.factor,
            "max_interval": time(self.cap_ms),
            "jitter": self.jitter,
            "log_warning": self.log_warning,
        }


class Timeout(Record):
    """Limits may be zero or negative, and `refresh_on` unknown: engines must refuse those."""

    run_ms: Annotated[int, Field(ge=-DAY_MS, le=DAY_MS)] | None = None
    idle_ms: Annotated[int, Field(ge=-DAY_MS, le=DAY_MS)] | None = None
    refresh_on: Literal["auto", "heartbeat", "unknown"] = "auto"
    bare: bool = False
    """Pass `run_ms` as a number in place of a policy object."""

    @model_validator(mode="after")
    def _a_number_is_a_run_limit(self) -> Self:
        plain = self.run_ms is not None and self.idle_ms is None and self.refresh_on == "auto"
        if self.bare and not plain:
            raise ValueError("a bare timeout has run_ms and nothing else")
        return self

    @property
    def valid(self) -> bool:
        limits = (self.run_ms, self.idle_ms)
        return self.refresh_on != "unknown" and all(ms is None or ms > 0 for ms in limits)


class Cache(Record):
    ttl_s: Positive | None = None
