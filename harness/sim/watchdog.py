"""Interrupts, in real time, code that never gives the simulator a turn."""

import ctypes
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from ..system import can_handle, handling, seconds_queued
from .budget import Budget, Stuck
from .clock import real_monotonic, real_sleep
from .waits import never_ends

_NAME = "stepstorm-watchdog"
_TICK_SECONDS = 0.05
_IDLE_TICKS = 10
_TICKS_ASLEEP = 2
_SECONDS_TO_UNWIND = 0.2
_DEADLOCK = "the code waits for a lock, an event or a queue that nothing can release"
_BLOCKED = (
    "the code did not yield for {:g} real seconds: "
    "it is spinning, or waiting for a lock, a thread or a socket"
)
# Hardly anyone uses SIGURG, and a stray one is ignored. SIGALRM belongs to test time-outs.
_SIGNAL: int | None = getattr(signal, "SIGURG", None)


class _Interruption(Stuck):
    """Only a class, not an instance, can be raised in another thread."""

    def __init__(self) -> None:
        super().__init__("blocked", "interrupted by the watchdog")


class _Watch:
    def __init__(self, run: Budget) -> None:
        self.run = run
        self.thread = threading.get_ident()
        self.native_thread = threading.get_native_id()
        self.signal = _SIGNAL if _SIGNAL is not None and can_handle(_SIGNAL) else None
        self.signalled = False
        self.steps = -1
        self.stalled = self.queued = self.worked = 0.0
        self.ticks_asleep = 0
        self.callback: Callable[[], None] | None = None

    def tick(self, elapsed: float) -> None:
        queued_before, self.queued = self.queued, seconds_queued(self.native_thread)
        if self.run.paused or self.steps != self.run.steps:
            self.steps, self.stalled, self.ticks_asleep = self.run.steps, 0.0, 0
            return
        # Time spent waiting for a core, or suspended, is not the code's fault.
        self.stalled += min(elapsed - (self.queued - queued_before), 2 * _TICK_SECONDS)
        outlook, seconds = self._look_at_wait(), self.run.limits.watchdog_seconds
        if callable(outlook) and self.signal and not self.run.error:
            self.callback = outlook
            self._interrupt(None)
        elif outlook is True:
            self._interrupt(Stuck("deadlock", _DEADLOCK))
        elif self.stalled >= (_SECONDS_TO_UNWIND if self.run.error else seconds):
            self._interrupt(Stuck("blocked", _BLOCKED.format(seconds)))

    def _look_at_wait(self) -> bool | Callable[[], None]:
        """The ticks only say when to look: first soon, and then ever more rarely."""
        before, self.worked = self.worked, _seconds_worked(self.thread)
        self.ticks_asleep = self.ticks_asleep + 1 if self.worked - before < 1e-6 else 0
        if self.ticks_asleep < _TICKS_ASLEEP or self.ticks_asleep.bit_count() != 1:
            return False
        # In this order: a thread that released the lock and ended has left this one runnable.
        outlook = never_ends(self.thread)
        if _is_runnable(self.native_thread) or _seconds_worked(self.thread) - self.worked >= 1e-6:
            return False
        return outlook

    def _interrupt(self, error: Stuck | None) -> None:
        self.stalled, self.ticks_asleep = 0.0, 0
        self.run.error = self.run.error or error
        if self.signal is None:
            # Lands at the next bytecode, so it ends a spin but not a wait.
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(self.thread), ctypes.py_object(_Interruption)
            )
        else:
            self.signalled = True
            signal.pthread_kill(self.thread, self.signal)

    def on_signal(self, pass_on: Callable[[], None]) -> None:
        ours, self.signalled = self.signalled, False
        if not ours:
            pass_on()
        elif watchdog.watch is self:
            self.run.enforce()
            if callback := self.callback:
                self.callback = None
                callback()


def _seconds_worked(thread: int) -> float:
    if hasattr(time, "pthread_getcpuclockid"):
        return time.clock_gettime(time.pthread_getcpuclockid(thread))
    return round(time.process_time() - time.thread_time(), 4)  # By all threads but the watchdog.


def _is_runnable(native_thread: int) -> bool:
    try:
        return ") R " in Path(f"/proc/self/task/{native_thread}/stat").read_text()
    except OSError:
        return False


class _Watchdog:
    """One thread serves consecutive runs, since starting one costs as much as a short run."""

    def __init__(self) -> None:
        self.watch: _Watch | None = None
        self._lock = threading.Lock()
        self._is_running = False

    @contextmanager
    def watching(self, run: Budget) -> Iterator[None]:
        """Interrupt this thread with Stuck once `run.steps` has stood still for too long."""
        watch = _Watch(run)
        with nullcontext() if watch.signal is None else handling(watch.signal, watch.on_signal):
            try:
                with self._lock:
                    self.watch = watch
                    if not self._is_running:
                        threading.Thread(target=self._keep_watch, name=_NAME, daemon=True).start()
                        self._is_running = True
                yield
            finally:
                self.watch = None
                with self._lock:
                    pass  # A tick in progress must finish before the handler is given back.

    def _keep_watch(self) -> None:
        idle_ticks = 0
        while True:
            began = real_monotonic()
            real_sleep(_TICK_SECONDS)
            with self._lock:
                if watch := self.watch:
                    idle_ticks = 0
                    watch.tick(real_monotonic() - began)
                elif (idle_ticks := idle_ticks + 1) == _IDLE_TICKS:
                    self._is_running = False
                    return


watchdog = _Watchdog()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=watchdog.__init__)  # type: ignore[misc]
