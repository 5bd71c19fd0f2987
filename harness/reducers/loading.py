"""The counterexamples in stored replay files import `load` from here."""

import sys
from contextlib import redirect_stdout
from types import ModuleType

from ..usercode.specs import is_script, load_module

__all__ = ["is_script", "load"]


def load(source: str) -> ModuleType:
    """A module or a file. What it prints is kept out of the report."""
    with redirect_stdout(sys.stderr):
        return load_module(source)
