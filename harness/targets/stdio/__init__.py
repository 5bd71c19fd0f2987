"""Targets in another process, in any language: JSON lines over stdio. See docs/protocol.md."""

from .host import StdioTarget

__all__ = ["StdioTarget"]
