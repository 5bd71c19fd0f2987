"""Virtual time and faults for your own tests. See docs/faults.md."""

from .harness.faults.aborts import AbortError, abort_after, abort_error
from .harness.faults.calls import fail_first, hang, latency, stall_first, steady
from .harness.faults.checkpointers import StoreWrite, faulty_store
from .harness.faults.crashes import Crash, Fence
from .harness.faults.http import (
    dropped_connection,
    http_error,
    preload_clients,
    quota_error,
    request_timeout,
)
from .harness.sim import Simulation, Stuck, frozen_wall_clock

__all__ = [
    "AbortError",
    "Crash",
    "Fence",
    "Simulation",
    "StoreWrite",
    "Stuck",
    "abort_after",
    "abort_error",
    "dropped_connection",
    "fail_first",
    "faulty_store",
    "frozen_wall_clock",
    "hang",
    "http_error",
    "latency",
    "preload_clients",
    "quota_error",
    "request_timeout",
    "stall_first",
    "steady",
]
