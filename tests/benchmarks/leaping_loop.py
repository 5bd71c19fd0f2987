"""Virtual time at the least cost, so that a benchmark times the engine and not the simulator."""

import asyncio


class LeapingLoop(asyncio.BaseEventLoop):
    """asyncio's own loop, tasks and futures, with a clock that leaps over each wait."""

    def __init__(self):
        super().__init__()
        self._now = 0.0
        self._selector = self

    def time(self):
        return self._now

    def select(self, timeout):
        if timeout is None:
            raise RuntimeError("Every task is waiting, and no timer is left to wake one.")
        self._now += timeout

    def _process_events(self, events):
        """There are no sockets."""

    def _write_to_self(self):
        """There is no selector to wake."""
