"""The clauses against the project's tests."""

from functools import partial
from pathlib import Path

from .collected import CollectedOnce
from .measurement import Measurement

MEASUREMENT = Measurement(
    name="clauses",
    files=("properties/clauses/*.py",),
    tests=partial(CollectedOnce, "tests/clauses"),
    excuses=Path(__file__).with_name("clauses.toml"),
)
