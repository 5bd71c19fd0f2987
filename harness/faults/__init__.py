"""Faults to inject: slow APIs, HTTP errors, aborts, crashes, and slow or failing checkpointers."""

from .aborts import AbortError, AbortOutcome, abort_after, abort_error
from .crashes import Crash, Fence
from .flaky import fail_first, stall_first
from .http import (
    Client,
    dropped_connection,
    http_error,
    preload_clients,
    quota_error,
    request_timeout,
)
from .slow import hang, latency, steady
from .stores import Phase, StoreWrite, faulty_store

__all__ = [
    "AbortError",
    "AbortOutcome",
    "Client",
    "Crash",
    "Fence",
    "Phase",
    "StoreWrite",
    "abort_after",
    "abort_error",
    "dropped_connection",
    "fail_first",
    "faulty_store",
    "hang",
    "http_error",
    "latency",
    "preload_clients",
    "quota_error",
    "request_timeout",
    "stall_first",
    "steady",
]
