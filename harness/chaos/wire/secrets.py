"""Moved to `harness.redaction`."""

from ...redaction import Secrets, is_secret_name

__all__ = ["Secrets", "is_secret_name"]
