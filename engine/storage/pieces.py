"""Lets a record in memory share bytes with the one before it.

Each checkpoint holds the whole state. Kept whole, those of a loop that appends to a list would
take memory that is quadratic in its length.
"""

from __future__ import annotations

Pieces = tuple[bytes, ...]

_SIZE = 1024
# How far a piece may have moved and still be found.
_REACH = 4 * _SIZE


def split(data: bytes, earlier: Pieces) -> Pieces:
    """Pieces that join to `data`, with those of `earlier` wherever it still holds them."""
    if len(data) <= _SIZE:
        return (data,)
    pieces: list[bytes] = []
    covered = expected = 0
    for piece in earlier:
        found = _find(piece, data, covered, expected) if len(piece) == _SIZE else -1
        if found < 0:
            expected += len(piece)
            continue
        if found > covered:
            pieces += _cut(data[covered:found])
        pieces.append(piece)
        covered = expected = found + _SIZE
    return (*pieces, *_cut(data[covered:]))


def _find(piece: bytes, data: bytes, covered: int, expected: int) -> int:
    if data.startswith(piece, expected):
        return expected
    return data.find(piece, max(covered, expected - _REACH), expected + _REACH + _SIZE)


def _cut(data: bytes) -> list[bytes]:
    return [data[start : start + _SIZE] for start in range(0, len(data), _SIZE)]
