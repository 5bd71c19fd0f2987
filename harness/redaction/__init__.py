"""The one place that knows what a secret is. All that leaves the process passes through it.

It imports nothing else of stepstorm's, and only the standard library.
"""

from .names import HIDDEN, is_secret_name
from .secrets import SECRETS, RedactedError, RedactedStream, Secrets, redact_standard_streams
from .walking import is_users

__all__ = [
    "HIDDEN",
    "SECRETS",
    "RedactedError",
    "RedactedStream",
    "Secrets",
    "is_secret_name",
    "is_users",
    "redact_standard_streams",
]
