"""Ctrl-C, and SIGTERM, which is how CI cancels. Both stop the work and still leave its report.

SIGTERM is passed on as SIGINT, so the simulator and the runner need to know of Ctrl-C alone.
"""

import _thread
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import sleep
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from ..harness.report.records import Report

R = TypeVar("R", bound="Report")

_EXIT_UNTESTED = 3
# Nobody is there to press Ctrl-C again if the work does not stop, and CI waits about 10 s.
_REPEAT_SECONDS = 3
_FINALIZER_SECONDS = 0.05
_STOPPING = (signal.SIGINT, signal.SIGTERM)

_install = signal.signal


class Interruption:
    """Outside `around`, as when the command line is called as a function, it does nothing."""

    def __init__(self) -> None:
        self._received = self._terminated = False
        # True before there is anywhere to report to, and again once the report is being written.
        self._is_held = False
        self._is_settled = self._came_too_late = False
        self._last_resort: Callable[[], object] | None = None
        self._earlier: dict[signal.Signals, Any] = {}

    def around(self, command: Callable[[], None], owes_report: bool) -> int | str | None:
        """Run a command to its `sys.exit`. If it owes a report, signals wait for `begin`."""
        code: int | str | None = _EXIT_UNTESTED
        self._is_held = owes_report
        with suppress(KeyboardInterrupt):
            self._take_signals()
            try:
                command()
            except SystemExit as ending:
                code = ending.code
            finally:
                self._is_held = True
        if self._received and not self._is_settled:
            code = _EXIT_UNTESTED
            if self._last_resort is not None:
                with suppress(KeyboardInterrupt):
                    self._last_resort()
        if self._terminated:
            _install(signal.SIGTERM, signal.SIG_IGN)  # `timeout` sends it twice.
        else:
            self._give_signals_back()
        return _EXIT_UNTESTED if self._terminated and not self._came_too_late else code

    def begin(self, last_resort: Callable[[], object]) -> None:
        """The work starts. `last_resort` reports for it, if it is stopped with nothing to show."""
        if self._earlier:
            self._last_resort, self._is_held = last_resort, False
            if self._received:
                raise KeyboardInterrupt

    def hold(self) -> None:
        """There is a result, which a signal during the clean-up must not lose."""
        self._is_held = True

    def settled(self, report: R) -> R:
        """The work is over: its report says whether it was interrupted, and will be written."""
        if self._last_resort is None:
            return report
        self._is_held = True
        if not self._is_settled:
            self._is_settled, self._came_too_late = True, not self._received
        # Users' code may have caught the KeyboardInterrupt, or turned it into another error.
        return report if self._came_too_late else report.as_interrupted()

    def _take_signals(self) -> None:
        self._earlier = {number: signal.getsignal(number) for number in _STOPPING}
        _install(signal.SIGINT, self._on_ctrl_c)
        _install(signal.SIGTERM, self._on_sigterm)
        signal.signal = _install_unless_stopping
        sys.unraisablehook = partial(self._on_unraisable, sys.unraisablehook)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._give_signals_back)

    def _give_signals_back(self) -> None:
        # Each later fork runs this too, and by then someone else may have replaced it.
        if signal.signal is _install_unless_stopping:
            signal.signal = _install
        while self._earlier:
            _install(*self._earlier.popitem())

    def _on_ctrl_c(self, *_: object) -> None:
        # A shell starts a background job with Ctrl-C ignored.
        if self._earlier.get(signal.SIGINT) == signal.SIG_IGN and not self._terminated:
            return
        insists, self._received = self._received and not self._terminated, True
        if insists or not self._is_held:
            raise KeyboardInterrupt

    def _on_sigterm(self, *_: object) -> None:
        if not self._terminated:
            self._terminated = self._received = True
            self._press_again(_REPEAT_SECONDS, forever=True)
            signal.raise_signal(signal.SIGINT)

    def _on_unraisable(self, show: Callable[[Any], object], unraisable: Any) -> None:
        """Python drops an interruption that lands in a finalizer, and prints its traceback."""
        if not self._received:
            show(unraisable)
        elif isinstance(unraisable.exc_value, KeyboardInterrupt):
            self._press_again(_FINALIZER_SECONDS, forever=False)

    def _press_again(self, seconds: float, forever: bool) -> None:
        def press() -> None:
            while True:
                sleep(seconds)
                if self._is_held:
                    return
                signal.pthread_kill(main_thread, signal.SIGINT)
                if not forever:
                    return

        main_thread = threading.main_thread().ident or 0
        if hasattr(signal, "pthread_kill"):
            _thread.start_new_thread(press, ())  # The interrupted code may hold threading's locks.


def _install_unless_stopping(signalnum: int, handler: Any) -> Any:
    """An application that drains on SIGTERM sets its handler on import, and would swallow ours."""
    return signal.getsignal(signalnum) if signalnum in _STOPPING else _install(signalnum, handler)


INTERRUPTION = Interruption()
