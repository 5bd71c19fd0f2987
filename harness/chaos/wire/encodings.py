"""Undoing a `Content-Encoding`, which the client that plays a cassette may not know."""

import sys
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

from .documents import TooLarge

_MAX_BYTES = 256 * 2**20


def decoded(body: bytes, header: str) -> bytes | None:
    """None if an encoding is unknown.

    What is not a whole stream of its encoding was decoded before it was recorded, as by aiohttp.
    """
    names = header.lower().replace(",", " ").split()
    if not _DECODERS.keys() >= set(names):
        return None
    for name in reversed(names):
        attempts = (decode(body) for decode in _DECODERS[name])
        body = next((plain for plain in attempts if plain is not None), body)
    return body


def _members(new: Callable[[], Any], error: type[Exception], data: bytes) -> bytes | None:
    """gzip and zstd allow several streams in a row."""
    plain = bytearray()
    while data:
        stream = new()
        try:
            plain += stream.decompress(data, _MAX_BYTES + 1 - len(plain))
        except error:
            return None
        _check_size(plain)
        if not stream.eof:
            return None
        data = stream.unused_data
    return bytes(plain)


def _zlib(window_bits: int) -> Callable[[bytes], bytes | None]:
    return partial(_members, partial(zlib.decompressobj, window_bits), zlib.error)


def _zstd(data: bytes) -> bytes | None:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return _members(zstd.ZstdDecompressor, zstd.ZstdError, data)


def _brotli(data: bytes) -> bytes | None:
    import brotli  # type: ignore[import-untyped]

    stream = brotli.Decompressor()
    try:
        plain: bytes = stream.process(data, output_buffer_limit=_MAX_BYTES + 1)
    except brotli.error:
        return None
    _check_size(plain)
    return plain if stream.is_finished() else None


def _check_size(plain: bytes | bytearray) -> None:
    if len(plain) > _MAX_BYTES:
        raise TooLarge(f"has a body that expands to over {_MAX_BYTES >> 20} MiB. Trim it.")


_GZIP = _zlib(16 + zlib.MAX_WBITS)
_DECODERS: dict[str, list[Callable[[bytes], bytes | None]]] = {
    "identity": [],
    "gzip": [_GZIP],
    "x-gzip": [_GZIP],
    "deflate": [_zlib(zlib.MAX_WBITS), _zlib(-zlib.MAX_WBITS)],  # Some servers omit the wrapper.
    "br": [_brotli],
    "zstd": [_zstd],
}
