"""`chaos`, with the catalogue of known bugs handed in."""

from ..harness.chaos import api
from ..harness.model.bug import BugReport


class Chaos(api.Chaos):
    __doc__ = api.Chaos.__doc__

    @staticmethod
    def _known_bugs(engine: str, version: str) -> list[BugReport]:
        # Now, since they load Hypothesis, which few sweeps need.
        from ..properties.bugs.catalogue import BUGS
        from ..properties.bugs.versions import has_bug

        return [bug.report(engine) for bug in BUGS if has_bug(bug, engine, version)]
