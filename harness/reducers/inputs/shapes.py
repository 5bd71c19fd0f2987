"""Type hints, boiled down to the few shapes that inputs can have."""

import dataclasses
import inspect
import re
import sys
import types
import typing
from collections import Counter, abc, defaultdict, deque
from dataclasses import dataclass, replace
from enum import Enum
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args, get_origin

from pydantic import TypeAdapter

from ...annotations import signature_of
from ...usercode.hints import Unresolved, bare, class_hints, layers, resolved
from .expressions import Group
from .scalars import VALUES

_MAX_NESTING = 2
# The values that a field's name suggests. A mean over -1 samples breaks every law, and says
# nothing about the reducer.
_BY_NAME = {
    "count": ((int, float), r"(.*_)?(n|num|count|samples|size|length|weight)|(n|num)_.*"),
    "iso": ((str,), r"(.*_)?(at|ts|time|timestamp|date|expires|updated|created)"),
    "email": ((str,), ".*email"),
    "url": ((str,), ".*url"),
}
REMOVED_IDS = ("1", "2", "__remove_all__")
_MESSAGE_MODULES = ("langchain_core.messages", "stepstorm.engine.messages")
_USUAL_MESSAGES = ("HumanMessage", "AIMessage", "SystemMessage", "ToolMessage")


class Member(NamedTuple):
    name: str
    shape: "Shape"
    optional: bool = False


@dataclass(frozen=True)
class Shape:
    kind: Literal["any", "leaf", "union", "items", "tuple", "pairs", "record", "object", "other"]
    cls: Any = None
    parts: tuple["Shape", ...] = ()
    members: tuple[Member, ...] = ()
    scalar: Any = None
    """The `kind` of the `Leaf` that stands for it."""
    choices: tuple[Any, ...] = ()

    @property
    def options(self) -> tuple["Shape", ...]:
        return self.parts if self.kind == "union" else (self,)

    @property
    def is_open_dict(self) -> bool:
        return self.cls is dict and self.parts == (TEXT, ANY)


ANY = Shape("any", scalar="any")
NEVER = Shape("union")
NONE = Shape("leaf", type(None), choices=(None,))
TEXT = Shape("leaf", str, scalar=str)
COUNT = Shape("leaf", int, scalar="count")
_TEXTS = Shape("pairs", dict, (TEXT, TEXT))
_DETAILS = {"name": TEXT, "additional_kwargs": _TEXTS, "response_metadata": _TEXTS}


def union(*shapes: Shape) -> Shape:
    options = tuple(dict.fromkeys(option for shape in shapes for option in shape.options))
    return options[0] if len(options) == 1 else Shape("union", parts=options)


def list_of(item: Shape) -> Shape:
    return Shape("items", list, (item,))


def one_of(*values: Any) -> Shape:
    return Shape("leaf", type(values[0]), choices=values) if values else NEVER


def shape_of(hint: Any, within: tuple[Any, ...] = (), bound: dict[Any, Any] | None = None) -> Shape:
    """`within` lists the classes and aliases being read, and `bound` their type arguments."""
    hint, marks = bare(hint)
    cls, arguments = get_origin(hint) or hint, get_args(hint)

    def inner(part: Any) -> Shape:
        return shape_of(part, within, bound)

    if hint is None or hint is type(None):
        return NONE
    if hint in (Any, object, Unresolved) or isinstance(hint, str | typing.ForwardRef):
        return ANY
    if isinstance(hint, TypeVar):
        meant = hint.__constraints__[0] if hint.__constraints__ else hint.__bound__ or Any
        return (bound or {}).get(hint) or inner(meant)
    if hasattr(hint, "__supertype__"):
        return inner(hint.__supertype__)
    if cls is Literal:
        return union(*(one_of(*(v for v in arguments if type(v) is type(a))) for a in arguments))
    if cls in (typing.Union, types.UnionType):
        usual = [a for a in arguments if not _is_rare_message(a)] or arguments
        found = union(*map(inner, usual))
        return with_roles(found) if any(_is_message(it.cls) for it in found.options) else found
    if within.count(cls) >= _MAX_NESTING:
        return NEVER
    given = dict(zip(getattr(cls, "__parameters__", ()), map(inner, arguments), strict=False))
    if type(cls).__name__ == "TypeAliasType":
        return shape_of(cls.__value__, (*within, cls), given)
    if not isinstance(cls, type):
        return Shape("other", hint)
    if cls in VALUES:
        return _constrained(cls, marks) or Shape("leaf", cls, scalar=cls)
    if issubclass(cls, Enum):
        return one_of(*cls)
    if cls is tuple and arguments and arguments[-1] is not ...:
        return Shape("tuple", tuple, tuple(map(inner, arguments)))
    if cls.__module__ in ("builtins", "collections", "collections.abc"):
        parts = [inner(part) for part in arguments if part is not ... and type(part) is not list]
        return _container(cls, parts) or Shape("other", hint)
    return _class(cls, (*within, cls), given)


