"""What is made up for one graph. The first run settles it, and every trial is given the same."""

import copy
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

from ...redaction import SECRETS
from ...usercode.hints import UNKNOWN, with_defaults
from ...usercode.project import Project, project_of
from ...usercode.reads import source_of
from ...usercode.server import configurable_of, under
from ...usercode.structure import context_schema_of
from ..choices import Choose, Taken
from ..errors import BadSetting
from ..llm.records import Json
from ..llm.schemas import value_for
from ..log import Log
from ..settings import ABSENT, Settings
from ..values import plain
from .inputs import as_objects, input_hint, input_shapes
from .plausible import plausible
from .shapes import OPEN, Shapes, alias_in, fields_of, object_of, untyped

_MAX_REPAIRS = 24
_NEW_RUN = ("paused", "raised", "aborted")
"""After these, the caller starts another run. After a crash, the server retries the same."""
_ID = re.compile(r"(?!thread_|checkpoint_|task_)\w+_id")


class Repair(NamedTuple):
    place: Literal["input", "open", "context", "configurable", "objects", "empty context"]
    key: str = ""


class _EmptyContext(dict[str, Any]):
    """LangGraph gives nodes None in place of a context that is false."""

    def __bool__(self) -> bool:
        return True


@dataclass(slots=True)
class MadeUp:
    """Plain data, since `--process` sends it to another interpreter."""

    shapes: Shapes | None = None
    project: Project | None = None
    input: Json | None = None
    """Its schema, as are the keys that were `left_out`."""
    left_out: dict[str, Json] = field(default_factory=dict)
    context: dict[str, Any] | None = None
    """None if the graph takes none, or the user gave one."""
    configurable: dict[str, Any] = field(default_factory=dict)
    spare: dict[str, Any] = field(default_factory=dict)
    """A value for each other field of the context's schema."""
    repairs: dict[Taken, list[Repair]] = field(default_factory=dict)
    """By path. Those of the usual path hold for all."""
    tried: dict[tuple[Taken, str], list[Repair]] = field(default_factory=dict)
    """For each error."""

    def learn(self, graph: Any, settings: Settings) -> None:
        if self.shapes:
            return
        self.shapes = shapes = Shapes(source_of(graph), settings.seed)
        self.project = project_of(settings.graph)
        if settings.input is ABSENT:
            try:
                self.input, self.left_out = input_shapes(graph, shapes)
            except Exception as error:  # An annotation or a default is any expression.
                self.shapes = None
                why = SECRETS.error(error)
                raise BadSetting(f"no input could be made up ({why}). Give --input.") from None
        if settings.context is None:
            with suppress(Exception):  # Code that reads no context runs without one.
                given = settings.config.get("configurable", {})
                self._learn_context(context_schema_of(graph), given)
        if self.project or settings.input is ABSENT:
            served = configurable_of(self.project) if self.project else {}
            # Code that gets a user's id with no fallback goes on to fail, or to do nothing.
            for key in self._read("configurable", "gets"):
                if _ID.fullmatch(key) and key not in served:
                    self.configurable.setdefault(key, self._spare("configurable", key))

    def input_for(self, log: Log, given: Any = ABSENT) -> Any:
        """As JSON, unless it is the user's."""
        if self.input is None:
            return copy.deepcopy(given)
        schema = self.input
        for place, key in self._repairs_of(log):
            if place == "input":
                schema = schema | object_of(schema["properties"] | {key: self.left_out[key]})
            elif place == "open":
                schema = _with_key(schema, key)
        return copy.deepcopy(self._value(schema, "input", log.choices.choose))

    def in_own_classes(self, value: Any, log: Log, graph: Any) -> Any:
        if Repair("objects") not in self._repairs_of(log):
            return value
        log.notes.add("The input was turned into the classes that its schema names.")
        return as_objects(value, input_hint(graph))

    def context_for(self, log: Log, settings: Settings) -> Any:
        context = settings.context
        if context is None and (own := self._own("context", log)) is not None:
            given = settings.config.get("configurable", {})
            own = copy.deepcopy(own) | {k: given[k] for k in given.keys() & {*own, *self.spare}}
            return _EmptyContext(own) if Repair("empty context") in self._repairs_of(log) else own
        return copy.deepcopy(context) if isinstance(context, dict) else context

    def config_for(self, log: Log, settings: Settings) -> dict[str, Any]:
        runs = sum(call.how in _NEW_RUN for call in log.calls)
        run = f"{log.thread} {runs}" + f" {log.point.turn}" * bool(log.earlier)
        served = configurable_of(self.project, run) if self.project else {}
        config = under(settings.config, served | self.configurable_for(log))
        config["configurable"]["thread_id"] = log.thread
        return config

    def configurable_for(self, log: Log) -> dict[str, Any]:
        return self._own("configurable", log) or {}

    def notes(self, log: Log, settings: Settings) -> Iterator[str]:
        given = settings.config.get("configurable", {})
        context = {k: v for k, v in (self._own("context", log) or {}).items() if k not in given}
        others = {
            k: v for k, v in self.configurable_for(log).items() if k not in {*given, *context}
        }
        for flag, value in (("context", context), ("config", others and {"configurable": others})):
            if value:
                yield f"Made-up --{flag}: {json.dumps(plain(value), ensure_ascii=False)}"

    def repair(self, log: Log) -> bool:
        """Whether a fault-free run that failed is worth another try, with something more."""
        if log.calls[-1].how != "raised" or not self.shapes or len(self.tried) > _MAX_REPAIRS:
            return False
        error, path = log.calls[-1].detail, log.point.choices
        repairs, tried = self.repairs.setdefault(path, []), self.tried.setdefault((path, error), [])
        if repairs and repairs[-1] in tried:  # It did not help.
            repairs.pop()
        for repair in self._repairs_for(error):
            if repair not in (*tried, *self._repairs_of(log)):
                tried.append(repair)
                repairs.append(repair)
                return True
        return False

    def _repairs_for(self, error: str) -> Iterator[Repair]:
        assert self.shapes
        if missing := re.fullmatch(r"KeyError: '([^']+)'", error):
            if (key := missing[1]) in self.left_out:
                yield Repair("input", key)
            if key in self._read("configurable", "demands"):
                yield Repair("configurable", key)
            if self.context is not None and key in self._read("context", "demands"):
                yield Repair("context", key)
            if self.input and _with_key(self.input, key) != self.input:
                yield Repair("open", key)
        elif re.match(r"(Attribute|Type)Error: .*'(dict|str)'", error) and "NoneType" not in error:
            yield Repair("objects")
        elif "NoneType" in error:
            if self.context == {} and any(
                it.steps == ("context",) for it in self.shapes.source.reads
            ):
                yield Repair("empty context")
            read = {it.steps[-1] for it in self.shapes.source.reads} if self.left_out else ()
            yield from (Repair("input", key) for key in self.left_out if key in read)

    def _learn_context(self, schema: Any, given: Mapping[str, Any]) -> None:
        """The server also copies a context's values into the config, where older code looks."""
        if not isinstance(schema, type):
            return
        fields, defaults, context = fields_of(schema), with_defaults(schema), {}
        for name, it in fields.items():
            key = alias_in(schema, name)
            if name in defaults:
                self.spare[key] = plain(defaults[name])
                continue
            self.spare[key] = self._first(it.hint, ("context", name))
            # A TypedDict has no defaults, so its reader's own must not be displaced.
            roots = ("context", "configurable") if issubclass(schema, dict) else ()
            if it.is_required and not any(name in self._read(root, "defaults") for root in roots):
                context[key] = self.spare[key]
        schema(**context | {key: given[key] for key in given.keys() & self.spare.keys()})
        self.context, self.configurable = context, dict(context)

    def _own(self, place: str, log: Log) -> dict[str, Any] | None:
        own = self.context if place == "context" else self.configurable
        keys = (key for where, key in self._repairs_of(log) if where == place)
        return None if own is None else own | {key: self._spare(place, key) for key in keys}

    def _spare(self, place: str, key: str) -> Any:
        return self.spare[key] if key in self.spare else self._first(UNKNOWN, (place, key))

    def _repairs_of(self, log: Log) -> list[Repair]:
        paths = dict.fromkeys(((), log.point.choices))
        return [repair for path in paths for repair in self.repairs.get(path, ())]

    def _read(self, root: str, how: str) -> list[str]:
        assert self.shapes
        reads = (it for it in self.shapes.source.reads if it.how == how)
        return [it.steps[1] for it in reads if it.steps[:-1] == (root,)]

    def _first(self, hint: Any, steps: tuple[str, str]) -> Any:
        assert self.shapes
        schema = object_of({steps[1]: self.shapes.of(hint, steps)})
        return self._value(schema, "context", lambda name, options: 0)[steps[1]]

    def _value(self, schema: Json, name: str, choose: Choose) -> Any:
        assert self.shapes
        return value_for(schema, name, choose, partial(plausible, self.shapes.seed), is_whole=False)


def _with_key(schema: Json, key: str) -> Json:
    """In each object whose keys nobody has declared."""
    if "items" in schema:
        return schema | {"items": _with_key(schema["items"], key)}
    if "properties" not in schema:
        return schema
    properties = {name: _with_key(part, key) for name, part in schema["properties"].items()}
    if schema.get("$comment") == OPEN:
        properties.setdefault(key, untyped(key))
    return schema | {"properties": properties, "required": list(properties)}
