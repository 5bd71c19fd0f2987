"""Follows an answer through the source of the code that asked for it. No code is run.

It only has to be right often: a run shows whether the application could use the answer.
"""

import ast
from collections.abc import Iterable
from functools import cache

from ..wire.messages import Site
from .aims import Block, aim_of
from .conditions import note_test
from .expressions import Expressions
from .shapes import Aim, Expected, Shape, of_kind
from .sites import TOOL_METHODS, Function, functions_in, located, name_of, tree_of

_KINDS = {kind.__name__: kind for kind in (bool, dict, float, int, list, str)}


@cache
def expected_at(sites: tuple[Site, ...]) -> Expected:
    expected, returned = Expected(), []
    value = expected.response
    for site in sites:
        scope, awaited = located(site)
        is_gathered = isinstance(awaited, ast.Call) and name_of(awaited.func) == "gather"
        reader = Reader(expected, site, {awaited: Shape(item=value) if is_gathered else value})
        reader.read(scope)
        returned += reader.returned if site.is_users else []
        value = next((it for it in reader.returned if not it.is_derived), expected.document)
        if reader.is_watched:
            expected.lines.add((site.file, site.span[0]))
    # What a node returns, other nodes and routers read from the state.
    state = Shape({key: it for update in returned for key, it in update.fields.items()})
    state = next((it for it in returned if it is expected.document), state)
    for site in {it.file: it for it in sites if it.is_users and state.fields}.values():
        for node in ast.walk(tree_of(site.file)):
            if isinstance(node, ast.AnnAssign) and name_of(node.target) in state.fields:
                _declare(state.fields[name_of(node.target)], node.annotation)
        lambdas = (it for it in ast.walk(tree_of(site.file)) if isinstance(it, ast.Lambda))
        for function in (*functions_in(site.file), *lambdas):
            Reader(expected, site, state=state.fields).read(function)
    return expected


def _declare(shape: Shape, annotation: ast.expr) -> None:
    """As the state's schema does, which may be validated."""
    match annotation:
        case ast.Name(name):
            of_kind(shape, _KINDS.get(name))
        case ast.Subscript(ast.Name("list" | "List"), item):
            _declare(shape.each(), item)
        case ast.BinOp(inner) | ast.Subscript(ast.Name("Annotated"), ast.Tuple([inner, *_])):
            _declare(shape, inner)


def forget_sources() -> None:
    expected_at.cache_clear()
    functions_in.cache_clear()
    tree_of.cache_clear()


class Reader(Expressions):
    """Of one function's statements."""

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
                self.returned += filter(None, [self.shape(value)])
            case ast.If(test, body, orelse):
                self.test(test, aim_of(body, orelse, after, is_in_loop))
                before = dict(self.variables)
                for branch in (body, orelse):
                    self._block(branch, is_in_loop)
                    self.variables = before = before | self.variables
            case ast.While(test, body):
                for _ in range(2):  # The second time, with what the first has left.
                    self.test(test, Aim(False, "loop"))
                    self._block(body, is_in_loop=True)
            case ast.For(target, over, body) | ast.AsyncFor(target, over, body):
                self._iterate(target, over)
                self._block(body, isinstance(over, ast.Call) and name_of(over.func) == "range")
            case ast.With(items, body) | ast.AsyncWith(items, body):
                for item in items:
                    self._bind(item.optional_vars, self.shape(item.context_expr))
                self._block(body, is_in_loop)
            case ast.Try(body, _, orelse, finalbody):
                self._block([*body, *orelse, *finalbody], is_in_loop)
            case ast.Assert(test):
                self.test(test, Aim(True, "error"))
            case ast.Match(subject, cases):
                for case in cases:
                    values = (it for it in ast.walk(case.pattern) if isinstance(it, ast.MatchValue))
                    for each in values:
                        test = ast.Compare(subject, [ast.Eq()], [each.value])
                        self.test(test, aim_of(case.body, [], [], is_in_loop))
                    self._block(case.body, is_in_loop)
            case ast.Raise() if self.variables:
                self._note(node)
            case ast.AugAssign(target, _, value) | ast.Expr(
                ast.Call(ast.Attribute(target, "extend" | "update"), [value])
            ):
                self._bind(target, self.shape(value) or self.shape(target))
            case ast.Expr(ast.Call(ast.Attribute(target, "append"), [value])):
                self._bind(target, self.shape(ast.copy_location(ast.List([value]), value)))
            case ast.Expr(value):
                self.shape(value)

    def _assign(self, targets: Iterable[ast.expr], value: ast.expr) -> None:
        shape = self.shape(value)
        for target in targets:
            if shape is None and any(isinstance(it, ast.Call) for it in ast.walk(value)):
                self.variables.pop(name_of(target), None)  # As by another request.
            self._bind(target, shape)

    def test(self, node: ast.expr, aim: Aim) -> None:
        note_test(self, node, aim)