def _container(cls: type, parts: list[Shape]) -> Shape | None:
    first, second, *_ = (*parts, ANY, ANY)
    hashable = TEXT if first == ANY else first
    if issubclass(cls, abc.Mapping):
        maker = cls if issubclass(cls, dict) else dict
        return Shape("pairs", maker, (hashable, COUNT if cls is Counter else second))
    if issubclass(cls, abc.Set):
        return Shape("items", frozenset if cls is frozenset else set, (hashable,))
    if cls in (tuple, deque):
        return Shape("items", cls, (first,))
    return list_of(first) if issubclass(list, cls) and cls is not abc.Hashable else None


def _constrained(cls: type, marks: list[Any]) -> Shape | None:
    limits = [mark for mark in marks if type(mark).__module__.startswith(("annotated", "pydantic"))]
    if not limits or cls not in (str, int, float):
        return None
    hint: Any = Annotated[cls, *limits]
    adapter: TypeAdapter[Any] = TypeAdapter(hint)
    schema = adapter.json_schema()
    edges = [schema[key] for key in schema if key.lower().endswith(("minimum", "maximum"))]
    near = [cls(edge + step) for edge in edges for step in (0, 1, -1)]
    lengths = [letter * schema["minLength"] for letter in "ab" if "minLength" in schema]
    tried = dict.fromkeys((*VALUES[cls], *near, *lengths))
    valid = [value for value in tried if adapter.validator.isinstance_python(value)]
    if len(valid) == len(tried):
        return None
    if len(valid) < 2 and "pattern" in schema:
        return Shape("other", re.compile(schema["pattern"]))
    return one_of(*valid)


def _is_message(cls: Any) -> bool:
    return isinstance(cls, type) and cls.__module__.startswith(_MESSAGE_MODULES)


def _is_rare_message(hint: Any) -> bool:
    cls, _ = bare(hint)
    rare = ("Chunk", "ChatMessage", "FunctionMessage")
    return _is_message(cls) and cls.__name__.endswith(rare)


def any_message(module: types.ModuleType) -> Shape:
    return union(*(_message(getattr(module, name)) for name in _USUAL_MESSAGES))


def _message(cls: type) -> Shape:
    name = cls.__name__
    if name in ("BaseMessage", "Message"):
        return any_message(sys.modules[next(filter(cls.__module__.startswith, _MESSAGE_MODULES))])
    if name == "RemoveMessage":
        return Shape("object", cls, members=(Member("id", one_of(*REMOVED_IDS)),))
    members = [Member("content", TEXT), Member("id", replace(TEXT, scalar="id"))]
    for prefix, required in (("Tool", "tool_call_id"), ("Chat", "role"), ("Function", "name")):
        if name.startswith(prefix):
            members.append(Member(required, TEXT))
    if name == "AIMessage":
        call = (Member("name", TEXT), Member("args", _TEXTS), Member("id", TEXT))
        members.append(Member("tool_calls", list_of(Shape("record", members=call)), optional=True))
    return Shape("object", cls, members=tuple(members))


def with_roles(shape: Shape) -> Shape:
    """Among messages, a pair is a role and a text. So are the list and the dict beside it."""
    options = [
        list_of(with_roles(it.parts[0])) if (it.kind, it.cls) == ("items", list) else it
        for it in shape.options
    ]
    role = one_of("human", "ai")
    meant = dict.fromkeys(filter(_is_pair_of_texts, options), Shape("tuple", tuple, (role, TEXT)))
    if meant:
        fields = (Member("role", role), Member("content", TEXT))
        meant[list_of(TEXT)] = Shape("tuple", list, (role, TEXT))
        meant[shape_of(dict)] = Shape("record", members=fields)
    return union(*(meant.get(option, option) for option in options))


def _is_pair_of_texts(shape: Shape) -> bool:
    if shape.kind != "tuple":
        return shape == shape_of(tuple)
    return [TEXT in part.options for part in shape.parts] == [True, True]


