"""Notes, for each part of an answer, the tests that the code puts it to."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from ...usercode.places import Place
from .expressions import Expressions
from .shapes import Aim, Lacking, Shape, Test, of_kind
from .sites import UNKNOWN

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


def note_test(reader: Expressions, node: ast.expr, aim: Aim) -> None:
    def add(shape: Shape | None, holds: Callable[[Any], object], *values: Any) -> None:
        if shape:
            shape.tests.append(Test(holds, values, aim, reader.site.is_users))

    match node:
        case ast.UnaryOp(ast.Not(), operand):
            note_test(reader, operand, aim.opposite())
        case ast.BoolOp(values=values):
            for value in values:
                note_test(reader, value, aim)
        case ast.Compare(ast.Constant(str()), [ast.In() | ast.NotIn() as op], [owner]):
            is_in, shape = isinstance(op, ast.In), reader.shape(owner)
            if shape and shape.kind is not str:
                shape = reader.subscript(shape, node.left)
                add(shape, lambda it: (it is not Lacking.ABSENT) == is_in, Lacking.ABSENT)
        case ast.Compare(ast.Call(ast.Name("len"), [sized]), [op], [ast.Constant(0 | 1 as n)]):
            compare = _COMPARISONS[type(op)]
            add(reader.shape(sized), lambda it: compare(len(it), n), Lacking.EMPTY)
        case ast.Compare(left, [op], [right]):
            compare, mine, theirs = _COMPARISONS[type(op)], reader.shape(left), reader.shape(right)
            other = reader.constant(opposite := right if mine else left)
            apart = _telling_apart(other, isinstance(op, _ORDERINGS))
            if apart and (mine or not isinstance(op, ast.In | ast.NotIn)):
                other = _SOME if other is UNKNOWN else other
                of_kind(mine or theirs, int if isinstance(op, _ORDERINGS) else None)
                add(mine, lambda it: compare(it, other), *apart)
                add(theirs, lambda it: compare(other, it), *apart)
            elif isinstance(op, ast.Eq | ast.NotEq) and (shape := mine or theirs):
                is_needed = aim.reason and aim.outcome == isinstance(op, ast.Eq)
                if is_needed and reader.site.is_users and not (mine and theirs):
                    shape.equals = ast.unparse(opposite), str(Place(reader.site.file, left.lineno))
        case ast.Compare(left, _, others):
            for each in (left, *others):
                of_kind(reader.shape(each), int)
        case _:
            add(reader.shape(node), lambda it: it and it is not Lacking.ABSENT, Lacking.EMPTY)


def _telling_apart(other: Any, is_ordering: bool) -> tuple[Any, ...]:
    if is_ordering:
        if other is UNKNOWN:
            return _FEW, _MANY
        return (other + 1, other - 1, other) if isinstance(other, int | float) else ()
    values = other if isinstance(other, list | tuple) else [other]
    return tuple(it for it in values if it is None or isinstance(it, str | int | float))
