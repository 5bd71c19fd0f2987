"""The engine's retry, timeout, handler, superstep and resume code against the suites alone."""

from .measurement import Measurement

_MODULES_BY_JOB = {
    "retry": ("retry", "attempts"),
    "timeout": ("timeouts",),
    "handler": ("nodes",),
    "superstep": ("superstep", "run", "position"),
    "resume": ("opening", "ledger", "outcome", "journal"),
}


def _suites():
    from .suites import Suites

    return Suites(MEASUREMENT)


MEASUREMENT = Measurement(
    name="engine",
    files=tuple(f"engine/{name}.py" for names in _MODULES_BY_JOB.values() for name in names),
    tests=_suites,
)
