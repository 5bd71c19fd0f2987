"""Signatures and annotations of users' code, which may name what only a type checker imports.

From Python 3.14 on, annotations are evaluated when they are read, so reading such a one raises.
Then they come as text, as they do under `from __future__ import annotations`.
"""

import inspect
import sys
from collections.abc import Callable
from typing import Any

if sys.version_info >= (3, 14):  # pragma: no cover
    from annotationlib import Format, get_annotations

    def signature_of(function: Callable[..., Any]) -> inspect.Signature:
        try:
            return inspect.signature(function)
        except NameError:
            return inspect.signature(function, annotation_format=Format.STRING)

    def annotations_of(owner: object) -> dict[str, Any]:
        try:
            return dict(getattr(owner, "__annotations__", {}))
        except NameError:
            return get_annotations(owner, format=Format.STRING)

else:
    signature_of = inspect.signature

    def annotations_of(owner: object) -> dict[str, Any]:
        return dict(getattr(owner, "__annotations__", {}))
