"""The counterexamples in stored replay files import `class_hints` from here."""

from ..usercode.hints import class_hints

__all__ = ["class_hints"]
