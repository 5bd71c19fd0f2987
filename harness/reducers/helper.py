"""The other end of `hash_seeds`: calls a reducer, and answers with plain data."""

import pickle
import sys
from contextlib import suppress
from importlib import machinery, util
from multiprocessing.connection import Connection
from typing import Any

from ..specs import BadSpec
from .bench import Bench, Raised, frozen_clock
from .isolation import Stopped, isolated
from .loading import load
from .values import form_of, shown, snapshot

_MAX_SHOWN = 400


class _ByPath:
    """Finds the modules that the parent imported by their paths, as pytest does."""

    def __init__(self, files: dict[str, str | None]) -> None:
        self.files = files

    def find_spec(self, name: str, *_: Any) -> machinery.ModuleSpec | None:
        if name not in self.files:
            return None
        if path := self.files[name]:
            return util.spec_from_file_location(name, path)
        return machinery.ModuleSpec(name, None, is_package=True)


def serve(descriptor: int) -> None:
    line = Connection(descriptor)
    sources, files = line.recv()
    sys.meta_path.append(_ByPath(files))
    for source in sources:
        with suppress(BadSpec):  # It will fail again, and say why, if a reducer needs it.
            load(source)
    with frozen_clock():  # freezegun remembers where the clocks are, so no fork has to look.
        pass
    with suppress(EOFError, OSError):
        while True:
            token, request = line.recv()
            line.send((token, _answer(request)))


def _answer(request: bytes) -> Any:
    try:
        (function, ignore_ids), calls = pickle.loads(request)
        return isolated(lambda: _outcomes(Bench(function, ignore_ids), calls))
    except Stopped as stopped:
        return f"there it {stopped.reason}"
    except (Exception, SystemExit) as error:
        return f"{type(error).__name__}: {error}"


def _outcomes(bench: Bench, calls: list[tuple[Any, Any]]) -> list[tuple[Any, str, bytes | None]]:
    """Each result's form, its text, and itself if it can be sent."""
    outcomes = []
    with frozen_clock():
        for state, update in calls:
            try:
                result = bench.run(snapshot(state), snapshot(update))[2]
            except Raised as raised:
                result = f"raises {type(raised.error).__name__}"
            pickled = None
            with suppress(Exception):
                pickled = pickle.dumps(result)
            outcomes.append(
                (form_of(result, bench.ignore_ids), shown(result)[:_MAX_SHOWN], pickled)
            )
    return outcomes
