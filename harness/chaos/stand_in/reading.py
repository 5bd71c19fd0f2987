"""Follows an answer through the source of the code that asked for it. No code is run.

It only has to be right often: a run shows whether the application could use the answer.
"""

import ast
import inspect
import operator
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, is_dataclass
from enum import Enum
from functools import cache
from types import FunctionType
from typing import Any, TypeVar

from ...usercode.places import is_library
from ..wire.messages import Site
from .aims import Block, aim_of, name_of
from .shapes import Aim, Expected, Lacking, Shape, Test
from .sites import TOOL_METHODS, Function, functions_in, located, tree_of

S = TypeVar("S", bound=Shape | None)

_DEEPEST_CALL = 3
_UNKNOWN = object()
_BODIES = ("json", "text", "content", "read", "aread", "body", "data")
_SAME_VALUE = {"dict", "iter", "list", "load", "loads", "reversed", "sorted", "tuple", "cast"}
_SAME_OBJECT = {"copy", "decode", "raise_for_status", "result", *_BODIES}
_NUMERIC = {"abs", "Decimal", "float", "fromtimestamp", "int", "range", "round", "sleep"}
_COMPARISONS: dict[type, Callable[[Any, Any], object]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda a, b: a in b,
    ast.NotIn: lambda a, b: a not in b,
}
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
# In place of a number that is only known when the code runs: it, and one on each side of it.
_SOME, _FEW, _MANY = 1000, 1, 10**9


@cache
def expected_at(sites: tuple[Site, ...]) -> Expected:
    expected, returned = Expected(), []
    value = expected.response
    for site in sites:
        scope, awaited = located(site)
        reader = Reader(expected, site, {awaited: value})
        reader.read(scope)
        returned += reader.returned if site.is_users else []
        value = next((it for it in reader.returned if not it.is_derived), expected.document)
        if reader.is_watched:
            expected.lines.add((site.file, site.span[0]))
    # What a node returns, other nodes and routers read from the state.
    state = Shape({key: it for update in returned for key, it in update.fields.items()})
    state = next((it for it in returned if it is expected.document), state)
    for site in {it.file: it for it in sites if it.is_users and returned}.values():
        lambdas = (it for it in ast.walk(tree_of(site.file)) if isinstance(it, ast.Lambda))
        for function in (*functions_in(site.file), *lambdas):
            Reader(expected, site, state=dict(state.fields)).read(function)
    return expected


def forget_sources() -> None:
    expected_at.cache_clear()
    tree_of.cache_clear()


