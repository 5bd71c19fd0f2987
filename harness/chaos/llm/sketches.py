"""The schema of JSON that a prompt merely asks for: by a schema, an example or its keys."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from .records import Json
from .wording import QUOTED, SENTENCE_END, SEPARATOR, list_in, listed_in, range_in

_ASKS_FOR_JSON = re.compile(
    r"(?i)\b(?<!not )(?<!n't )(?<!never )"
    r"(respond|response|reply|answer|output|return|format\w*|provide|give|produce|generate"
    r"|extract|emit|only)\b[^\n]{0,100}?\bjson\b|\bjson (format|object|schema|only)"
    r"""|\b(respond|reply|answer|output|return)\b[\w ]{0,30}:?\s*\{\s*["']\w+["']\s*:"""
)
_TOKEN = re.compile(
    r"""\s+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|<[^<>\n]*>|\([^()\n]*\)|//.*|[\w.+-]+|."""
)


@lru_cache(256)
def json_in(prompt: str) -> Json | None:
    """The schema of the JSON that it asks for. The caller must not change it."""
    if not (asks := _ASKS_FOR_JSON.search(prompt)):
        return None
    after = prompt[asks.start() :]
    # LangChain's parsers show a schema about "foo" before the real one.
    schemas = [it for it in _documents(after) if isinstance(it.get("properties"), dict)]
    if schemas := [it for it in schemas if [*it["properties"]] != ["foo"]]:
        return schemas[0]
    is_list = re.search(r"(?i)json (list|array)", after[:200]) or (
        re.search(r"(?i)\b(list|array) of", asks[0]) and not re.search(r"(?i)json object", after)
    )
    start = r"""(\[\s*)?\{\s*["']?[\w ]+["']?\s*:|\[\s*["']"""
    near = re.search(start, after[:600])
    if not near and (keys := _keys_in(after[:1200])):
        return {"type": "array", "items": keys} if is_list else keys
    if found := near or (not is_list and re.search(start, prompt)):
        text = found.string[found.start() :][:4000]
        return _sketched([it for it in _TOKEN.findall(text) if it.strip()][::-1])
    return {"type": "array" if is_list else "object"}


def _documents(text: str) -> Iterator[Json]:
    end = 0
    for found in re.finditer(r'\{\s*"', text):
        if found.start() >= end:
            try:
                document, end = json.JSONDecoder().raw_decode(text, found.start())
            except (ValueError, RecursionError):
                continue
            yield document


def _keys_in(text: str) -> Json | None:
    """As in `with a key "score"`, `with fields a, b and c`, or a list of them below."""
    if not (
        found := re.search(
            r"(?i)\b(?:keys?|fields?|properties|objects? with(?= ['\"`]))\b[:,]?", text
        )
    ):
        return None
    text = text[found.end() :]
    rows = re.findall(r"""(?m)^\s*(?:[-*•]|\d+\.)\s+[*'"`]*(\w+)[*'"`]*(.*)""", text)
    for phrase in [] if rows else re.split(r"(?i)\b(?:keys?|fields?)\b[:,]?", text):
        line = SENTENCE_END.split(phrase.strip())[0]
        head, *told = re.split(
            r",? (?:that|which|whose|set to|with|is)\b(?![^()]*\))", line, maxsplit=1
        )
        bare = re.sub(r" ?\([^()]*\)", "", head)
        names = QUOTED.findall(bare) or SEPARATOR.split(bare.rstrip(".").replace(" and ", ", "))
        for name in filter(str.isidentifier, names):
            aside = re.search(rf"""\b{name}['"`]? ?(\([^()]*\))""", head)
            rows.append((name, aside[1] if aside else "".join(told) * (name == names[-1])))
    properties = {name: _described(told.strip()) for name, told in rows}
    return {"type": "object", "properties": properties} if properties else None


def _sketched(tokens: list[str], depth: int = 0) -> Json:
    """Of an example, which is seldom valid JSON: `{"ok": true or false, "n": <int>, ...}`.

    The tokens are taken from the end of the list.
    """
    if depth > 8 or not tokens or tokens[-1] not in ("{", "["):
        words = []
        while tokens and tokens[-1] not in (",", "}", "]"):
            words.append(tokens.pop())
        remark = tokens.pop(-2) if tokens[-2:-1] and tokens[-2].startswith("//") else ""
        return _described(" ".join([*words, remark]).strip())
    is_object, parts = tokens.pop() == "{", dict[Any, Json]()
    while tokens and (token := tokens[-1]) not in ("}", "]"):
        if token in (",", "...") or token.startswith("//"):
            tokens.pop()
        elif not is_object:
            parts[len(parts)] = _sketched(tokens, depth + 1)
        elif tokens.pop() and tokens[-1:] == [":"]:
            tokens.pop()
            parts[token.strip("\"'")] = _sketched(tokens, depth + 1)
    del tokens[-1:]
    return (
        {"type": "object", "properties": parts}
        if is_object
        else {"type": "array", "items": parts.get(0, {})}
    )


def _described(text: str) -> Json:
    """Of a value that is shown, or is told of in words."""
    if len(words := listed_in(text)) < 2:
        words = list_in(text.strip("\"'<>"))
    is_quoted = text[:1] in ('"', "'")
    if re.search(r"(?i)\bbool|^<?(true|false)\b|true(/| or )false", text) and not is_quoted:
        return {"type": "boolean"}
    if re.search(r"(?i)\b(list|array)\b", text) and not is_quoted:
        return {"type": "array"}
    if len(words) > 1:
        return {"enum": words}
    if not is_quoted and (
        range_in(text) or re.search(r"(?i)^-?\d|\b(int|integer|float|number)\b", text)
    ):
        is_fraction = re.search(r"(?i)\d\.\d|float", text) or range_in(text) == (0, 1)
        return {"type": "number" if is_fraction else "integer", "description": text}
    return {"type": "string"}
