"""A counterexample as Python that fails for as long as the law is broken."""

import builtins
import keyword
import os
import re
import sys
from collections.abc import Sequence
from datetime import date, time, timedelta
from enum import Enum
from pathlib import Path, PurePath
from typing import Any, get_type_hints

from ..isolation.guard import Guard
from ..redaction import SECRETS
from .clock import CLOCKS
from .clues import constant_holding, is_library
from .hints import class_hints, layers
from .laws import REPEATS, Breach
from .loading import is_script
from .recipes import Case, Group, Leaf, Marker, Recipe, recipe_of
from .subject import Serializer, Subject

_BRACKETS = {list: ("[", "]"), tuple: ("(", ")"), set: ("{", "}")}
_OWN_NAMES = ("state", "update", "saved", "serde", "first", "reduce", "random")
_MAX_NESTED_CALLS = 2
_PADDED = re.compile(r"(.{0,60}?)(x{12,}|(?:x ){6,})")


class Script:
    def __init__(self, subject: Subject) -> None:
        self.head: dict[str, None] = {}
        self.function = self._reducer(subject)

    def _need(self, *lines: str) -> None:
        self.head.update(dict.fromkeys(lines))

    def _reducer(self, subject: Subject) -> str:
        if subject.home:
            name = self._imported(*subject.home)
            if name not in _OWN_NAMES:
                return name
            self._need(f"reducer = {name}")
        elif subject.fields and isinstance((field := subject.fields[0]).schema, type):
            schema = self._named(field.schema)
            wrappers = list(layers(class_hints(field.schema)[field.key]))
            depth = next(i for i, it in enumerate(wrappers) if hasattr(it, "__metadata__"))
            marks = wrappers[depth].__metadata__
            index = _place_of(field.function, marks)
            inside = "" if callable(marks[index]) else ".reducer" if field.batched else ".operator"
            if isinstance(marks[index], type):
                inside = "(hint.__origin__)" + (".reducer" if field.batched else ".operator")
            if _has_plain_hints(field.schema):
                self._need("from typing import get_type_hints")
                hints = f"get_type_hints({schema}, include_extras=True)"
            else:
                self._need(f"from {__package__}.hints import class_hints")
                hints = f"class_hints({schema})"
            self._need(
                f"hint = {hints}[{field.key!r}]",
                f"reducer = hint{'.__args__[0]' * depth}.__metadata__[{index}]{inside}",
            )
        else:
            self._need(f"reducer = ...  # {subject.name!r}, which has no name to import it by")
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
                self._need(
                    f"from {__package__}.loading import load",
                    f"{top} = load({shortest(path)!r}).{top}",
                )
                return name
            if (root := file.parents[len(parts) - 1]) != Path.cwd():
                self._need(f"import sys; sys.path.insert(0, {shortest(str(root))!r})")
        self._need(f"from {module_name} import {top}")
        return name

    def _named(self, cls: Any) -> str:
        name: str = cls.__name__
        if getattr(builtins, name, None) is cls:
            return name
        return self._imported(cls.__module__, cls.__qualname__)

    def value(self, recipe: Recipe | None) -> str:
        if not isinstance(recipe, Group):
            assert recipe is not None
            return self._leaf(recipe.value)
        values = [self.value(part.value) for part in recipe.parts]
        if recipe.style == "items":
            if recipe.maker in _BRACKETS and (values or recipe.maker is not set):
                opening, closing = _BRACKETS[recipe.maker]
                comma = "," if recipe.maker is tuple and len(values) == 1 else ""
                return f"{opening}{', '.join(values)}{comma}{closing}"
            return f"{self._named(recipe.maker)}({'[' + ', '.join(values) + ']' if values else ''})"
        pairs = dict(zip((self.value(part.key) for part in recipe.parts), values, strict=True))
        text = "{" + ", ".join(f"{key}: {value}" for key, value in pairs.items()) + "}"
        if recipe.style == "fields":
            plain = all(k[1:-1].isidentifier() and not keyword.iskeyword(k[1:-1]) for k in pairs)
            text = ", ".join(f"{k[1:-1]}={v}" for k, v in pairs.items()) if plain else f"**{text}"
        elif recipe.extra is not None:
            text = f"{self._named(recipe.extra)}, {text}"
        return text if recipe.maker is dict else f"{self._named(recipe.maker)}({text})"

    def _leaf(self, value: Any) -> str:
        if type(value) is Marker:
            return self._imported(*value)
        if type(value) is str and (hidden := SECRETS.text(value, words_too=True)) != value:
            if constant := constant_holding(value):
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
        if isinstance(opened := recipe_of(value), Group):
            return self.value(opened)
        if value is not None:
            self._named(type(value))
        return repr(value)

    def fold(self, state: str, *updates: str) -> str:
        if len(updates) > _MAX_NESTED_CALLS:
            self._need("from functools import reduce")
            return f"reduce({self.function}, [{', '.join(updates)}], {state})"
        for update in updates:
            state = f"{self.function}({state}, {update})"
        return state

    def text(self, lines: Sequence[str]) -> str:
        return "\n".join((*self.head, *lines))


