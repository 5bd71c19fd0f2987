"""The time that a reducer sees. It stands still, except that a call may wait at no cost."""

import operator
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from itertools import repeat

import freezegun
import freezegun.api

from ...system import replace

CLOCKS = (
    # Inputs hold small numbers and recent dates, and at this time none of them has expired.
    datetime(1970, 1, 1, 0, 0, 2),
    datetime(2024, 1, 1, 9, 0, 0),
    datetime(2031, 7, 19, 23, 41, 37, 500_000),
    # For a reducer that reads the calendar: each weekday, hour and month.
    *(datetime(2026, 1, 1) + timedelta(days=16 * n, hours=n, minutes=2 * n) for n in range(24)),
)
# Looking through these for clocks to replace takes longer than testing a reducer.
_UNFROZEN = sys.stdlib_module_names | {
    *("langchain_core", "langgraph", "langgraph_sdk", "langsmith", "openai", "pydantic", "numpy"),
    *("anyio", "httpx", "requests", "urllib3", "websockets", "yaml", "typing_extensions"),
    *("langchain", "langchain_anthropic", "langchain_google_genai", "langchain_openai"),
    *("anthropic", "google", "mcp", "aiohttp", "httpx2", "botocore", "grpc", "sqlglot"),
    *("faker", "hypothesis", "pytest", "_pytest", "rich", "pygments", "typer", "click"),
}
_OURS = ("stepstorm.cli.", "stepstorm.engine.", "stepstorm.harness.", "stepstorm.properties.")
_STILL_READS = 100
_MAX_AHEAD = 100 * 365 * 86_400
real_sleep = time.sleep


class Clock:
    def __init__(self) -> None:
        self.setting = 0
        """An index of `CLOCKS`."""
        self.setting_for_read: Callable[[], int] | None = None
        self._caller: int | None = None
        self._reads, self._ahead = 0, 0.0

    def begin_call(self) -> None:
        self._caller = threading.get_ident()

    def end_call(self) -> None:
        self._caller, self._reads, self._ahead = None, 0, 0.0

    def __call__(self) -> datetime:
        if self._caller is None:
            return CLOCKS[self.setting]
        self._reads += 1
        # A call that keeps asking is waiting for a deadline, which must come.
        self._ahead += self._reads > _STILL_READS
        setting = self.setting_for_read() if self.setting_for_read else self.setting
        return CLOCKS[setting] + timedelta(seconds=min(self._ahead, _MAX_AHEAD))

    def sleep(self, seconds: float) -> None:
        if self._caller == threading.get_ident() and seconds >= 0:
            self._ahead += seconds
        else:
            real_sleep(seconds)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        ignored = _unfrozen()
        with ExitStack() as stack:
            replace(stack, [(freezegun.config.settings, "default_ignore_list", ignored)])
            replace(stack, [(freezegun.api, "call_stack_inspection_limit", 0)])
            stack.enter_context(freezegun.freeze_time(CLOCKS[0]))
            freezegun.api.freeze_factories[-1] = self  # type: ignore[call-overload]
            replace(stack, [(time, "sleep", self.sleep)])
            prefixes = tuple(ignored)
            for name, module in list(sys.modules.items()):
                held = {} if name.startswith(prefixes) else getattr(module, "__dict__", {})
                # Not by `id`, each call of which is an event for the guard's audit hook.
                if held and any(map(operator.is_, held.values(), repeat(real_sleep))):
                    keys = [key for key, value in held.items() if value is real_sleep]
                    replace(stack, [(module, key, self.sleep) for key in keys])
            yield


def _unfrozen() -> list[str]:
    """freezegun takes prefixes, and `queue` must not stand for a user's `queue_reducers`."""
    loaded = {name.partition(".")[0] for name in sys.modules}
    others = "".join(f" {name}" for name in loaded - _UNFROZEN)
    prefixes = [f"{name}." if f" {name}" in others else name for name in loaded & _UNFROZEN]
    return [*_OURS, *prefixes]
