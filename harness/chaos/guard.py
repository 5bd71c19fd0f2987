"""The guard of a sweep, which repeats charges on purpose: what it allows, and what it tells."""

import atexit
import errno
import logging
import os
import re
import shlex
import sys
import threading
from contextlib import ExitStack, suppress
from typing import NoReturn

from ..errors import EXIT_UNTESTED
from ..isolation import scope
from ..isolation.addresses import DEFAULT_PORTS, Address
from ..isolation.allowed import cache_folders, is_within, needs_no_flag
from ..isolation.guard import Allowed, Guard, Refusal
from .errors import BadSetting, Untestable
from .settings import Settings
from .wire.messages import Connect

_REMEDIES = {
    "host": "If it is a test service that may get repeated writes, pass {}. "
    "Otherwise answer for it with --stubs or --cassette.",
    "write": "If it may be changed many times, pass {}, or name its folder. "
    "Otherwise point the application at a copy, or at a temporary file.",
    "program": "If it may run many times, pass {}. Otherwise replace the call for this test.",
}
_KEEPS_ANSWERS = " It could keep answers that stepstorm made up, so name no real cache or index."
_HOLDS_NO_ANSWER = re.compile(r"[/\\]\.?(matplotlib|fontconfig)([/\\]|$)|\.lock$")


class SweepGuard(Guard):
    def __init__(
        self, settings: Settings, scratch: str | None = None, may_last: bool = True
    ) -> None:
        hosts = (address for text in settings.allow_hosts for address in _addresses(text))
        paths = map(_real_path, settings.allow_writes)
        programs = frozenset(settings.allow_programs)
        super().__init__(Allowed(frozenset(hosts), frozenset(paths), programs), scratch)
        self.troubles: list[str] = []
        """What else leaves a sweep without a verdict, although the application may swallow it."""
        self.for_threads: Connect | None = None
        self.until_exit = ExitStack()
        self.has_invented = False
        """The application has had a made-up answer, which must not get into a lasting cache."""
        self._caches = cache_folders()
        self._is_told = False
        if may_last and scope.process_is_ours:
            atexit.register(self._tell_late_trouble)  # First, so that it runs last.
            self.activate_for_good()

    def thread_wire(self) -> Connect | None:
        """Who answers the running thread, if it is one of the application's own."""
        return None if threading.get_ident() == self.thread else self.for_threads

    def is_free(self, path: str) -> bool:
        is_cached = self.has_invented and any(is_within(path, it) for it in self._caches)
        if is_cached and not _HOLDS_NO_ANSWER.search(path):
            return needs_no_flag(path, [self.scratch.path])
        return super().is_free(path)

    def trouble(self) -> str | None:
        if self.troubles or not self.refusals:
            return next(iter(self.troubles), None)
        first, *others = dict.fromkeys(self.refusals)
        flags = [flag for flag in dict.fromkeys(it.flag for it in others) if flag != first.flag]
        warning = _KEEPS_ANSWERS * (first.kind == "write" and self.has_invented)
        more = f" It also needs {' '.join(flags[:5])}." if flags else ""
        return explained(first) + warning + more

    def check(self, when: str = "") -> None:
        if trouble := self.trouble():
            self._is_told = True
            raise Untestable(when + trouble)

    def cannot_wait(self, what: str) -> NoReturn:
        self.troubles.append(
            f"the application opened {what}, and virtual time cannot wait for it. "
            "Use a blocking call, or a fake, for this test."
        )
        raise ConnectionRefusedError(errno.ECONNREFUSED, f"stepstorm: {self.troubles[-1]}")

    def _tell_late_trouble(self) -> None:
        """The report is out, but a thread or an exit hook was still to run."""
        logging.shutdown()
        if not self._is_told and (trouble := self.trouble()):
            with suppress(OSError, ValueError):
                sys.stdout.flush()
                print(f"Could not test: after the sweep, {trouble}", file=sys.stderr, flush=True)
            self.close()
            os._exit(EXIT_UNTESTED)


def explained(refusal: Refusal) -> str:
    remedy = _REMEDIES[refusal.kind].format(refusal.flag)
    return f"the application tried to {refusal.attempt}, which is not listed. {remedy}"


def _addresses(text: str) -> list[Address]:
    """HOST:PORT, a URL, a bare host for the two web ports, or the path of a Unix socket."""
    text = text.strip()
    if text.startswith("/"):
        return [Address(text, 0)]
    with suppress(ValueError):
        address = Address.in_url(text if "://" in text else f"//{text}")
        if address.host and not set(address.host) & set("*, "):
            ports = [address.port] if address.port else DEFAULT_PORTS.values()
            return [Address(address.host, port) for port in ports]
    raise BadSetting(
        f"--allow-host got {text.rpartition('@')[2]!r}. "
        "Write one HOST:PORT, such as 127.0.0.1:8000, and repeat the flag for several."
    )


def _real_path(text: str) -> str:
    # An empty one, as from a variable that is not set, would mean the whole current folder.
    if not text.strip() or "\0" in text or ("*" in text and not os.path.lexists(text)):
        raise BadSetting(
            f"--allow-write got {shlex.quote(text)}. Name one file or folder, without wildcards, "
            "and repeat the flag for several."
        )
    return os.path.realpath(os.path.expanduser(text))
