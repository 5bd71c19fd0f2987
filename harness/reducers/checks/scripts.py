"""A counterexample as Python that fails for as long as the law is broken."""

import keyword
import re
import sys
from collections.abc import Sequence
from datetime import date, time, timedelta
from enum import Enum
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any, get_type_hints

from ...isolation.guard import Guard
from ...redaction import SECRETS, is_users
from ...usercode.hints import class_hints, layers
from ...usercode.places import is_library, shortest
from ...usercode.specs import is_script, load_module
from ..calls.clock import CLOCKS
from ..inputs.expressions import Expr, Group, Leaf, Sentinel, expr_of
from ..reducer import Reducer, Serializer
from ..report import BATCHING
from .laws import REPEATS, Violation

_BRACKETS = {list: ("[", "]"), tuple: ("(", ")"), set: ("{", "}")}
_OWN_NAMES = ("state", "update", "saved", "serde", "first", "reduce", "random")
_MAX_NESTED_CALLS = 2
_PADDED = re.compile(r"(.{0,60}?)(x{12,}|(?:x ){6,})")


class Script:
    def __init__(self, reducer: Reducer) -> None:
        self.head: dict[str, None] = {}
        self.function = self._reducer(reducer)

    def _need(self, *lines: str) -> None:
        self.head.update(dict.fromkeys(lines))

    def _reducer(self, reducer: Reducer) -> str:
        if reducer.home:
            name = self._imported(*reducer.home)
            if name not in _OWN_NAMES:
                return name
            self._need(f"reducer = {name}")
        elif reducer.fields and isinstance((field := reducer.fields[0]).schema, type):
            schema = self._named(field.schema)
            wrappers = list(layers(class_hints(field.schema)[field.key]))
            depth = next(i for i, it in enumerate(wrappers) if hasattr(it, "__metadata__"))
            marks = wrappers[depth].__metadata__
            index = _place_of(field.function, marks)
            inside = "(hint.__origin__)" if isinstance(marks[index], type) else ""
            if inside or not callable(marks[index]):
                inside += ".reducer" if field.batched else ".operator"
            try:
                get_type_hints(field.schema)
                hints = f"{self._named(get_type_hints)}({schema}, include_extras=True)"
            except NameError:  # They name what only a type checker imports.
                hints = f"{self._named(class_hints)}({schema})"
            self._need(
                f"hint = {hints}[{field.key!r}]",
                f"reducer = hint{'.__args__[0]' * depth}.__metadata__[{index}]{inside}",
            )
        else:
            self._need(f"reducer = ...  # {reducer.name!r}, which has no name to import it by")
        return "reducer"

    def _imported(self, module_name: str, name: str) -> str:
        top = name.partition(".")[0]
        if module_name == "builtins" or "<locals>" in name:
            return name.rpartition(".")[2]
        if module_name.startswith("langchain_core.messages"):
            module_name = "langchain_core.messages"
        module = sys.modules.get(module_name)
        path = getattr(module, "__file__", None)
        if module and path and not is_library(path) and not module_name.startswith("stepstorm."):
            parts = module_name.split(".")
            file = Path(path).parent if Path(path).stem == "__init__" else Path(path)
            named = all(part.isidentifier() and not keyword.iskeyword(part) for part in parts)
            if not named or file.stem != parts[-1] or is_script(module):
                self._need(f"{top} = {self._named(load_module)}({shortest(path)!r}).{top}")
                return name
            if (root := file.parents[len(parts) - 1]) != Path.cwd():
                self._need(f"import sys; sys.path.insert(0, {shortest(str(root))!r})")
        self._need(f"from {module_name} import {top}")
        return name

    def _named(self, cls: Any) -> str:
        return self._imported(cls.__module__, cls.__qualname__)

    def value(self, expr: Expr | None) -> str:
        if not isinstance(expr, Group):
            assert expr is not None
            return self._leaf(expr.value)
        values = [self.value(part.value) for part in expr.parts]
        if expr.style == "items":
            if expr.cls in _BRACKETS and (values or expr.cls is not set):
                opening, closing = _BRACKETS[expr.cls]
                comma = "," if expr.cls is tuple and len(values) == 1 else ""
                return f"{opening}{', '.join(values)}{comma}{closing}"
            return f"{self._named(expr.cls)}({'[' + ', '.join(values) + ']' if values else ''})"
        pairs = dict(zip((self.value(part.key) for part in expr.parts), values, strict=True))
        text = "{" + ", ".join(f"{key}: {value}" for key, value in pairs.items()) + "}"
        if expr.style == "fields":
            plain = all(k[1:-1].isidentifier() and not keyword.iskeyword(k[1:-1]) for k in pairs)
            text = ", ".join(f"{k[1:-1]}={v}" for k, v in pairs.items()) if plain else f"**{text}"
        elif expr.factory:
            text = f"{self._named(expr.factory)}, {text}"
        return text if expr.cls is dict else f"{self._named(expr.cls)}({text})"

    def _leaf(self, value: Any) -> str:
        if type(value) is Sentinel:
            return self._imported(*value)
        if type(value) is str and (hidden := SECRETS.text(value, words_too=True)) != value:
            if constant := _constant_holding(value):
                return self._imported(*constant)
            self._need("# Put the secret in place of ***, or this may not fail.")
            return repr(hidden)
        if type(value) is str and (padded := _PADDED.fullmatch(value)):
            head, padding = padded.groups()
            unit = "x " if " " in padding else "x"
            return f"{f'{head!r} + ' if head else ''}{unit!r} * {len(padding) // len(unit)}"
        if isinstance(value, Enum):
            return f"{self._named(type(value))}.{value.name}"
        if isinstance(value, float) and value - value != 0:
            return f"float('{value}')"
        if isinstance(value, date | time | timedelta):
            self._need("import datetime")
            return repr(value)
        if isinstance(value, PurePath):
            self._need("from pathlib import Path")
            return f"Path({str(value)!r})"
        if isinstance(opened := expr_of(value), Group):
            return self.value(opened)
        if value is not None:
            self._named(type(value))
        return repr(value)

    def apply(self, state: str, *updates: str) -> str:
        if len(updates) > _MAX_NESTED_CALLS:
            self._need("from functools import reduce")
            return f"reduce({self.function}, [{', '.join(updates)}], {state})"
        for update in updates:
            state = f"{self.function}({state}, {update})"
        return state

    def text(self, lines: Sequence[str]) -> str:
        return "\n".join((*self.head, *lines))


