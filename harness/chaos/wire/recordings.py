"""Answers that need no service: stubs, and cassettes that vcrpy recorded."""

import gzip
import json
import zlib
from collections.abc import Callable, Mapping, MutableSet
from dataclasses import dataclass, replace
from itertools import filterfalse
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import yaml

from ..errors import BadSetting, Untestable
from .bodies import document_in
from .hosts import Address
from .messages import Canned, Request, Response
from .patterns import is_pattern, matches
from .secrets import is_secret_name
from .services import Source

_MAX_FILE_BYTES = 64 * 2**20
_DECODERS: dict[str, Callable[[bytes], bytes]] = {
    "gzip": gzip.decompress,
    "deflate": zlib.decompress,
}


def read_document(path: Path, flag: str) -> Any:
    """YAML if its name says so, and else JSON."""
    language = "YAML" if path.suffix.lower() in (".yaml", ".yml") else "JSON"
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise BadSetting(f"{flag}: {path} is over {_MAX_FILE_BYTES >> 20} MiB. Trim it.")
        parse = yaml.safe_load if language == "YAML" else json.loads
        return parse(path.read_bytes())
    except OSError as error:
        raise BadSetting(f"{flag}: cannot read {path}: {error.strerror}. Check the path.") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else getattr(error, "lineno", None)
        where = f" (see line {line})" if line else ""
        raise BadSetting(f"{flag}: {path} is not plain {language}{where}. Mend it.") from None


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
class Cassette:
    takes: tuple[tuple[Request, Response], ...]

    @classmethod
    def load(cls, path: Path) -> "Cassette":
        document = read_document(path, "--cassette")
        try:
            return cls(tuple(map(_take, document["interactions"])))
        except (AttributeError, LookupError, TypeError, ValueError):
            raise BadSetting(
                f"--cassette: {path} is not a vcrpy cassette. Record one with vcr.use_cassette."
            ) from None

    def play(self, played: MutableSet[int], request: Request) -> Response | None:
        """The next unplayed take, or else the last: a fault makes requests repeat."""
        target, body = _target(request), document_in(request.body)
        fitting = [n for n, (taken, _) in enumerate(self.takes) if _target(taken) == target]
        fitting = [n for n in fitting if document_in(self.takes[n][0].body) == body] or fitting
        if not fitting:
            return None
        number = next((n for n in fitting if n not in played), fitting[-1])
        answer = Canned.like(self.takes[number][1]) if number in played else self.takes[number][1]
        played.add(number)
        return answer


def _target(request: Request) -> object:
    """Credentials do not count, since careful people filter them out of cassettes."""
    query = [pair for pair in parse_qsl(urlsplit(request.url).query) if not is_secret_name(pair[0])]
    return request.method, Address.in_url(request.url), request.path, sorted(query)


def _take(interaction: Any) -> tuple[Request, Response]:
    asked, told = interaction["request"], interaction["response"]
    headers = {
        name.lower(): value if isinstance(value, str) else "\n".join(value)
        for name, value in told["headers"].items()
    }
    if "status_code" in told:  # As older versions record httpx.
        response = Response(told["status_code"], headers, _bytes(told["content"]))
    else:
        response = Response(told["status"]["code"], headers, _bytes(told["body"]["string"]))
    request = Request(asked["method"].upper(), asked["uri"], {}, _bytes(asked["body"]))
    return request, _decoded(response)


def _bytes(body: str | bytes | None) -> bytes:
    return body.encode() if isinstance(body, str) else body or b""


def _decoded(response: Response) -> Response:
    headers = dict(response.headers)
    decode = _DECODERS.get(headers.pop("content-encoding", ""))
    if decode is None:
        return response
    try:
        return Response(response.status, headers, decode(response.body))
    except (OSError, zlib.error):  # vcrpy can decode a body and keep its header.
        return replace(response, headers=headers)
