"""Puts off the reading of certificates until a TLS connection needs them.

No simulated connection does, and to parse them for each new client would cost more than a trial.
"""

import os
import ssl
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ..patching import Patch, around

_NEED_THEM = ("wrap_socket", "wrap_bio", "get_ca_certs", "cert_store_stats")
_PENDING = "stepstorm_pending"
_were_read: set[str] = set()


def patches() -> Iterator[Patch]:
    for name in ("load_verify_locations", "set_default_verify_paths"):
        yield ssl.SSLContext, name, around(_put_off)


def _put_off(real: Callable[..., None], context: ssl.SSLContext, *args: Any, **named: Any) -> None:
    """Each source is really read once, so that a bad one fails as it would have."""
    source = repr((args, named))
    file = next(iter(args), named.get("cafile"))
    if source not in _were_read or (file and not os.path.exists(file)):
        real(context, *args, **named)
        _were_read.add(source)
        return
    # On the context itself, which may outlive the patches.
    own = vars(context)
    own.setdefault(_PENDING, []).append(partial(real, context, *args, **named))
    own.update({name: partial(_catch_up, context, name) for name in _NEED_THEM})


def _catch_up(context: ssl.SSLContext, method: str, *args: Any, **named: Any) -> Any:
    for read in vars(context)[_PENDING]:
        read()
    vars(context)[_PENDING] = []
    return getattr(type(context), method)(context, *args, **named)
