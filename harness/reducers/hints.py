"""The counterexamples in stored replay files import `class_hints` from here."""

from ..usercode.hints import (
    Unresolved,
    argument_hints,
    bare,
    class_hints,
    innermost,
    layers,
    resolved,
)

__all__ = ["Unresolved", "argument_hints", "bare", "class_hints", "innermost", "layers", "resolved"]
