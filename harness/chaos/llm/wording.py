"""What a prompt or a description asks for in words: one of a few answers, or a number."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TypeVar

T = TypeVar("T")

_ASKS = re.compile(
    r"(?i)\b(respond|response|reply|answer|say|output|return|classify|categori[sz]e|label|choose"
    r"|select|pick|decide|determine|grade|score|route|rate|verdict|one of|one word|write only"
    r"|(options|categories|labels)(?=:)"
    r"|(end|start|begin|finish|conclude)\b.{0,30}\bwith)\b"
)
_FORBIDS = re.compile(r"(?i)\b(not|don't|never|avoid) (\w+ )?$")
_INSISTS = re.compile(
    r"(?i)\b(one of|(one|single) word|yes ?(or|/) ?no|classify|verdict|your (response|reply) with"
    r"|(respond|reply|answer|say|output|return):? (with|only|exactly|just|either"
    r"|['\"]|(?-i:[A-Z]{2})))"
)
SENTENCE_END = re.compile(r"(?<=[.?!])(?<!e\.g\.)(?<!i\.e\.)\s+|\n")
QUOTED = re.compile(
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
SEPARATOR = re.compile(r"(?i),? or |, and |, ?| ?[/|] ?")
_EITHER = re.compile(rf"\b((?:{_ITEM}, ){{0,9}}{_ITEM},? or {_ITEM})\?")
_YES_OR_NO = re.compile(r"(?i)\b(yes|true)(?: or | ?/ ?)(no|false)\b")
_OFFERS = re.compile(r"(?i)one of|classify|categor|choose|decide|options|route|available|intent")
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
    return _unique(QUOTED.findall(text) or _yes_or_no(text) or (list_in(text) if is_offer else []))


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


def bullets_in(text: str, ends: str = ":") -> list[str]:
    """The first list of names that is offered to choose from."""
    lines = text.splitlines()
    for place, line in enumerate(lines):
        if line.rstrip().endswith(tuple(ends)) and _OFFERS.search(line):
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
    title, words, listed = "", list[str](), list[str]()
    sentences = [it.strip() for it in SENTENCE_END.split(prompt) if it.strip()]
    for sentence, following in zip(sentences, [*sentences[1:], ""], strict=False):
        if len(sentence) > 400 or not (
            asks := _ASKS.search(sentence) or _YES_OR_NO.search(sentence)
        ):
            continue
        # A long prompt quotes and stresses many words, and each would cost a run.
        if _FORBIDS.search(sentence[: asks.start()]) or (
            len(prompt) > 1500 and not _INSISTS.search(sentence)
        ):
            continue
        rest = f"{sentence[asks.start() :]} {following[:400] * sentence.endswith(':')}".strip()
        capitals = [it for it in _CAPITALS.findall(rest) if not _EMPHASIS & {*it.split()}]
        words += QUOTED.findall(rest) or _yes_or_no(rest) or list_in(f"- {rest}") or capitals
        if re.search(r"(?i)\b(rate|score|rating|scale)\b", rest) and (scale := range_in(sentence)):
            words += map(str, scale[::-1])
        if re.search(r"(?i)\b(one|single) word|\bonly\b|\bname\b|one of|classify", sentence):
            listed = listed or bullets_in(prompt, ":.") or _named_list(sentences)
        if re.search(r"(?i)\b(one|single) word", sentence) and (asked := _EITHER.search(prompt)):
            listed = listed or SEPARATOR.split(asked[1])
        if not title and (words or listed):
            title = " ".join(re.findall(r"\b[A-Za-z]{1,12}\b", sentence)[:3]).lower()
    return title, tuple(_unique(words if len(words) > 1 else [*listed, *words])[:12])


def _named_list(sentences: Sequence[str]) -> list[str]:
    offers = (it for it in sentences if len(it) < 400 and _OFFERS.search(it))
    return next(filter(None, (QUOTED.findall(it) or list_in(it) for it in offers)), [])


def _yes_or_no(text: str) -> list[str]:
    return list(found.groups()) if (found := _YES_OR_NO.search(text)) else []


def list_in(text: str) -> list[str]:
    found = _LIST.search(text)
    return SEPARATOR.split(re.sub(r" \([^()]*\)", "", found[1])) if found else []


def _unique(words: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(word.strip() for word in words))
