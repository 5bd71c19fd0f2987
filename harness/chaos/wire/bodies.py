"""Reading the body of a request or a response."""

import hashlib
import json
import re
from typing import Any
from urllib.parse import parse_qsl

from ..large import once_if_large
from ..values import grouped
from .messages import Response

_FORM = re.compile(r"[\w.%\[\]+-]+=[^\s&]*(&[\w.%\[\]+-]+=[^\s&]*)*")


@once_if_large
def document_in(body: bytes) -> Any:
    """JSON, a form's fields, text, or a digest of binary data. None for no body."""
    try:
        return json.loads(body) if body else None
    except (ValueError, RecursionError):
        pass
    try:
        text = body.decode()
    except UnicodeDecodeError:
        # A multipart body starts with its boundary, which is random.
        boundary = body.partition(b"\r\n")[0] if body.startswith(b"--") else b"--"
        digest = hashlib.blake2b(body.replace(boundary, b"--"), digest_size=6).hexdigest()
        return f"<{len(body)} bytes, digest {digest}>"
    return fields_in(text) if _FORM.fullmatch(text) else text


def fields_in(query: str) -> dict[str, Any]:
    fields = grouped(parse_qsl(query, keep_blank_values=True))
    return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}


def documents_in(answer: Response) -> list[Any]:
    """The data of each event of an event stream, or else the one document."""
    if "event-stream" not in answer.headers.get("content-type", ""):
        return [document_in(answer.body)]
    events = (re.findall(rb"^data: ?([^\r\n]*)", event, re.MULTILINE) for event in answer.events())
    return [document_in(b"\n".join(lines)) for lines in events if lines]