def with_details(shape: Shape, named: set[str]) -> Shape:
    """Messages get those of their lesser fields that the reducer names."""
    members = [it._replace(shape=with_details(it.shape, named)) for it in shape.members]
    if shape.kind == "object" and _is_message(shape.cls) and len(members) > 1:
        wanted = named.intersection(getattr(shape.cls, "model_fields", ()))
        wanted -= {member.name for member in members}
        members += [Member(name, it, True) for name, it in _DETAILS.items() if name in wanted]
    parts = tuple(with_details(part, named) for part in shape.parts)
    return replace(shape, parts=parts, members=tuple(members))


def _class(cls: Any, within: tuple[Any, ...], bound: dict[Any, Any]) -> Shape:
    if _is_message(cls) and cls.__name__.endswith(("Message", "MessageChunk")):
        return _message(cls)
    if getattr(cls, "_is_protocol", False):
        return ANY
    if inspect.isabstract(cls):
        return union(*(shape_of(child, within) for child in cls.__subclasses__()))
    is_record = issubclass(cls, dict) and hasattr(cls, "__total__")
    if not is_record and issubclass(cls, list | dict | set):
        base = getattr(cls, "__orig_bases__", cls.__bases__)[0]
        return replace(shape_of(base, within, bound), cls=cls)
    try:
        found = _record_members(cls) if is_record else _constructor_members(cls)
    except (TypeError, ValueError, NameError, AttributeError):
        return Shape("other", cls)
    members = [Member(name, _named(name, shape_of(it, within, bound)), o) for name, it, o in found]
    if any(member.shape == NEVER and not member.optional for member in members):
        return NEVER
    possible = tuple(member for member in members if member.shape != NEVER)
    return Shape("record" if is_record else "object", cls, members=possible)


def _named(name: str, shape: Shape) -> Shape:
    for scalar, (classes, pattern) in _BY_NAME.items():
        if shape.scalar in classes and re.fullmatch(pattern, name):
            return Shape("leaf", classes[0], scalar=scalar)
    return shape


def _record_members(cls: Any) -> list[tuple[str, Any, bool]]:
    found = []
    for name, hint in class_hints(cls).items():
        # Under postponed annotations the class's own list of optional keys misses these marks.
        marks = {getattr(get_origin(layer), "_name", None) for layer in layers(hint)}
        optional = name in cls.__optional_keys__ and "Required" not in marks
        found.append((name, hint, optional or "NotRequired" in marks))
    return found


def _constructor_members(cls: Any) -> list[tuple[str, Any, bool]]:
    """A field with a default factory is always given: the factory may draw an id."""
    hints = class_hints(cls)
    if hasattr(cls, "model_fields"):
        return [
            (f.alias or name, hints[name], not f.is_required() and not f.default_factory)
            for name, f in cls.model_fields.items()
        ]
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    made = {f.name for f in fields if f.default_factory is not dataclasses.MISSING}
    namespace = vars(sys.modules.get(cls.__module__, types))
    found = []
    for name, parameter in signature_of(cls).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        hint = hints.get(name) or resolved(parameter.annotation, namespace)
        has_default = parameter.default is not parameter.empty
        if hint is parameter.empty:
            hint = Any if not has_default or parameter.default is None else type(parameter.default)
        elif isinstance(hint, dataclasses.InitVar):
            hint = hint.type
        found.append((name, hint, has_default and name not in made))
    return found


def empty_of(shape: Shape) -> Group:
    """A container or an object of this shape, as yet without its parts."""
    if shape.kind == "record":
        return Group(dict, "pairs", growable=False)
    if shape.kind in ("object", "tuple"):
        return Group(shape.cls, "fields" if shape.kind == "object" else "items", growable=False)
    values = shape.parts[-1].cls
    factory = values if values in (int, float, str, list, set, dict, Counter) else list
    style: Any = shape.kind
    return Group(shape.cls, style, factory=factory if shape.cls is defaultdict else None)


def fits(value: Any, shape: Shape) -> bool:
    """A rough check: enough to tell a list of items from a list of lists."""
    match shape.kind:
        case "union":
            return any(fits(value, part) for part in shape.parts)
        case "leaf":
            return isinstance(value, int | float if shape.cls in (int, float) else shape.cls)
        case "items" | "tuple":
            if not isinstance(value, list | tuple | set | frozenset | shape.cls):
                return False
            return all(fits(item, union(*shape.parts)) for item in value)
        case "pairs" | "record":
            return isinstance(value, dict)
        case "object":
            return isinstance(value, shape.cls)
    return True
