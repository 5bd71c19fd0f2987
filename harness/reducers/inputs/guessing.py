"""Values for `Any` and for bare dicts, where the hints leave the layout open."""

import re
from datetime import datetime
from typing import Any, NamedTuple

from .code_facts import CodeFacts
from .expressions import Expr, Group, Leaf, Part, Sentinel
from .scalars import Scalars

# A kind is a scalar's, a container with the kind of its values, or a word that `guess` knows.
_TEXTS, _COUNTS, _RECORDS = (list, str), (dict, int), (list, "record")
_SCALARS = (str, int, "constant", float, bool, "iso", datetime)
KINDS = (*_SCALARS, _TEXTS, _COUNTS, _RECORDS, "record", "tree")
_BY_NAME = (
    (r"op|action|type|kind|mode|cmd|command|status|role", "constant"),
    (r".*(count|score|priority|rank|version|total|time|stamp|_at|tokens|qty)|ts|n|seq", int),
    (r"meta|metadata", _COUNTS),
    (r".*s", _TEXTS),
)


class Layout(NamedTuple):
    """One guess at what the hints leave open."""

    value: Any = str
    """The kind of an `Any`, and of the values of a dict that is no record."""
    fields: tuple[tuple[str, Any], ...] = ()
    """The keys that the reducer names, each with the kind of its value."""
    dicts_are_records: bool = False

    @property
    def has_records(self) -> bool:
        return self.value in ("record", _RECORDS)

    def with_field(self, key: str, kind: Any) -> "Layout":
        return self._replace(fields=tuple({**dict(self.fields), key: kind}.items()))


def first_layouts(facts: CodeFacts) -> list[Layout]:
    layouts = [Layout(kind) for kind in ("tree", str, int, _TEXTS, _COUNTS, float, "pair")]
    if not (named := tuple((key, _kind_by_name(key)) for key in facts.likely_keys)):
        return layouts
    alike = [tuple((key, kind) for key, _ in named) for kind in (int, str)]
    records = [Layout("record", fields, True) for fields in dict.fromkeys((named, *alike))]
    return [*layouts, Layout("record", named), Layout(_RECORDS, named), *records]


def _kind_by_name(key: str) -> Any:
    return next((kind for pattern, kind in _BY_NAME if re.fullmatch(pattern, key)), str)


def guess(placeholder: Leaf, layout: Layout, scalars: Scalars, *, is_update: bool) -> Expr:
    rng, facts = scalars.rng, scalars.facts

    def inner(kind: Any, depth: int) -> Expr:
        if facts.sentinels and is_update and rng.random() < 0.15:
            return Leaf(Sentinel(*rng.choice(facts.sentinels)))
        return Leaf(None) if facts.tests_none and rng.random() < 0.06 else value(kind, depth)

    def value(kind: Any, depth: int) -> Expr:
        """`depth` counts the dicts around it."""
        match kind:
            case "tree":
                deeper = [(dict, "tree")] * (5, 5, 3, 2, 0)[min(depth, 4)]
                return value(rng.choice((int, int, str, _TEXTS, _TEXTS, None, *deeper)), depth)
            case None:
                return Leaf(rng.choice((None, None, True)), choices=(None, True))
            case "constant":
                compared = [text for text in facts.texts if text not in facts.keys]
                words = compared if compared and rng.random() < 0.7 else facts.texts
                return Leaf(rng.choice(words), choices=tuple(facts.texts))
            case "pair":
                return Group(list, "items", (Part(scalars.key()), Part(scalars.leaf(int))), False)
            case "record" if depth > 2:
                return scalars.leaf(str)
            case "record":
                # With a key that the reducer does not name, two records with one id can differ.
                fields = {rng.choice("aab"): int, **dict(layout.fields)}
                presence = rng.choice((1, 1, 0.8, 0.5))
                kept = [key for key in fields if key == "id" or rng.random() < presence]
                parts = [Part(inner(fields[key], depth + 1), Leaf(key)) for key in kept]
                return Group(dict, "pairs", tuple(parts), growable=False)
            case (_, "tree") if depth < scalars.shared_depth:
                only = Part(inner("tree", depth + 1), Leaf(scalars.keys[0], str))
                return Group(dict, "pairs", (only,))
            case (cls, item):
                keys = [scalars.key() for _ in range(rng.choice((0, 1, 1, 1, 2, 2, 3)))]
                if cls is list:
                    return Group(list, "items", tuple(Part(inner(item, depth)) for _ in keys))
                entries = {key.value: Part(inner(item, depth + 1), key) for key in keys}
                return Group(dict, "pairs", tuple(entries.values()))
        return scalars.leaf(kind)

    if placeholder.kind == "any":
        return inner(layout.value, 0)
    return value("record" if layout.dicts_are_records else (dict, layout.value), 0)
