"""The shape of each expression that owes something to an answer. That of any other is None."""

import ast
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, is_dataclass
from datetime import datetime
from types import FunctionType
from typing import Any

from ...usercode.places import is_library
from ..wire.messages import Site
from .shapes import Aim, Expected, Shape, of_kind
from .sites import UNKNOWN, Function, constant_in, functions_in, global_in, name_of

_DEEPEST_CALL = 3
_BODIES = ("json", "text", "content", "read", "aread", "body", "data")
_SAME_VALUE = re.compile(r"dict|iter|list|reversed|sorted|tuple|(.*\.)?loads?")
_SAME_OBJECT = {"auto_paging_iter", "copy", "decode", "raise_for_status", "result", *_BODIES}
_NUMERIC = {"abs", "Decimal", "float", "fromtimestamp", "int", "range", "round", "sleep"}
# The name that suggests a value which the function takes.
_TAKES = {"b64decode": "base64", "fromisoformat": "time", "urlopen": "url", "get": "url"}
_CLIENT = re.compile("client|http|requests|session", re.IGNORECASE)


@dataclass
class Expressions(ABC):
    expected: Expected
    site: Site
    given: dict[ast.AST | None, Shape] = field(default_factory=dict)
    state: dict[str, Shape] = field(default_factory=dict)
    variables: dict[str, Shape] = field(default_factory=dict)
    depth: int = 0
    returned: list[Shape] = field(default_factory=list)
    is_watched: bool = False
    _keys: dict[str, list[str]] = field(default_factory=dict)
    """The variables that run through a list of texts."""

    @abstractmethod
    def read(self, scope: Function | ast.Module | ast.Lambda) -> None: ...

    @abstractmethod
    def test(self, node: ast.expr, aim: Aim) -> None: ...

    def constant(self, node: ast.expr | None) -> Any:
        return constant_in(self.site.module, node)

    def _bind(self, target: ast.expr | None, shape: Shape | None) -> None:
        if shape and isinstance(target, ast.Name):
            self.variables[target.id] = shape
        elif shape and isinstance(target, ast.Tuple | ast.List):
            # A library's tuple holds the document, or the response, among other things.
            shape.length = len(target.elts)
            for part in target.elts:
                self._bind(part, shape.each() if self.site.is_users else Shape(is_derived=True))

    def _iterate(self, target: ast.expr, over: ast.expr) -> None:
        match over, target:
            case ast.Call(ast.Name("enumerate"), [inner, *_]), ast.Tuple([_, value]):
                self._iterate(value, inner)
            case ast.Call(ast.Attribute(owner, "items")), ast.Tuple([_, value]):
                self._bind(value, (shape := self.shape(owner)) and shape.any())
            case ast.Tuple() | ast.List(), ast.Name(name):
                self._keys[name] = [it for it in self.constant(over) if isinstance(it, str)]
            case _:
                self._bind(target, (shape := self.shape(over)) and shape.each())

    def shape(self, node: ast.expr | None) -> Shape | None:
        if node is None:
            return None
        if shape := self.given.get(node, self._evaluated(node)):
            self._note(node)
        return shape

    def _note(self, node: ast.expr | ast.stmt) -> None:
        lines = range(node.lineno, (node.end_lineno or 0) + 1) if self.is_watched else ()
        self.expected.lines.update((self.site.file, line) for line in lines)

    def _evaluated(self, node: ast.expr) -> Shape | None:
        match node:
            case ast.Name(name):
                return self.variables.get(name)
            case (
                ast.Subscript(ast.Name(name), ast.Constant(key))
                | ast.Attribute(ast.Name(name), key)
                | ast.Call(ast.Attribute(ast.Name(name), "get"), [ast.Constant(key), *_])
            ) if key in self.state and (name == "s" or "state" in name.lower()):
                return self.state[str(key)]
            case ast.Await(value) | ast.Starred(value):
                return self.shape(value)
            case ast.NamedExpr(target, value):
                self._bind(target, shape := self.shape(value))
                return shape
            case ast.Attribute(owner, name):
                return (shape := self.shape(owner)) and self._attribute(shape, name)
            case ast.Subscript(owner, key):
                self.shape(key)
                return (shape := self.shape(owner)) and self.subscript(shape, key)
            case ast.Call():
                return self._call(node)
            case ast.Compare() | ast.UnaryOp(ast.Not()):
                self.test(node, Aim())
                return None
            case ast.UnaryOp(_, operand):
                return of_kind(self.shape(operand), int)
            case ast.Slice(lower, upper):
                return _derived([of_kind(self.shape(it), int) for it in (lower, upper)])
            case ast.IfExp(test, body, orelse):
                self.test(test, Aim())
                return _first([self.shape(body), self.shape(orelse)])
            case ast.BoolOp(values=values):
                return _first([self.shape(value) for value in values])
            case ast.Dict(keys, values):
                rows = [
                    (self.constant(k), self.shape(v)) for k, v in zip(keys, values, strict=True)
                ]
                fields = {key: it for key, it in rows if it and isinstance(key, str)}
                return Shape(fields) if fields else _first(it for _, it in rows)
            case ast.List(items):
                return (item := _first([self.shape(it) for it in items])) and Shape(item=item)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                for each in node.generators:
                    self._iterate(each.target, each.iter)
                    for test in each.ifs:
                        self.test(test, Aim(True, "work"))
                if isinstance(node, ast.DictComp):
                    return _derived([self.shape(node.key), self.shape(node.value)])
                return (item := self.shape(node.elt)) and Shape(item=item)
            case ast.BinOp(left, op, right):
                known = (self.constant(side) for side in (left, right))
                kind = next((type(it) for it in known if it is not UNKNOWN), None)
                is_arithmetic = not isinstance(op, ast.Add | ast.BitOr | ast.Mod)
                kind = int if is_arithmetic else None if isinstance(op, ast.Mod) else kind
                return _derived([of_kind(self.shape(side), kind) for side in (left, right)])
            case ast.FormattedValue(value, _, ast.JoinedStr([ast.Constant(str(form))])):
                return of_kind(self.shape(value), int if form[-1:] in "dfge%," else None)
        parts = (it for it in ast.iter_child_nodes(node) if isinstance(it, ast.expr))
        return _derived([self.shape(part) for part in parts])

    def _attribute(self, shape: Shape, name: str) -> Shape:
        expected = self.expected
        is_response = shape is expected.response
        if is_response or shape is expected.document:
            if name == "status_code" or (is_response and name in ("status", "code")):
                return expected.status
            if name == "headers" or (name in _BODIES and (is_response or name != "data")):
                return expected.headers if name == "headers" else expected.document
        # An SDK gives its users the fields as attributes.
        return shape.at(name) if self.site.is_users and not is_response else Shape(is_derived=True)

    def subscript(self, shape: Shape, key: ast.expr) -> Shape:
        shape = self.expected.document if shape is self.expected.response else shape
        known = self.constant(key)
        if isinstance(key, ast.Slice):
            return shape
        if isinstance(known, int):
            shape.length = max(shape.length, min(known + 1, 10))
        if keys := [known] if isinstance(known, str) else self._keys.get(name_of(key)):
            first, *_ = map(shape.at, keys)
            return first
        if isinstance(known, int) or name_of(key) in ("i", "j", "n", "idx", "index"):
            return shape.each()
        shape.keys.add(ast.unparse(key))
        return shape.any()

    def _call(self, node: ast.Call) -> Shape | None:
        name, owner = name_of(node.func), self.shape(getattr(node.func, "value", None))
        given = [self.shape(it) for it in node.args]
        named = {it.arg: self.shape(it.value) for it in node.keywords}
        first = _first([*given, *named.values()])
        if owner:
            return self._method(owner, name, node.args)
        for keyword in node.keywords if first else ():
            if keyword.arg == "key" and isinstance(keyword.value, ast.Lambda) and first:
                self.variables |= {it.arg: first.each() for it in keyword.value.args.args}
                self.shape(keyword.value.body)
        if first is None or _SAME_VALUE.fullmatch(ast.unparse(node.func)) or named.get("update"):
            return self.expected.document if first is self.expected.response else first
        if name in ("next", "min", "max") and len(given) == 1:
            return first.each()
        if name in _NUMERIC:
            return of_kind(first, int)
        is_lookup = name == "get" and not _CLIENT.search(name_of(getattr(node.func, "value", None)))
        self._argument("" if is_lookup else name, node.args, given)
        is_parsing = name.startswith(("model_validate", "parse_obj", "parse_raw", "from_dict"))
        called = global_in(
            self.site.module, getattr(node.func, "value", None) if is_parsing else node.func
        )
        is_model = is_dataclass(called) or hasattr(called, "model_validate")
        if is_model and (whole := first if is_parsing else named.get(None)):
            whole.model = called
            return whole
        return self._inlined(node.func, given, named) or Shape(is_derived=True)

    def _argument(self, function: str, nodes: list[ast.expr], given: list[Shape | None]) -> None:
        """What a well-known function needs it to be."""
        for shape in filter(None, given if function == "zip" else given[:1]):
            if function in ("sum", "join", "zip") and shape is not self.expected.document:
                of_kind(shape.each(), str if function == "join" else int)
            elif function == "strptime" and isinstance(form := self.constant(nodes[-1]), str):
                shape.example = datetime(2099, 1, 1).strftime(form)
            elif function in _TAKES:
                shape.alias = _TAKES[function]

    def _method(self, owner: Shape, name: str, arguments: Sequence[ast.expr]) -> Shape:
        if name in ("get", "pop") and arguments:
            default = self.constant(arguments[-1]) if arguments[1:] else None
            kind = type(default) if isinstance(default, int | float | list | dict) else None
            return of_kind(self.subscript(owner, arguments[0]), kind)
        if name in _SAME_OBJECT:
            is_body = owner is self.expected.response and name in _BODIES
            return self.expected.document if is_body else owner
        if name.endswith("iter_lines"):
            return Shape(item=self.expected.document)
        if name in ("items", "keys", "values"):
            return (
                Shape(item=of_kind(owner, dict).any())
                if name == "values"
                else Shape(is_derived=True)
            )
        if hasattr(str, name) and not hasattr(list, name):
            of_kind(owner, str)
        return owner if name in ("casefold", "lower", "strip", "upper") else Shape(is_derived=True)

    def _inlined(
        self, function: ast.expr, given: list[Shape | None], named: dict[str | None, Shape | None]
    ) -> Shape | None:
        """A function or method of the user's, which is given the answer to take apart."""
        site, name, called = self.site, name_of(function), global_in(self.site.module, function)
        if isinstance(called, FunctionType) and not is_library(called.__code__.co_filename):
            site = site._replace(module=called.__module__, file=called.__code__.co_filename)
        reader = type(self)(self.expected, site, depth=self.depth + 1)
        for found in (
            functions_in(site.file) if site.is_users and self.depth < _DEEPEST_CALL else ()
        ):
            if found.name == name:
                own = (it.arg for it in found.args.args if it.arg not in ("self", "cls"))
                arguments = dict(zip(own, given, strict=False)) | named
                reader.variables = {str(key): it for key, it in arguments.items() if it}
                reader.read(found)
        return _first(reader.returned)


def _first(shapes: Iterable[Shape | None]) -> Shape | None:
    return next(filter(None, shapes), None)


def _derived(parts: Iterable[Shape | None]) -> Shape | None:
    return Shape(is_derived=True) if any(parts) else None
