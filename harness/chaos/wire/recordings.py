"""Answers that need no service: stubs, and cassettes that vcrpy recorded."""

from collections.abc import Mapping, MutableSet
from contextlib import suppress
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from ...isolation.addresses import Address
from ...redaction import is_secret_name
from ..errors import BadSetting, Untestable
from .bodies import document_in, fields_in
from .documents import TooLarge
from .documents import read_document as read_document
from .encodings import decoded
from .messages import Canned, Request, Response
from .patterns import is_pattern, matches
from .services import Source
from .vcr_yaml import load_vcr_yaml


def stubs_from(given: object) -> Source:
    """A function of the request, or a mapping from patterns to answers or such functions."""
    table = {"*": given} if callable(given) else given
    if not isinstance(table, Mapping) or not all(isinstance(key, str) for key in table):
        raise BadSetting(
            f"--stubs got a {type(given).__name__}. Give a function of the request, "
            "or a mapping from patterns such as 'POST /charges' to JSON answers."
        )

    for key in filterfalse(is_pattern, table):
        raise BadSetting(f"--stubs has the key {key!r}. Write each as 'METHOD /path'.")

    def stub(request: Request) -> Response | None:
        found = next((value for key, value in table.items() if matches(key, request)), None)
        try:
            given = found(request) if callable(found) else found
            answer = given if given is None or isinstance(given, Response) else Response.of(given)
            return answer if answer is None or callable(found) else Canned.like(answer)
        except Exception as error:
            raise Untestable(
                f"the stub for {request.method} {request.url} raised {error!r}. Fix the stub."
            ) from None

    return stub


@dataclass(frozen=True, slots=True)
class _Interaction:
    number: int
    documents: tuple[Any, ...]
    """What the request's body may have been."""
    response: Response


@dataclass(frozen=True, slots=True)
class Cassette:
    interactions: Mapping[object, list[_Interaction]]
    """By what they asked for."""

    @classmethod
    def load(cls, path: Path) -> "Cassette":
        document = read_document(path, "--cassette", load_vcr_yaml)
        interactions: dict[object, list[_Interaction]] = {}
        try:
            for number, interaction in enumerate(document["interactions"]):
                asked, response = interaction["request"], _response(interaction["response"])
                target = _target(asked["method"].upper(), asked["uri"])
                recorded = _Interaction(number, _documents(asked["body"]), response)
                interactions.setdefault(target, []).append(recorded)
        except TooLarge as error:
            raise BadSetting(f"--cassette: {path} {error}") from None
        except (AttributeError, LookupError, TypeError, ValueError):
            raise BadSetting(
                f"--cassette: {path} is not a vcrpy cassette. Record one with vcr.use_cassette."
            ) from None
        return cls(interactions)

    def play(self, played: MutableSet[int], request: Request) -> Response | None:
        """The next unplayed one, or else the last: a fault makes requests repeat."""
        # An aiohttp session with a `base_url` is recorded without it.
        relative = urlsplit(request.url)._replace(scheme="", netloc="").geturl()
        urls = (request.url, relative, relative.removeprefix("/"))
        found = (self.interactions.get(_target(request.method, url)) for url in urls)
        if not (fitting := next(filter(None, found), None)):
            return None
        body = document_in(request.body)
        fitting = [it for it in fitting if body in it.documents] or fitting
        chosen = next((it for it in fitting if it.number not in played), fitting[-1])
        answer = Canned.like(chosen.response) if chosen.number in played else chosen.response
        played.add(chosen.number)
        return answer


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
