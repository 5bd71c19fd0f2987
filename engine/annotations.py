"""Signatures of users' functions, whose annotations may name what only a type checker imports."""

import inspect
import sys
from functools import partial

if sys.version_info >= (3, 14):  # pragma: no cover
    from annotationlib import Format

    # Annotations are evaluated when they are read. In this format, a missing name does not raise.
    signature_of = partial(inspect.signature, annotation_format=Format.FORWARDREF)
else:
    signature_of = partial(inspect.signature)
