"""tiktoken downloads an encoding at its first use, and OpenAIEmbeddings and text splitters use it.

One that is in tiktoken's cache is used as it is. For any other there is a small stand-in, which
is never written to that cache, and which tiktoken no longer gives out after the sweep.
"""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from itertools import product
from string import ascii_lowercase
from typing import Any

from ..patching import Patch, around


class _NotCached(Exception):
    pass


class _Encodings(dict[str, Any]):
    """In the place of tiktoken's table of those that it has loaded."""

    def __contains__(self, name: Any) -> bool:
        import tiktoken

        return super().__contains__(name) or name in tiktoken.list_encoding_names()

    def __missing__(self, name: str) -> Any:
        return _encoding(name)


def patches() -> list[Patch]:
    if find_spec("tiktoken") is None:
        return []
    from tiktoken import load, registry

    return [(load, "read_file", around(_read_file)), (registry, "ENCODINGS", _Encodings)]


def _read_file(real: Callable[[str], bytes], path: str) -> bytes:
    if "://" in path:
        raise _NotCached
    return real(path)


@cache
def _encoding(name: str) -> Any:
    from tiktoken import Encoding, registry

    try:
        return Encoding(**(registry.ENCODING_CONSTRUCTORS or {})[name]())
    except _NotCached:
        ranks = {piece: rank for rank, piece in enumerate(_pieces())}
        special = {"<|endoftext|>": len(ranks)}
        return Encoding(
            name, pat_str=r" ?\S{1,12}|\s", mergeable_ranks=ranks, special_tokens=special
        )


@cache
def _pieces() -> list[bytes]:
    """Every byte, and every two or three letters. That gives about twice the real count."""
    first, others = f" {ascii_lowercase}", ascii_lowercase
    runs = (*product(first, others), *product(first, others, others))
    return [*(bytes([byte]) for byte in range(256)), *("".join(run).encode() for run in runs)]


def decoded(tokens: Sequence[int]) -> str:
    """The stand-in's tokens as their text. Real ones give some text that is theirs alone."""
    pieces = _pieces()
    if max(tokens, default=0) < len(pieces):
        return b"".join(pieces[token] for token in tokens).decode(errors="replace")
    return " ".join("t" + pieces[token % len(pieces)].decode(errors="replace") for token in tokens)