@dataclass(slots=True)
class Reader:
    """Of one function. An expression's shape is None if it owes nothing to the answer."""

    expected: Expected
    site: Site
    given: dict[ast.AST | None, Shape] = field(default_factory=dict)
    state: dict[str, Shape] = field(default_factory=dict)
    variables: dict[str, Shape] = field(default_factory=dict)
    depth: int = 0
    returned: list[Shape] = field(default_factory=list)
    is_watched: bool = False

    def read(self, scope: Function | ast.Module | ast.Lambda) -> None:
        self.is_watched = self.site.is_users or getattr(scope, "name", "") in TOOL_METHODS
        body = scope.body
        self._block(body if isinstance(body, list) else [ast.Return(body)])

    def _block(self, block: Block, is_in_loop: bool = False) -> None:
        for index, statement in enumerate(block):
            self._statement(statement, block[index + 1 :], is_in_loop)

    def _statement(self, node: ast.stmt, after: Block, is_in_loop: bool) -> None:
        match node:
            case ast.Assign(targets, value):
                self._assign(targets, value)
            case ast.AnnAssign(target, value=ast.expr() as value):
                self._assign([target], value)
            case ast.Return(value) | ast.Expr(ast.Yield(value)):
                self.returned += filter(None, [self._shape(value)])
            case ast.If(test, body, orelse):
                self._test(test, aim_of(body, orelse, after, is_in_loop))
                before = dict(self.variables)
                for branch in (body, orelse):
                    self._block(branch, is_in_loop)
                    self.variables = before = before | self.variables
            case ast.While(test, body):
                for _ in range(2):  # The second time, with what the first has left.
                    self._test(test, Aim(False, "loop"))
                    self._block(body, is_in_loop=True)
            case ast.For(target, over, body) | ast.AsyncFor(target, over, body):
                self._iterate(target, over)
                self._block(body, isinstance(over, ast.Call) and name_of(over.func) == "range")
            case ast.With(items, body) | ast.AsyncWith(items, body):
                for item in items:
                    self._bind(item.optional_vars, self._shape(item.context_expr))
                self._block(body, is_in_loop)
            case ast.Try(body, _, orelse, finalbody):
                self._block([*body, *orelse, *finalbody], is_in_loop)
            case ast.Assert(test):
                self._test(test, Aim(True, "error"))
            case ast.Match(subject, cases):
                for case in cases:
                    values = (it for it in ast.walk(case.pattern) if isinstance(it, ast.MatchValue))
                    for each in values:
                        test = ast.Compare(subject, [ast.Eq()], [each.value])
                        self._test(test, aim_of(case.body, [], [], is_in_loop))
                    self._block(case.body, is_in_loop)
            case ast.Raise() if self.variables:
                self._note(node)
            case ast.AugAssign(target, _, value) | ast.Expr(
                ast.Call(ast.Attribute(target, "extend" | "update"), [value])
            ):
                self._bind(target, self._shape(value) or self._shape(target))
            case ast.Expr(ast.Call(ast.Attribute(target, "append"), [value])):
                self._bind(target, self._shape(ast.copy_location(ast.List([value]), value)))
            case ast.Expr(value):
                self._shape(value)

    def _assign(self, targets: Iterable[ast.expr], value: ast.expr) -> None:
        shape = self._shape(value)
        for target in targets:
            if shape is None and any(isinstance(it, ast.Call) for it in ast.walk(value)):
                self.variables.pop(name_of(target), None)  # As by another request.
            self._bind(target, shape)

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
                self._bind(value, (shape := self._shape(owner)) and shape.any())
            case _:
                self._bind(target, (shape := self._shape(over)) and shape.each())

    def _shape(self, node: ast.expr | None) -> Shape | None:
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
                is_state = self.state and (name == "s" or "state" in name.lower())
                return self.variables.get(name) or (Shape(dict(self.state)) if is_state else None)
            case ast.Await(value) | ast.Starred(value):
                return self._shape(value)
            case ast.NamedExpr(target, value):
                self._bind(target, shape := self._shape(value))
                return shape
            case ast.Attribute(owner, name):
                return (shape := self._shape(owner)) and self._attribute(shape, name)
            case ast.Subscript(owner, key):
                self._shape(key)
                return (shape := self._shape(owner)) and self._subscript(shape, key)
            case ast.Call():
                return self._call(node)
            case ast.Compare() | ast.UnaryOp(ast.Not()):
                self._test(node, Aim())
                return None
            case ast.IfExp(test, body, orelse):
                self._test(test, Aim())
                return _first([self._shape(body), self._shape(orelse)])
            case ast.BoolOp(values=values):
                return _first([self._shape(value) for value in values])
            case ast.Dict(keys, values):
                rows = [
                    (self._constant(k), self._shape(v)) for k, v in zip(keys, values, strict=True)
                ]
                fields = {key: it for key, it in rows if it and isinstance(key, str)}
                return Shape(fields) if fields else _first(it for _, it in rows)
            case ast.List(items):
                return (item := _first([self._shape(it) for it in items])) and Shape(item=item)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                for each in node.generators:
                    self._iterate(each.target, each.iter)
                    for test in each.ifs:
                        self._test(test, Aim(True, "work"))
                if isinstance(node, ast.DictComp):
                    return _derived([self._shape(node.key), self._shape(node.value)])
                return (item := self._shape(node.elt)) and Shape(item=item)
            case ast.BinOp(left, op, right):
                known = (self._constant(side) for side in (left, right))
                kind = next((type(it) for it in known if it is not _UNKNOWN), None)
                is_arithmetic = not isinstance(op, ast.Add | ast.BitOr | ast.Mod)
                kind = int if is_arithmetic else None if isinstance(op, ast.Mod) else kind
                return _derived([_of_kind(self._shape(side), kind) for side in (left, right)])
            case ast.FormattedValue(value, _, ast.JoinedStr([ast.Constant(str(form))])):
                return _of_kind(self._shape(value), int if form[-1] in "dfge%," else None)
        parts = (it for it in ast.iter_child_nodes(node) if isinstance(it, ast.expr))
        return _derived([self._shape(part) for part in parts])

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

    def _subscript(self, shape: Shape, key: ast.expr) -> Shape:
        shape = self.expected.document if shape is self.expected.response else shape
        known = self._constant(key)
        if isinstance(key, ast.Slice):
            return shape
        if isinstance(known, int):
            shape.length = max(shape.length, min(known + 1, 10))
        is_index = isinstance(known, int) or name_of(key) in ("i", "j", "n", "idx", "index")
        return (
            shape.at(known) if isinstance(known, str) else shape.each() if is_index else shape.any()
        )

    def _call(self, node: ast.Call) -> Shape | None:
        name, owner = name_of(node.func), self._shape(getattr(node.func, "value", None))
        given = [self._shape(it) for it in node.args]
        named = {it.arg: self._shape(it.value) for it in node.keywords}
        first = _first([*given, *named.values()])
        if owner:
            return self._method(owner, name, node.args)
        if first is None or name in _SAME_VALUE or named.get("update"):
            return self.expected.document if first is self.expected.response else first
        if name in ("sum", "join") and first is not self.expected.document:
            _of_kind(first.each(), int if name == "sum" else str)
        elif name in ("next", "min", "max") and len(given) == 1:
            return first.each()
        elif name in _NUMERIC:
            return _of_kind(first, int)
        is_parsing = name.startswith(("model_validate", "parse_obj", "parse_raw", "from_dict"))
        called = self._named(getattr(node.func, "value", None) if is_parsing else node.func)
        is_model = is_dataclass(called) or hasattr(called, "model_validate")
        if is_model and (whole := first if is_parsing else named.get(None)):
            whole.model = called
            return whole
        return self._inlined(called, given, named) or Shape(is_derived=True)

    def _method(self, owner: Shape, name: str, arguments: Sequence[ast.expr]) -> Shape:
        if name in ("get", "pop") and arguments:
            default = self._constant(arguments[-1]) if arguments[1:] else None
            kind = type(default) if isinstance(default, int | float | list | dict) else None
            return _of_kind(self._subscript(owner, arguments[0]), kind)
        if name in _SAME_OBJECT:
            is_body = owner is self.expected.response and name in _BODIES
            return self.expected.document if is_body else owner
        if name in ("items", "keys", "values"):
            return (
                Shape(item=_of_kind(owner, dict).any())
                if name == "values"
                else Shape(is_derived=True)
            )
        if hasattr(str, name) and not hasattr(list, name):
            _of_kind(owner, str)
        return owner if name in ("casefold", "lower", "strip", "upper") else Shape(is_derived=True)

    def _inlined(
        self, called: Any, given: list[Shape | None], named: dict[str | None, Shape | None]
    ) -> Shape | None:
        """A function of the user's, which is given the answer to take apart."""
        if not isinstance(called, FunctionType) or self.depth == _DEEPEST_CALL:
            return None
        code = called.__code__
        if not self.site.is_users or is_library(code.co_filename):
            return None
        site = self.site._replace(module=called.__module__, file=code.co_filename)
        arguments = dict(zip(code.co_varnames[: code.co_argcount], given, strict=False)) | named
        variables = {str(name): shape for name, shape in arguments.items() if shape}
        reader = Reader(self.expected, site, variables=variables, depth=self.depth + 1)
        for function in functions_in(site.file):
            if function.name == code.co_name:
                reader.read(function)
        return _first(reader.returned)

    def _test(self, node: ast.expr, aim: Aim) -> None:
        def add(shape: Shape | None, holds: Callable[[Any], object], *values: Any) -> None:
            if shape:
                shape.tests.append(Test(holds, values, aim, self.site.is_users))

        match node:
            case ast.UnaryOp(ast.Not(), operand):
                self._test(operand, aim.opposite())
            case ast.BoolOp(values=values):
                for value in values:
                    self._test(value, aim)
            case ast.Compare(ast.Constant(str()), [ast.In() | ast.NotIn() as op], [owner]):
                is_in, shape = isinstance(op, ast.In), self._shape(owner)
                if shape and shape.kind is not str:
                    shape = self._subscript(shape, node.left)
                    add(shape, lambda it: (it is not Lacking.ABSENT) == is_in, Lacking.ABSENT)
            case ast.Compare(ast.Call(ast.Name("len"), [sized]), [op], [ast.Constant(0 | 1 as n)]):
                compare = _COMPARISONS[type(op)]
                add(self._shape(sized), lambda it: compare(len(it), n), Lacking.EMPTY)
            case ast.Compare(left, [op], [right]):
                compare, mine, theirs = (
                    _COMPARISONS[type(op)],
                    self._shape(left),
                    self._shape(right),
                )
                other = self._constant(right if mine else left)
                apart = _telling_apart(other, isinstance(op, _ORDERINGS))
                if apart and (mine or not isinstance(op, ast.In | ast.NotIn)):
                    other = _SOME if other is _UNKNOWN else other
                    _of_kind(mine or theirs, int if isinstance(op, _ORDERINGS) else None)
                    add(mine, lambda it: compare(it, other), *apart)
                    add(theirs, lambda it: compare(other, it), *apart)
            case ast.Compare(left, _, others):
                _ = [self._shape(it) for it in (left, *others)]
            case _:
                add(self._shape(node), lambda it: it and it is not Lacking.ABSENT, Lacking.EMPTY)

    def _constant(self, node: ast.expr | None) -> Any:
        """Of a literal, or of a name that is written as those of constants are."""
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            return [self._constant(it) for it in node.elts]
        if name_of(node).isupper() and (found := self._named(node)) is not None:
            found = found.value if isinstance(found, Enum) else found
            return sorted(found, key=str) if isinstance(found, set | frozenset) else found
        with suppress(ValueError, TypeError):
            return ast.literal_eval(node or ast.Name(""))
        return _UNKNOWN

    def _named(self, node: ast.expr | None) -> Any:
        if isinstance(node, ast.Attribute):
            owner = self._named(node.value)
            is_enum = isinstance(owner, type) and issubclass(owner, Enum)
            return (
                getattr(owner, node.attr, None)
                if is_enum
                else inspect.getattr_static(owner, node.attr, None)
            )
        return getattr(sys.modules.get(self.site.module), "__dict__", {}).get(name_of(node))


def _telling_apart(other: Any, is_ordering: bool) -> tuple[Any, ...]:
    if is_ordering:
        if other is _UNKNOWN:
            return _FEW, _MANY
        return (other + 1, other - 1, other) if isinstance(other, int | float) else ()
    values = other if isinstance(other, list | tuple) else [other]
    return tuple(it for it in values if it is None or isinstance(it, str | int | float))


def _of_kind(shape: S, kind: type | None) -> S:
    if shape and kind:
        shape.kind = shape.kind or kind
    return shape


def _first(shapes: Iterable[Shape | None]) -> Shape | None:
    return next(filter(None, shapes), None)


def _derived(parts: Iterable[Shape | None]) -> Shape | None:
    return Shape(is_derived=True) if any(parts) else None