def _place_of(reducer: Any, marks: Sequence[Any]) -> int:
    """A channel hides its reducer, and a postponed annotation makes its lambda anew each time."""
    same = [index for index, mark in enumerate(marks) if mark is reducer]
    alike = [index for index, mark in enumerate(marks) if type(mark) is type(reducer)]
    return (same or alike or [-1])[-1]


def _has_plain_hints(schema: type) -> bool:
    """Not if they name what only a type checker imports."""
    try:
        get_type_hints(schema)
    except NameError:
        return False
    return True


def shortest(path: str) -> str:
    """Relative if it is inside the current folder."""
    return os.path.relpath(path) if Path(path).is_relative_to(Path.cwd()) else path


def script_of(subject: Subject, law: str, case: Case, breach: Breach, serde: Serializer) -> str:
    """Each input is written out anew wherever it is used, in case the reducer changes it."""
    script = Script(subject)
    count = 2 if law in ("associative", "order-independent", "round-trip") else 1
    updates = [script.value(update) for update in case.updates]
    fold, last = script.fold, updates[-count:]
    state, a, b = fold(script.value(case.start), *updates[:-count]), last[0], last[-1]
    match law:
        case "deterministic":
            return _deterministic(script, fold(state, a), breach)
        case "no-mutation":
            call = fold("state", "update")
            lines = [f"state, update = {state}, {a}", call]
            if breach.settings[0]:
                lines[1:] = ["from freezegun import freeze_time", _at(breach.settings[0], call)]
            lines.append(f"assert {breach.kind} == {state if breach.kind == 'state' else a}")
        case "round-trip":
            then = last[: breach.settings[0]] if breach.settings else []
            check = f"assert {fold(f'saved({state})', *then)} == {fold(state, *then)}"
            lines = [*serde.code, check if then else f"saved({state})"]
        case "associative":
            lines = [f"assert {fold(state, a, b)} == {fold(state, fold(a, b))}"]
        case "order-independent":
            lines = [f"assert {fold(state, a, b)} == {fold(state, b, a)}"]
        case "idempotent":
            lines = [f"assert {fold(state, a)} == {fold(state, a, a)}"]
        case _:
            lines = [fold(state, a)]
    return script.text(lines)


def call_script(subject: Subject, state: Any, update: Any, *, guarded: bool) -> str:
    script = Script(subject)
    call = script.fold(script.value(Leaf(state)), script.value(Leaf(update)))
    if not guarded:
        return script.text([call])
    lines = [f"from {Guard.__module__} import Allowed, Guard", "guard = Guard(Allowed())"]
    return script.text([*lines, "guard.activate_for_good()", call, "assert not guard.refusals"])


def _at(clock: int, statement: str) -> str:
    return f"with freeze_time({str(CLOCKS[clock])!r}):\n    {statement}"


def _deterministic(script: Script, call: str, breach: Breach) -> str:
    if breach.kind == "hash-seed":
        code = script.text([f"print({call})"])
        quoted = f'"""\n{code}\n"""' if "\\" not in code and '"""' not in code else repr(code)
        return (
            f"import os, subprocess, sys\ncode = {quoted}\n"
            'envs = [{**os.environ, "PYTHONHASHSEED": str(seed)} for seed in range(1, 9)]\n'
            'python = [sys.executable, "-c", code]\n'
            "assert len({subprocess.check_output(python, env=env) for env in envs}) == 1"
        )
    if breach.kind == "clock":
        first, second = breach.settings
        lines = [_at(first, f"first = {call}"), _at(second, f"assert {call} == first")]
        return script.text(["from freezegun import freeze_time", *lines])
    if breach.kind == "random":
        one, other = (f"random.seed({seed})" for seed in breach.settings)
        lines = ["import random", one, f"first = {call}", other, f"assert {call} == first"]
        return script.text(lines)
    if breach.kind == "pause":
        lines = ["import time", f"first = {call}", "time.sleep(1)", f"assert {call} == first"]
        return script.text(lines)
    lines = ["from copy import deepcopy", f"first = deepcopy({call})"]
    return script.text([*lines, f"for _ in range({REPEATS * 10}):\n    assert {call} == first"])
