"""A value that satisfies a JSON Schema.

A drawn value is valid, but an application does little with "" and []. So this walks the schema,
asks for a choice where a router may branch, and tries plausible values first. What they do not
satisfy, such as a pattern, is left to hypothesis-jsonschema.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from random import Random
from typing import Any, TypeVar
from urllib.parse import unquote

from ..choices import Choose
from .guesses import Field, alternatives, extremes, usual
from .records import Json
from .turns import snake
from .wording import ranked

T = TypeVar("T")
Guess = Callable[[Field], Iterable[Any]]
"""Gives candidates for a string or a number. The first that the schema allows is used."""

_DEEPEST_CHOICE = 3
_DEEPEST = 12
_KINDS = {
    "object": ("properties", "additionalProperties", "required"),
    "array": ("items", "prefixItems"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
}
# With these set, a run tends to stop early or to go round again.
_USUALLY_NOT = re.compile(
    r"(^|_)(needs?|requires?|errors?|spam|unsafe|harmful|toxic|flagged|blocked|escalate|cancel"
    r"|skip|dry|force|recursive|retry|hallucinat\w+|violat\w+|refus\w+|missing)(_|$)"
)


def value_for(
    schema: Json, name: str, choose: Choose, guess: Guess = lambda field: (), is_whole: bool = True
) -> Any:
    """`name` starts the name of each choice. Unless `is_whole`, optional values are left out."""
    value = _Walk(schema, choose, guess, is_whole).value(schema, Field(name))
    if not fits(value, schema):
        return next(_drawn(schema), value)
    return value


def fits(value: Any, schema: Json) -> bool:
    # They are slow to import, and most applications never need them.
    from jsonschema import Draft202012Validator
    from referencing import Registry

    try:  # With a registry of its own, it downloads nothing.
        return bool(Draft202012Validator(schema, registry=Registry()).is_valid(value))
    except Exception:  # Another dialect, or a pattern that Python cannot read.
        return True


def _drawn(schema: Json) -> Iterator[Any]:
    bare = {key: part for key, part in schema.items() if key not in ("description", "title")}
    yield from map(json.loads, _simplest(json.dumps(bare)))


@lru_cache(256)
def _simplest(schema: str) -> tuple[str, ...]:
    """Empty if there is none. No text is drawn that means something to a shell."""
    from hypothesis_jsonschema import from_schema

    from ...model.draw import draw_some

    with suppress(Exception):  # It cannot be satisfied, or it is recursive.
        strategy = from_schema(json.loads(schema), allow_x00=False, codec="ascii").map(json.dumps)
        harmless = strategy.filter(lambda text: not re.search(r"[;|&`<>*~']|\$\(|\.\.|\\", text))
        return tuple(draw_some(harmless, Random(0), 1)[:1])
    return ()


@dataclass(frozen=True, slots=True)
class _Walk:
    root: Json
    choose: Choose
    guess: Guess
    is_whole: bool
    within: tuple[str, ...] = ()
    """The references that led here."""

    def value(self, given: Any, field: Field) -> Any:
        schema = given if isinstance(given, dict) else {}
        if len(self.within) > _DEEPEST:
            return None
        if isinstance(reference := schema.get("$ref"), str):
            inner = replace(self, within=(*self.within, reference))
            return inner.value(self._resolved(schema), field)
        if "allOf" in schema:
            return self.value(self._merged(schema), field)
        if "const" in schema:
            return schema["const"]
        if schema.get("enum"):
            return self._member(schema["enum"], schema, field)
        if branches := _branches(schema):
            return self._either(branches, schema, field)
        inferred = (kind for kind, keys in _KINDS.items() if schema.keys() & keys)
        field = replace(field, schema=schema, kind=schema.get("type") or next(inferred, "string"))
        match field.kind:
            case "null":
                return None
            case "boolean":
                is_set = not _USUALLY_NOT.search(field.name)
                return self._member([is_set, not is_set], schema, field)
            case "object":
                return self._object(schema, field)
            case "array":
                return self._array(schema, field)
        return self._scalar(schema, field)

    def _pick(self, field: Field, options: Sequence[tuple[str, T]], suffix: str = "") -> T:
        names = [name[:40] for name, _ in options]
        is_open = len(options) > 1 and field.depth <= _DEEPEST_CHOICE and not self._is_recursing
        taken = self.choose(field.path + suffix, names) if is_open else 0
        return options[taken][1]

    def _member(self, members: Sequence[Any], schema: Json, field: Field) -> Any:
        ordered = ranked(members)
        if not self.is_whole and schema.get("default") in ordered:
            ordered.sort(key=lambda member: member != schema.get("default"))
        names = (it if isinstance(it, str) else json.dumps(it) for it in ordered)
        return self._pick(field, list(zip(names, ordered, strict=True)))

    def _either(self, branches: list[Json], schema: Json, field: Field) -> Any:
        rest = {key: it for key, it in schema.items() if key not in ("anyOf", "oneOf", "type")}
        nulls = [branch for branch in branches if branch.get("type") == "null"]
        others = [it for it in branches if it not in nulls and not self._recurs(it)]
        if all("const" in branch for branch in others) and others:
            others = [{"enum": [branch["const"] for branch in others]}]
        # A router tells objects apart. A number for a text makes no other path.
        objects = [it for it in others if "$ref" in it or "properties" in it]
        options = [(_name_of(it, place), it) for place, it in enumerate(objects or others[:1])]
        if nulls and (self.is_whole or not options):
            options.insert(
                0 if _USUALLY_NOT.search(field.name) else len(options), ("null", nulls[0])
            )
        branch = self._pick(field, options, "?") if options else branches[0]
        return self.value(rest | branch, field) if branch not in nulls else None

    def _object(self, schema: Json, field: Field) -> Json:
        properties, required = schema.get("properties") or {}, schema.get("required")
        required = required if isinstance(required, list) else []  # People also write `true`.
        extra = schema.get("additionalProperties")
        names = [
            name
            for name, part in properties.items()
            if name in required
            or (not self._is_recursing and not self._recurs(part) and self._is_wanted(name, part))
        ]
        names += [name for name in required if name not in properties]
        if not properties and extra is not False and (field.depth or self.is_whole):
            names = names or ["example"] * (not self._recurs(extra))
        made = {
            name: self.value(
                properties.get(name, extra),
                Field(f"{field.path}.{name}", snake(name), field.depth + 1, field.index),
            )
            for name in names
        }
        if not self.is_whole and "id" not in required and "create" in made.values():
            made.pop("id", None)  # What is yet to be made has none.
        return made

    def _is_wanted(self, name: str, schema: Any) -> bool:
        """A tool's optional argument is given if the tool may branch on it, or may need it."""
        if self.is_whole or not isinstance(schema, dict):
            return self.is_whole
        parts = [self._resolved(part) for part in (schema, *_branches(schema))]
        is_flag = any("enum" in part or part.get("type") == "boolean" for part in parts)
        return is_flag or (schema.get("default") is None and name in ("id", "query"))

    def _array(self, schema: Json, field: Field) -> list[Any]:
        items = schema.get("items")
        fixed = schema.get("prefixItems") or (items if isinstance(items, list) else [])
        least, most = schema.get("minItems", 0), schema.get("maxItems", 2)
        # Two make a fan-out parallel.
        usual_count = 2 if self.is_whole and field.depth <= 1 else 1
        count = max(least, len(fixed) or (0 if self._recurs(items) else min(most, usual_count)))
        if self.is_whole and field.depth == 1 and count and not least and not fixed:
            count = self._pick(field, [("some", count), ("empty", 0)], "[]")
        parts = [*fixed, *[items] * count][:count]
        item = replace(field, depth=field.depth + 1, about=field.description)
        values = [
            self.value(part, replace(item, index=field.index + place))
            for place, part in enumerate(parts)
        ]
        distinct = [it for place, it in enumerate(values) if it not in values[:place]]
        if len(distinct) < least and schema.get("uniqueItems"):
            return list(next(_drawn(schema), values))
        return values if fixed or len(distinct) < least else distinct

    def _scalar(self, schema: Json, field: Field) -> Any:
        if options := [(name, it) for name, it in alternatives(field) if fits(it, schema)]:
            return self._pick(field, options)
        allowed = (it for it in chain(self.guess(field), usual(field)) if fits(it, schema))
        value = next(chain(allowed, _drawn(schema), usual(field)))
        others = [(name, it) for name, it in extremes(field) if it != value and fits(it, schema)]
        return self._pick(field, [("usual", value), *others])

    def _resolved(self, schema: Json) -> Json:
        if not isinstance(reference := schema.get("$ref"), str):
            return schema
        target: Any = self.root
        for step in reference.partition("#")[2].split("/")[1:]:
            key = unquote(step).replace("~1", "/").replace("~0", "~")
            target = target.get(key) if isinstance(target, dict) else None
        is_found = reference.startswith("#") and isinstance(target, dict)
        return (target if is_found else {}) | {k: it for k, it in schema.items() if k != "$ref"}

    def _merged(self, schema: Json) -> Json:
        merged: Json = {}
        rest = {key: part for key, part in schema.items() if key != "allOf"}
        for part in map(self._resolved, [*filter(None, schema["allOf"]), rest]):
            properties = merged.get("properties", {}) | part.get("properties", {})
            required = [*merged.get("required", ()), *part.get("required", ())]
            merged |= part | (
                {"properties": properties, "required": required} if properties else {}
            )
        return merged

    @property
    def _is_recursing(self) -> bool:
        return len(set(self.within)) < len(self.within)

    def _recurs(self, schema: Any) -> bool:
        """One level of recursion is shown, and the next is left out where it may be."""
        return isinstance(schema, dict) and self._is_recursing and schema.get("$ref") in self.within


def _branches(schema: Json) -> list[Json]:
    if isinstance(kinds := schema.get("type"), list):
        return [{"type": kind} for kind in kinds]
    branches = schema.get("anyOf") or schema.get("oneOf") or ()
    return [branch if isinstance(branch, dict) else {} for branch in branches]


def _name_of(branch: Json, place: int) -> str:
    named = branch.get("title") or branch.get("$ref", "").rpartition("/")[2]
    return str(named or (f"option{place + 1}" if "properties" in branch else "set"))
