"""Plays a cassette that vcrpy recorded, through whichever client."""

import json
import sys
import zlib
from collections.abc import Callable, MutableSet
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import yaml

from ...isolation.addresses import Address
from ...redaction import is_secret_name
from ..errors import BadSetting
from ..values import GENERATED
from .documents import TooLarge, check_aliases, read_document
from .messages import Canned, Request, Response, Unforeseen, document_in, fields_in

_MAX_BYTES = 256 * 2**20
_HISTORIES = ("messages", "input", "contents")


@dataclass(frozen=True, slots=True)
class _Interaction:
    number: int
    documents: tuple[Any, ...]
    """What the request's body may have been."""
    response: Response


class Cassette:
    def __init__(self, path: Path) -> None:
        document = read_document(path, "--cassette", load_vcr_yaml)
        self._by_target: dict[object, list[_Interaction]] = {}
        try:
            for number, interaction in enumerate(document["interactions"]):
                asked, response = interaction["request"], _response(interaction["response"])
                target = _target(asked["method"].upper(), asked["uri"])
                recorded = _Interaction(number, _documents(asked["body"]), response)
                self._by_target.setdefault(target, []).append(recorded)
        except TooLarge as error:
            raise BadSetting(f"--cassette: {path} {error}") from None
        except (AttributeError, LookupError, TypeError, ValueError):
            raise BadSetting(
                f"--cassette: {path} is not a vcrpy cassette. Record one with vcr.use_cassette."
            ) from None

    def play(self, played: MutableSet[int], request: Request) -> Response | None:
        """The next unplayed one, or else the last: a fault makes requests repeat."""
        # An aiohttp session with a `base_url` is recorded without it.
        relative = urlsplit(request.url)._replace(scheme="", netloc="").geturl()
        urls = (request.url, relative, relative.removeprefix("/"))
        found = (self._by_target.get(_target(request.method, url)) for url in urls)
        if not (fitting := next(filter(None, found), None)):
            return None
        body = document_in(request.body)
        same = [it for it in fitting if body in it.documents]
        if isinstance(request, Unforeseen):  # What was said to something else is no answer.
            unplayed = (it for it in fitting if it.number not in played)
            fitting = [it for it in unplayed if _occasion(body) in map(_occasion, it.documents)]
        if not (fitting := same or fitting):
            return None
        chosen = next((it for it in fitting if it.number not in played), fitting[-1])
        answer = Canned.like(chosen.response) if chosen.number in played else chosen.response
        played.add(chosen.number)
        return answer


def _occasion(body: Any) -> object:
    """All of a request to a model, but of its history only the last message, without its ids."""
    if not isinstance(body, dict):
        return body
    lasts = {key: body[key][-1:] for key in _HISTORIES if isinstance(body.get(key), list)}
    return GENERATED.sub("", json.dumps(body | lasts, sort_keys=True, default=str))


def _target(method: str, url: str) -> object:
    """Credentials do not count, since careful people filter them out of cassettes."""
    parts = urlsplit(url)
    query = [pair for pair in parse_qsl(parts.query) if not is_secret_name(pair[0])]
    return method, Address.in_url(url), parts.path or "/", tuple(sorted(query))


def _documents(body: Any) -> tuple[Any, ...]:
    """aiohttp's `json` and `data` are recorded as they were given, and an iterator as its parts."""
    if body is None or isinstance(body, str | bytes):
        return document_in(_bytes(body)), body
    documents = [body]
    with suppress(TypeError, ValueError):
        fields = body if isinstance(body, dict) else list(map(tuple, body))
        documents.append(fields_in(urlencode(fields, doseq=True)))
    if isinstance(body, list) and all(isinstance(part, str | bytes) for part in body):
        documents.append(document_in(b"".join(map(_bytes, body))))
    return tuple(documents)


def _response(told: Any) -> Response:
    if "status_code" in told:  # As older versions record httpx.
        response = Response(told["status_code"], told["headers"], _bytes(told["content"]))
    else:
        body = _bytes(told["body"].get("string"))
        response = Response(told["status"]["code"], told["headers"], body)
    headers = dict(response.headers)
    plain = decoded(response.body, headers.pop("content-encoding", "")) if response.body else None
    return response if plain is None else Response(response.status, headers, plain)


def _bytes(body: str | bytes | None) -> bytes:
    return body.encode() if isinstance(body, str) else bytes(memoryview(body or b""))


def load_vcr_yaml(data: bytes) -> Any:
    """Version 1.1, as PyYAML writes it, with a few tags for Python's types."""
    try:
        loader = _Loader(data)
        root = loader.get_single_node()
        check_aliases(root)
        return root and loader.construct_document(root)
    except (yaml.YAMLError, LookupError) as error:
        raise ValueError from error


class _Loader(yaml.composer.Composer, yaml.constructor.SafeConstructor, yaml.resolver.Resolver):
    """libyaml parses, which is fast. Its composer is not used: deep nesting would crash it."""

    def __init__(self, data: bytes) -> None:
        yaml.composer.Composer.__init__(self)
        yaml.constructor.SafeConstructor.__init__(self)
        yaml.resolver.Resolver.__init__(self)
        parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)(data)
        self.check_event, self.get_event = parser.check_event, parser.get_event
        self.peek_event = parser.peek_event


def _content(loader: _Loader, tag: str, node: Any) -> Any:
    """A tuple or a string; or what a file, an iterator or a subclass of `str` was made from."""
    if node.id == "scalar":
        return node.value
    if node.id == "sequence":
        parts: Any = loader.construct_sequence(node, deep=True)
    else:
        fields = loader.construct_mapping(node, deep=True)
        parts = fields.get("args") or fields.get("state")
    return parts[0] if tag.startswith("object") and isinstance(parts, list) and parts else parts


_Loader.add_multi_constructor("tag:yaml.org,2002:python/", _content)


def decoded(body: bytes, header: str) -> bytes | None:
    """Undoes a `Content-Encoding`, which the client may not know. None if it is unknown here too.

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
