"""Values for `Any` and for bare dicts, where the hints leave the layout open."""

import re
from dataclasses import dataclass, replace
from datetime import datetime

from .alphabets import CLOSED, Alphabet
from .clues import Clues
from .recipes import Group, Leaf, Marker, Part, Recipe

KINDS = ("str", "int", "magic", "texts", "counts", "records", "record", "float", "bool", "tree")
KINDS_OF_MOMENT = ("iso", "datetime")
_LOOSE_KINDS = ("tree", "str", "int", "texts", "counts", "float", "pair")
MAX_KEYS = 10
_BY_NAME = (
    (r"op|action|type|kind|mode|cmd|command|status|role", "magic"),
    (r".*(count|score|priority|rank|version|total|time|stamp|_at|tokens|qty)|ts|n|seq", "int"),
    (r".*s", "texts"),
)


@dataclass(frozen=True)
class Layout:
    """One reading of what the hints leave open."""

    loose: str
    """The kind of an `Any`, and of the values of a dict that is no record."""
    fields: tuple[tuple[str, str], ...] = ()
    """The keys that the reducer names, each with the kind of its value."""
    records: bool = False
    """Whether a bare dict has those keys, and not keys from the alphabet."""
    markers: bool = False
    """Whether the reducer's sentinel objects occur. They do in updates only."""

    def with_field(self, key: str, kind: str) -> "Layout":
        return replace(self, fields=tuple({**dict(self.fields), key: kind}.items()))


def first_layouts(clues: Clues) -> list[Layout]:
    keys = clues.keys[:MAX_KEYS]
    named = tuple((key, _kind_by_name(key)) for key in keys)
    layouts = [Layout(kind, named) for kind in _LOOSE_KINDS]
    if keys:
        layouts += [Layout("record", named), Layout("records", named)]
        readings = (named, *(tuple((key, kind) for key in keys) for kind in ("int", "str")))
        layouts += [Layout("record", fields, records=True) for fields in readings]
    return list(dict.fromkeys(layouts))


def _kind_by_name(key: str) -> str:
    return next((kind for pattern, kind in _BY_NAME if re.fullmatch(pattern, key)), "str")


def guess(hole: Leaf, layout: Layout, alphabet: Alphabet) -> Recipe:
    if hole.kind == "any":
        return _value(layout.loose, layout, alphabet, 0)
    if layout.records:
        return _record(layout, alphabet, 0)
    return _dict(layout.loose, layout, alphabet, 0)


def _value(kind: str, layout: Layout, alphabet: Alphabet, depth: int) -> Recipe:
    chance, clues = alphabet.chance, alphabet.clues
    if clues.none_matters and depth < 3 and chance.random() < 0.06:
        return Leaf(None)
    if clues.sentinels and chance.random() < 0.15 and layout.markers:
        return Leaf(Marker(*chance.choice(clues.sentinels)))
    if kind == "tree":
        deeper = ("dict",) * (5, 3, 2, 0)[min(depth, 3)]
        kind = chance.choice(("int", "int", "str", "texts", "texts", "odd", *deeper))
    if depth > 1 and kind in ("record", "records"):
        kind = "str"
    match kind:
        case "dict":
            return _dict("tree", layout, alphabet, depth + 1)
        case "counts":
            return _dict("int", layout, alphabet, depth + 1)
        case "record":
            return _record(layout, alphabet, depth + 1)
        case "texts" | "records":
            item = "str" if kind == "texts" else "record"
            count = chance.choice((0, 1, 1, 2, 3))
            parts = [Part(_value(item, layout, alphabet, depth)) for _ in range(count)]
            return Group(list, "items", tuple(parts))
        case "magic":
            compared = [text for text in clues.texts if text not in clues.keys]
            words = compared if compared and chance.random() < 0.7 else clues.texts
            return Leaf(chance.choice(words or ["a"]), "", tuple(clues.texts))
        case "bool" | "odd":
            choices = (False, True) if kind == "bool" else (None, None, True)
            return Leaf(chance.choice(choices), "", choices)
        case "datetime":
            return alphabet.one_of(CLOSED[datetime])
        case "pair":
            return Group(list, "items", (Part(alphabet.key()), Part(alphabet.leaf("int"))), False)
    return alphabet.leaf(kind)


def _dict(kind: str, layout: Layout, alphabet: Alphabet, depth: int) -> Group:
    count = alphabet.chance.choice((0, 1, 1, 1, 2, 2, 3))
    keys = {key.value: key for key in (alphabet.key() for _ in range(count))}
    if kind == "tree" and depth < alphabet.trunk:
        keys = {"": Leaf(alphabet.keys[0], "str")}
    parts = [Part(_value(kind, layout, alphabet, depth), key) for key in keys.values()]
    return Group(dict, "pairs", tuple(parts))


def _record(layout: Layout, alphabet: Alphabet, depth: int) -> Group:
    """It also has a key that the reducer does not name, so that two with one id can differ."""
    presence = alphabet.chance.choice((1, 1, 0.8, 0.5))
    fields = {alphabet.chance.choice(("a", "a", "b")): "int", **dict(layout.fields)}
    parts = [
        Part(_value(kind, layout, alphabet, depth), Leaf(key))
        for key, kind in fields.items()
        if key == "id" or alphabet.chance.random() < presence
    ]
    return Group(dict, "pairs", tuple(parts), growable=False)
