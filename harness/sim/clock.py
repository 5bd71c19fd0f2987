"""The virtual clock."""

import math
import time
from functools import partial

EPOCH = 1_735_689_600
"""Unix seconds when a simulation begins: 2025-01-01 00:00:00 UTC."""

MICROS_PER_SECOND = 1_000_000

# The machine's own, whatever is patched. Wrapped, since freezegun replaces each bare reference.
real_monotonic = partial(time.monotonic)
real_time = partial(time.time)
real_sleep = partial(time.sleep)


class Clock:
    """Counts whole microseconds, so that sums of delays are exact and equal deadlines tie.

    `seconds` is what simulated code reads. It can run a fraction of a microsecond ahead of
    `micros`: code that sleeps off a rounding error (0.1 + 0.2 - 0.3) must see the clock move,
    and should not end a whole microsecond late for it.
    """

    def __init__(self, epoch: float = EPOCH) -> None:
        self.micros = 0
        self.seconds = 0.0
        self._epoch_micros = round(epoch * MICROS_PER_SECOND)

    @property
    def unix_micros(self) -> int:
        return self._epoch_micros + self.micros

    def catch_up(self, unix_seconds: float) -> None:
        """Set the date forward, if it is earlier. As on a real machine, no timer notices."""
        self._epoch_micros += max(round(unix_seconds * MICROS_PER_SECOND) - self.unix_micros, 0)

    def after(self, delay: float) -> float:
        """The moment `delay` seconds from now; a later one, however small a positive delay is."""
        if delay <= 0:
            return self.seconds
        return max(self.seconds + delay, math.nextafter(self.seconds, math.inf))

    def rounded(self, moment: float) -> float:
        micros = round(moment * MICROS_PER_SECOND)
        return micros / MICROS_PER_SECOND if micros > self.micros else moment

    def advance_to(self, moment: float) -> None:
        if moment > self.seconds:
            self.seconds = moment
            self.micros = round(moment * MICROS_PER_SECOND)
