"""The counterexamples in stored replay files import `load` from here."""

from ..usercode.specs import load_module as load

__all__ = ["load"]
