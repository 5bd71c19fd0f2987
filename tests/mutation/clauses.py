"""The clauses against the project's tests."""

from functools import partial

from .collected import CollectedOnce
from .measurement import Measurement

MEASUREMENT = Measurement(
    name="clauses",
    files=("properties/*/*.py", "properties/shared/checks/*.py"),
    left_out=("__init__.py", "strategy.py", "collisions/*.py"),
    tests=partial(CollectedOnce, "tests/clauses"),
)
