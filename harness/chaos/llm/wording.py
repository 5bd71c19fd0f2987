"""What a prompt or a description asks for in words: one of a few answers, or some JSON."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from .records import Json

T = TypeVar("T")

_ASKS = re.compile(
    r"(?i)\b(respond|response|reply|answer|say|output|return|classify|categori[sz]e|label|choose"
    r"|select|pick|decide|determine|grade|score|route|rate|verdict|one of|one word|write only"
    r"|(end|start|begin|finish|conclude)\b.{0,30}\bwith)\b"
)
_SENTENCE_END = re.compile(r"(?<=[.?!])(?<!e\.g\.)(?<!i\.e\.)\s+|\n")
_QUOTED = re.compile(
    r"""(?<!\w)(?:['"`“‘]|\*\*)([A-Za-z_][\w -]{0,28})[.:]?(?:['"`”’]|\*\*)(?!\w)"""
)
_CAPITALS = re.compile(r"\b[A-Z][A-Z_]+(?: [A-Z][A-Z_]+)?\b")
_EMPHASIS = {
    *("ONLY", "NOT", "DO", "MUST", "NEVER", "ALWAYS", "EXACTLY", "ONE", "WORD", "IMPORTANT", "ALL"),
    *("AND", "OR", "IF", "THE", "ANY", "AFTER", "BEFORE", "NOTE", "CRITICAL", "SAME", "BUT", "AI"),
    *("JSON", "XML", "HTML", "YAML", "CSV", "SQL", "API", "URL", "ID", "PDF", "USD", "LLM", "ISO"),
}
_ITEM = r"[A-Za-z_][\w-]{0,28}"
_ASIDE = r"(?: \([^()\n]{0,80}\))?"
_LIST = re.compile(
    r"(?i)(?:^|[:(\[<]|\b(?:of|either|as|into|with|only|just|exactly|be|answer|reply|return|output))"
    rf"\s*({_ITEM}{_ASIDE}(?:(?:,? or |, and |, ?| ?[/|] ?){_ITEM}{_ASIDE})+)"
    r"(?=\s*(?:[.)\]>:?;,]|$|only|and nothing|based|depending))"
)
_SEPARATOR = re.compile(r"(?i),? or |, and |, ?| ?[/|] ?")
_YES_OR_NO = re.compile(r"(?i)\b(yes|true)(?: or | ?/ ?)(no|false)\b")
_OFFERS = re.compile(r"(?i)one of|classify|categor|choose|options|route|available|intent")
_BULLET = re.compile(rf"""\s*(?:[-*•]|\d+[.)])\s+[*'"`]*({_ITEM})[*'"`]*\s*(?:[:(–—]|- |$)""")
_FOR_EXAMPLE = re.compile(
    r"(?i)(?:\be\.g\.?|\bfor example|\bsuch as|\bexample:|\blike(?= ['\"]))[,:]? *(.*)"
)
# A run that takes one of these tends to do less.
_IDLE = re.compile(
    r"(?i)_*(finish(ed)?|end|done|stop|exit|none|null|ignore|skip|other|unknown|spam|rejected|reject"
    r"|deny|cancel|general-purpose|final[_ ]answer|complete)_*"
)


def ranked(options: Sequence[T]) -> list[T]:
    return sorted(options, key=lambda option: bool(_IDLE.fullmatch(str(option))))


def listed_in(description: str) -> list[str]:
    """The values that a field's description names, other than as examples."""
    text = _FOR_EXAMPLE.sub("", description)
    is_offer = re.search(r"(?i)one of|either|options|must be|[:(]|^\w+( or |[/|])\w+\.?$", text)
    return _unique(_QUOTED.findall(text) or _yes_or_no(text) or (_list(text) if is_offer else []))


def examples_in(description: str) -> list[str]:
    found = _FOR_EXAMPLE.search(description)
    text = found[1] if found else ""
    quoted = re.findall(r"""['"`]([^'"`]+)['"`]""", text)
    return quoted or re.findall(r"^\w[\w@:.+-]*\w(?: [A-Z]\w+)*", text)


def range_in(text: str) -> tuple[int, int] | None:
    found = re.search(
        r"(?<![\w.-])([01])(?:\.0)? ?(?:-|–|to|and) ?(1|5|10|100)(?:\.0)?(?![\w-])", text
    )
    return (int(found[1]), int(found[2])) if found else None


def bullets_in(text: str) -> list[str]:
    """The first list of names that is offered to choose from."""
    lines = text.splitlines()
    for place, line in enumerate(lines):
        if line.rstrip().endswith(":") and _OFFERS.search(line):
            names = []
            for following in filter(str.strip, lines[place + 1 :]):
                if found := _BULLET.match(following):
                    names.append(found[1])
                elif not following[0].isspace():
                    break
            if names:
                return _unique(names)
    return []


@lru_cache(256)
def answers_in(prompt: str) -> tuple[str, tuple[str, ...]]:
    """The words that it asks for, after the start of the sentence that first does."""
    title, words, listed = "", [], list[str]()
    sentences = [it.strip() for it in _SENTENCE_END.split(prompt) if it.strip()]
    for sentence, following in zip(sentences, [*sentences[1:], ""], strict=False):
        if len(sentence) > 400 or not (
            asks := _ASKS.search(sentence) or _YES_OR_NO.search(sentence)
        ):
            continue
        rest = f"{sentence[asks.start() :]} {following[:400] * sentence.endswith(':')}".strip()
        capitals = [it for it in _CAPITALS.findall(rest) if not _EMPHASIS & {*it.split()}]
        words += _QUOTED.findall(rest) or _yes_or_no(rest) or _list(rest) or capitals
        if re.search(r"(?i)\b(rate|score|rating|scale)\b", rest) and (scale := range_in(sentence)):
            words += map(str, scale[::-1])
        if re.search(r"(?i)\b(one|single) word|\bonly\b|\bname\b|one of|classify", sentence):
            listed = listed or bullets_in(prompt) or _named_list(sentences)
        if not title and (words or listed):
            title = " ".join(re.findall(r"\b[A-Za-z]{1,12}\b", sentence)[:3]).lower()
    return title, tuple(_unique(words if len(words) > 1 else [*listed, *words])[:12])


def _named_list(sentences: Sequence[str]) -> list[str]:
    offers = (it for it in sentences if len(it) < 400 and _OFFERS.search(it))
    return next(filter(None, (_QUOTED.findall(it) or _list(it) for it in offers)), [])


def _yes_or_no(text: str) -> list[str]:
    return list(found.groups()) if (found := _YES_OR_NO.search(text)) else []


def _list(text: str) -> list[str]:
    found = _LIST.search(text)
    return _SEPARATOR.split(re.sub(r" \([^()]*\)", "", found[1])) if found else []


def _unique(words: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(word.strip() for word in words))


_ASKS_FOR_JSON = re.compile(
    r"(?i)\b(respond|response|reply|answer|output|return|format\w*|provide|give|produce|generate"
    r"|extract|emit|only)\b[^\n]{0,100}?\bjson\b|\bjson (format|object|schema|only)"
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
    paragraph = after.partition("\n\n")[0]
    is_list = re.search(r"(?i)json (list|array)|(list|array) of", paragraph.partition("\n")[0])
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
    if not (found := re.search(r"(?i)\b(?:keys?|fields?|properties)\b:?(.*)", text)):
        return None
    rows = re.findall(
        r"""(?m)^\s*(?:[-*•]|\d+\.)\s+[*'"`]*(\w+)[*'"`]*(.*)""", text[found.start() :]
    )
    line = _SENTENCE_END.split(found[1].strip())[0]
    parts = re.findall(r"""['"`]?(\w+)['"`]?( ?\([^()]*\))?""", line)
    bare = re.sub(r"\([^()]*\)", "", line)
    names = _QUOTED.findall(re.split(r",? (?:that|which|whose|set to|with)\b", bare)[0])
    names = names or _SEPARATOR.split(bare.rstrip(".").replace(" and ", ", "))
    rows = rows or [
        (name, aside or line * (len(names) == 1)) for name, aside in parts if name in names
    ]
    properties = {name: _described(re.sub(f"""['"`]{name}['"`]""", "", it)) for name, it in rows}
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
    if len(words := listed_in(text) or _list(text.strip("\"'<>"))) < 2:
        words = _list(text.strip("\"'<>"))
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