def _place_of(function: Any, marks: Sequence[Any]) -> int:
    """A channel hides its reducer, and a postponed annotation makes its lambda anew each time."""
    same = [index for index, mark in enumerate(marks) if mark is function]
    alike = [index for index, mark in enumerate(marks) if type(mark) is type(function)]
    return (same or alike or [-1])[-1]


def _constant_holding(secret: str) -> tuple[str, str] | None:
    """The module and name by which a script can use a secret without showing it."""
    for module_name, module in list(sys.modules.items()):
        if type(module) is ModuleType and is_users(vars(module)):
            for name, value in vars(module).items():
                if type(value) is str and value == secret:
                    return module_name, name
    return None


def script_of(reducer: Reducer, law: str, violation: Violation, serde: Serializer) -> str:
    """Each input is written out anew wherever it is used, in case the reducer changes it."""
    script, case = Script(reducer), violation.case
    count = 2 if law in ("associative", "order-independent", "round-trip", BATCHING) else 1
    updates = [script.value(update) for update in case.updates]
    apply, last = script.apply, updates[-count:]
    state, a, b = apply(script.value(case.start), *updates[:-count]), last[0], last[-1]
    match law:
        case "deterministic":
            return _deterministic(script, apply(state, a), violation)
        case "no-mutation":
            call = apply("state", "update")
            lines = [f"state, update = {state}, {a}", call]
            if violation.settings[0]:
                lines[1:] = ["from freezegun import freeze_time", _at(violation.settings[0], call)]
            lines.append(f"assert {violation.kind} == {state if violation.kind == 'state' else a}")
        case "round-trip":
            then = last[: violation.settings[0]] if violation.settings else []
            check = f"assert {apply(f'saved({state})', *then)} == {apply(state, *then)}"
            lines = [*serde.code, check if then else f"saved({state})"]
        case "associative":
            lines = [f"assert {apply(state, a, b)} == {apply(state, apply(a, b))}"]
        case "order-independent":
            lines = [f"assert {apply(state, a, b)} == {apply(state, b, a)}"]
        case "idempotent":
            lines = [f"assert {apply(state, a)} == {apply(state, a, a)}"]
        case "batching-invariant":
            lines = [f"assert {apply(state, a, b)} == {apply(state, f'{a} + {b}')}"]
        case _:
            lines = [apply(state, a)]
    return script.text(lines)


def call_script(reducer: Reducer, state: Any, update: Any, *, guarded: bool) -> str:
    script = Script(reducer)
    call = script.apply(script.value(Leaf(state)), script.value(Leaf(update)))
    if not guarded:
        return script.text([call])
    lines = [f"from {Guard.__module__} import Allowed, Guard", "guard = Guard(Allowed())"]
    return script.text([*lines, "guard.activate_for_good()", call, "assert not guard.refusals"])


def _at(clock: int, statement: str) -> str:
    return f"with freeze_time({str(CLOCKS[clock])!r}):\n    {statement}"


def _deterministic(script: Script, call: str, violation: Violation) -> str:
    if violation.kind == "hash-seed":
        code = script.text([f"print({call})"])
        quoted = f'"""\n{code}\n"""' if "\\" not in code and '"""' not in code else repr(code)
        return (
            f"import os, subprocess, sys\ncode = {quoted}\n"
            'envs = [{**os.environ, "PYTHONHASHSEED": str(seed)} for seed in range(1, 9)]\n'
            'python = [sys.executable, "-c", code]\n'
            "assert len({subprocess.check_output(python, env=env) for env in envs}) == 1"
        )
    first, again = f"first = {call}", f"assert {call} == first"
    match violation.kind, violation.settings:
        case "clock", (one, other):
            lines = ["from freezegun import freeze_time", _at(one, first), _at(other, again)]
        case "random", (one, other):
            lines = ["import random", f"random.seed({one})", first, f"random.seed({other})", again]
        case "pause", _:
            lines = ["import time", first, "time.sleep(1)", again]
        case _:
            loop = f"for _ in range({REPEATS * 10}):\n    {again}"
            lines = ["from copy import deepcopy", f"first = deepcopy({call})", loop]
    return script.text(lines)
