"""The plain stand-in, which invents the answers of services that nobody has named.

`reading.py` finds what the calling code expects, and `documents.py` makes that. An answer follows
from the request, the code that sent it and the trial's earlier requests, so runs agree.
"""

import glob
import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from ...redaction import is_secret_name
from ...usercode.places import Place
from ..endpoints import key_of, route_of
from ..log import Exchange, Invention, Log
from ..values import TIME, leaves
from ..wire.messages import Invented, Request, Response, fields_in
from ..wire.operations import operations_in, payload_of
from . import known
from .documents import Maker, stems_in
from .reading import expected_at
from .shapes import Expected, Shape

_MAX_WORDS = 10
_LOCAL = ("localhost", "127.0.0.1", "::1")


def answer(request: Request, log: Log) -> Invented:
    """It is noted in the log's `inventions`."""
    earlier = [sent for sent in log.exchanges if isinstance(sent.answer, Invented)]
    key, expected = key_of(request), expected_at(request.sites)
    for sent in earlier if key else ():
        first = sent.request
        if (first.method, first.url, key_of(first)) == (
            request.method,
            request.url,
            key,
        ) and sent.answer:
            return Invented.like(sent.answer)
    maker = _maker(request, log, earlier)
    made = known.other_than_json(request, maker) or _response(request, expected, maker)
    invented = Invented(made.status, {**made.headers, "cache-control": "no-store"}, made.body)
    own = (Place(site.file, site.span[0]) for site in request.sites if site.is_users)
    pattern, lines = _pattern(request, log), frozenset(expected.lines)
    noted = Invention(pattern, str(next(own, "")), invented, lines, maker.is_usual)
    noted.is_unforeseen = log.is_unforeseen
    log.inventions.setdefault((pattern, request.sites), noted).is_usual &= maker.is_usual
    if maker.shows_write:
        log.notes.add(f"{route_of(request, log.issued)} was taken to show the write that follows.")
    for place in maker.unmatched:
        log.notes.add(
            f"Not tested: what follows a match at {place}, which no invented answer gives."
        )
    return invented


def _response(request: Request, expected: Expected, maker: Maker) -> Response:
    status = maker.tested(expected.status, ("HTTP",), 200)
    shape, usual = expected.document, known.document_for(request, maker)
    document = maker.value(shape)
    if shape.model and isinstance(document, dict):
        document = {
            key: usual.get(key, it) if type(it) is dict else it for key, it in document.items()
        }
    elif isinstance(document, dict) and document:
        document = _merged(usual, document, shape) if shape.fields or shape.any_field else usual
    document = known.enveloped(request, document, maker)
    named = {name: maker.value(it, (name,)) for name, it in expected.headers.fields.items()}
    headers = {name: it for name, it in named.items() if isinstance(it, str | int)}
    return Response(
        status,
        {**headers, "content-type": "application/json"},
        json.dumps(document, default=lambda absent: None).encode(),
    )


def _merged(usual: Any, made: Any, shape: Shape) -> Any:
    """What the code reads or tests wins over a service's usual form, and that over a guess."""
    if isinstance(usual, dict) and isinstance(made, dict) and made:
        both = {key: it for key, it in made.items() if key in usual}
        both = {
            key: _merged(usual[key], it, shape.fields.get(key, Shape())) for key, it in both.items()
        }
        return {key: it for key, it in usual.items() if key not in shape.fields} | made | both
    if isinstance(usual, list) and isinstance(made, list) and usual and made:
        return [_merged(usual[0], item, shape.item or Shape()) for item in made]
    is_guess = not (
        shape.tests or shape.fields or shape.item or shape.any_field or shape.kind or shape.equals
    )
    return usual if is_guess else made


def _maker(request: Request, log: Log, earlier: Sequence[Exchange]) -> Maker:
    url, key, step = urlsplit(request.url), key_of(request), log.choices.step
    route, body = route_of(request, log.issued), payload_of(request)
    said = fields_in(url.query) | (body if isinstance(body, dict) else {})
    said = {name: value for name, value in said.items() if not is_secret_name(name)}
    texts = [*request.path.split("/"), *(it for _, it in leaves(said) if isinstance(it, str))]
    words = [word for text in texts for word in text.split(",") if 0 < len(word) < 40][-_MAX_WORDS:]
    alike = [sent for sent in earlier if sent.request.sites == request.sites]
    # One that tells of a delay must give way, or the graph would poll for ever.
    is_open = all(it.attempt.superstep == step.superstep for it in alike[:1])

    def choose(name: str, options: Sequence[str]) -> int:
        index = log.choices.choose(f"{route} {name}".strip(), options)
        return index if is_open else 0

    asked = next((sent.seq for sent in alike if _is_same(sent.request, request)), None)
    later = (it.request for it in earlier if asked is not None and it.seq > asked)
    writes = (it for it in later if it.method != "GET" and it.sites != request.sites)
    written = stems_in(" ".join(write.path for write in writes))
    attempt = log.exchanges[-1].attempt if log.exchanges else None
    return Maker(
        seed=TIME.sub("", f"{request.method} {request.url} {key.value if key else body}"),
        origin=f"{url.scheme}://{url.netloc}",
        said=said,
        variables={key: it for key, it in request.variables.items() if not is_secret_name(key)},
        words=[form for word in words for form in (word, word.upper(), word.lower())],
        choose=choose,
        is_first=not any(sent.attempt is attempt and sent.heard for sent in alike),
        written=written,
        is_about_them=bool(written & stems_in(request.path)),
    )


def _pattern(request: Request, log: Log) -> str:
    url, operations = urlsplit(request.url), operations_in(request)
    method, _, path = route_of(request, log.issued).partition(" ")
    # The port of a local service may be another in the next run.
    origin = "" if url.hostname in _LOCAL else f"{url.scheme}://{url.netloc}"
    target = "*".join(map(glob.escape, (origin + path).split("*")))
    return f"{method} {target} {operations[0].label if len(operations) == 1 else ''}".strip()


def _is_same(one: Request, other: Request) -> bool:
    return (one.url, one.body) == (other.url, other.body)
