"""Vectors for texts. Those with words in common are nearer, and none are far apart."""

import base64
import math
import struct
import zlib
from typing import Any

from ..wire.messages import Generated, Request
from . import gemini, openai_chat
from .digests import steady
from .records import Json, document, text_of
from .tokenizer import decoded

# A vector store is made for one size, and refuses any other.
_SIZES = {
    "3-large": 3072,
    "gemini-embedding": 3072,
    "embedding-00": 768,
    "nomic": 768,
    "mistral": 1024,
    "mxbai": 1024,
    "voyage": 1024,
    "bge-m3": 1024,
    "minilm": 384,
}
_SHARED = 0.75
"""The similarity of unrelated texts. With the usual thresholds, a search finds something."""


def vector(text: str, model: str, size: int | None) -> list[float]:
    size = size or next((it for name, it in _SIZES.items() if name in model.lower()), 1536)
    counts = [0] * size
    for word in steady(text).lower().split() or [""]:
        counts[zlib.crc32(word.encode(errors="replace")) % max(size - 1, 1)] += 1
    scale = math.sqrt(1 - _SHARED) / math.hypot(*counts)
    return [
        *(round(count * scale, 6) if count else 0.0 for count in counts[:-1]),
        round(_SHARED**0.5, 6),
    ]


def for_openai(request: Request, body: Json) -> Generated:
    given = body["input"]
    if given == []:
        return document(openai_chat.error("'$.input' is invalid."), 400)
    items = [given] if isinstance(given, str) or isinstance(given[0], int) else given
    texts = [item if isinstance(item, str) else decoded(item) for item in items]
    model = str(body.get("model") or request.path)

    def encoded(text: str) -> Any:
        numbers = vector(text, model, body.get("dimensions") or body.get("output_dimension"))
        if body.get("encoding_format") != "base64":
            return numbers
        return base64.b64encode(struct.pack(f"<{len(numbers)}f", *numbers)).decode()

    data = [
        {"object": "embedding", "index": n, "embedding": encoded(it)} for n, it in enumerate(texts)
    ]
    usage = dict.fromkeys(("prompt_tokens", "total_tokens"), sum(len(it.split()) for it in texts))
    return document({"object": "list", "data": data, "model": body.get("model"), "usage": usage})


def for_gemini(request: Request, body: Json) -> Generated:
    def embedding(asked: Json) -> Json:
        text, size = text_of(asked["content"]["parts"]), asked.get("outputDimensionality")
        return {"values": vector(text, gemini.model_of(request), size)}

    if "requests" in body:
        return document({"embeddings": list(map(embedding, gemini.listed(body["requests"])))})
    return document({"embedding": embedding(gemini.fields(body))})


def for_ollama(request: Request, body: Json) -> Generated:
    given = body["input" if "input" in body else "prompt"]
    texts = [given] if isinstance(given, str) else given
    vectors = [vector(text, body["model"], body.get("dimensions")) for text in texts]
    return document({"embeddings": vectors} if "input" in body else {"embedding": vectors[0]})
