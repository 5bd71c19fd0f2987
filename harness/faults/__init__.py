"""Faults to inject: slow APIs, HTTP errors, aborts, crashes, and slow or failing checkpointers."""

from .aborts import AbortError, abort_after, abort_error
from .calls import fail_first, hang, latency, stall_first, steady
from .checkpointers import Phase, StoreWrite, faulty_store
from .crashes import Crash, Fence
from .http import dropped_connection, http_error, preload_clients, quota_error, request_timeout

__all__ = [
    "AbortError",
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
