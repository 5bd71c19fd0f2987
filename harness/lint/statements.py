"""Follow every branch of a function's body, to find all that it may return."""

import ast
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from .conditions import ALWAYS, FAILURE, Claims, claims_of
from .expressions import Nested, Scope
from .operations import attribute, without
from .source import Definition, is_generator
from .values import (
    IMPOSSIBLE,
    NONE,
    UNKNOWN,
    Either,
    Known,
    List,
    Part,
    Value,
    each,
    either,
    items_of,
    merged,
)

_YIELDED = "<yielded>"
"""A generator is read as the list of what it yields, which is kept like a variable."""


@dataclass
class Branches:
    """One reading of a body. Each method gives the scope after it, or None if it is not reached."""

    returns: list[tuple[Claims, Part]] = field(default_factory=list)
    _ends: list[Scope] = field(default_factory=list)
    _breaks: list[Scope] = field(default_factory=list)
    _continues: list[Scope] = field(default_factory=list)

    def result(self, definition: Definition, scope: Scope) -> Value:
        scope.variables[_YIELDED] = List()
        if isinstance(definition, ast.Lambda):
            body = definition.body
            self.returns.append((ALWAYS, Part(scope.value(body), place=scope.place(body))))
            self._ends.append(scope)
        elif end := self._block(definition.body, scope):
            self.returns.append((end.path, Part(NONE, place=scope.place(definition))))
            self._ends.append(end)
        if is_generator(definition):
            return self.last_value(_YIELDED)
        guards = scope.interpreter.choices.among([path for path, _ in self.returns])
        parts = [replace(part, guard=g) for (_, part), g in zip(self.returns, guards, strict=True)]
        return either(parts) if parts else IMPOSSIBLE

    def last_value(self, name: str) -> Value:
        """What the variable holds when the function is left."""
        end = _joined(self._ends)
        return end.variables.get(name, UNKNOWN) if end else UNKNOWN

    def _block(self, statements: Sequence[ast.stmt], scope: Scope | None) -> Scope | None:
        for statement in statements:
            scope = scope and self._statement(statement, scope)
        return scope

    def _statement(self, statement: ast.stmt, scope: Scope) -> Scope | None:
        match statement:
            case ast.Return(value):
                part = Part(scope.value(value) if value else NONE, place=scope.place(statement))
                self.returns.append((scope.path, part))
                self._ends.append(scope)
            case ast.Raise(error):
                scope.interpreter.into.raises |= error is not None and FAILURE not in scope.path
            case ast.Break():
                self._breaks.append(scope)
            case ast.Continue():
                self._continues.append(scope)
            case ast.If(test, body, orelse):
                yes, no = _forked(scope, test)
                return _joined([self._block(body, yes), self._block(orelse, no)])
            case ast.For() | ast.AsyncFor() | ast.While():
                return self._loop(statement, scope)
            case ast.Try() | ast.TryStar():
                return self._try(statement, scope)
            case ast.Match():
                return self._match(statement, scope)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                for item in items:
                    scope.value(item.context_expr)
                    if item.optional_vars:
                        scope.bind(item.optional_vars, UNKNOWN)
                swallows = any("suppress" in ast.unparse(item.context_expr) for item in items)
                failed = scope.branch(frozenset({FAILURE})) if swallows else None
                return _joined([self._block(body, scope), failed])
            case _:
                _perform(statement, scope)
                return scope
        return None

    def _loop(self, loop: ast.For | ast.AsyncFor | ast.While, start: Scope) -> Scope | None:
        outer = self._breaks, self._continues
        self._breaks, scope = [], _joined([start])
        finished: list[Scope | None] = []
        # A second round sees what the first has changed.
        members = [Part(UNKNOWN)] * 2 if isinstance(loop, ast.While) else start.members(loop.iter)
        for member in list(members):
            if scope is None:
                break
            self._continues, skipped = [], None
            if isinstance(loop, ast.While):
                inside, ended = _forked(scope, loop.test)
                finished.append(ended)
            else:
                inside = scope.branch(claims_of(member.guard))
                inside.bind(loop.target, member.value)
                skipped = scope.branch(_unreadable(scope)) if member.guard else None
            scope = _joined([self._block(loop.body, inside), *self._continues, skipped])
        if scope and isinstance(loop, ast.While):
            scope = _forked(scope, loop.test)[1]
        breaks, (self._breaks, self._continues) = self._breaks, outer
        return _joined([self._block(loop.orelse, _joined([*finished, scope])), *breaks])

    def _try(self, statement: ast.Try | ast.TryStar, scope: Scope) -> Scope | None:
        ends = [self._block([*statement.body, *statement.orelse], scope.branch())]
        for handler in statement.handlers:
            ends.append(self._block(handler.body, scope.branch(frozenset({FAILURE}))))
        return self._block(statement.finalbody, _joined(ends))

    def _match(self, statement: ast.Match, start: Scope) -> Scope | None:
        ends, scope = [], _joined([start])
        for case in statement.cases:
            if scope is None:
                break
            tests = [_as_test(statement.subject, case.pattern), *filter(None, [case.guard])]
            inside, scope = _forked(scope, ast.BoolOp(ast.And(), tests))
            ends.append(self._block(case.body, inside))
        return _joined([*ends, scope])


def _as_test(subject: ast.expr, pattern: ast.pattern) -> ast.expr:
    match pattern:
        case ast.MatchValue(value):
            return ast.Compare(subject, [ast.Eq()], [value])
        case ast.MatchOr(patterns):
            return ast.BoolOp(ast.Or(), [_as_test(subject, one) for one in patterns])
        case ast.MatchAs(None):
            return ast.Constant(True)
    return ast.Yield()  # Stands for any expression whose value is unknown.


def _unreadable(scope: Scope) -> Claims:
    return frozenset({scope.interpreter.choices.unreadable()})


def _forked(scope: Scope, test: ast.expr) -> tuple[Scope | None, Scope | None]:
    yes, no = (None if claims is None else scope.branch(claims) for claims in scope.test(test))
    if any(isinstance(node, ast.Call) for node in ast.walk(test)):
        return yes, no
    for name in {node.id: None for node in ast.walk(test) if isinstance(node, ast.Name)}:
        if isinstance(value := scope.variables.get(name), Either):
            # After `if goto == "FINISH"`, each side knows more about `goto`.
            sides = []
            for part in value.parts:
                narrowed = scope.branch()
                narrowed.variables[name] = part.value
                sides.append(narrowed.test(test))
            for index, side in enumerate((yes, no)):
                if side and any(pair[index] is None for pair in sides):
                    side.variables[name] = either(
                        replace(part, value=IMPOSSIBLE) if pair[index] is None else part
                        for part, pair in zip(value.parts, sides, strict=True)
                    )
    return yes, no


def _joined(branches: Iterable[Scope | None]) -> Scope | None:
    scopes = [scope for scope in branches if scope]
    if len(scopes) < 2:
        return scopes[0] if scopes else None
    guards = scopes[0].interpreter.choices.among([scope.path for scope in scopes])
    names = {name: None for scope in scopes for name in scope.variables}
    variables = {
        name: merged([scope.variables.get(name, UNKNOWN) for scope in scopes], guards)
        for name in names
    }
    path = frozenset.intersection(*(scope.path for scope in scopes))
    return replace(scopes[0], variables=variables, path=path)


def _perform(statement: ast.stmt, scope: Scope) -> None:
    match statement:
        case ast.Expr(ast.Yield(ast.expr() as item)):
            _yield(scope, List((Part(scope.value(item)),)))
        case ast.Expr(ast.YieldFrom(items)):
            _yield(scope, scope.value(items))
        case ast.Expr(value):
            scope.value(value)
        case ast.Assign(targets, value):
            assigned = scope.value(value)
            for target in targets:
                scope.bind(target, assigned)
        case ast.AnnAssign(target, _, ast.expr() as value):
            scope.bind(target, scope.value(value))
        case ast.AugAssign(target, operator, value):
            scope.bind(target, scope.value(ast.BinOp(target, operator, value)))
        case ast.Delete([ast.Subscript(ast.Name(name), key)]) if name in scope.variables:
            removed = scope.value(key)
            scope.variables[name] = each(scope.variables[name], lambda old: without(old, removed))
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
            scope.variables[name] = (
                UNKNOWN if statement.decorator_list else Nested(statement, scope)
            )
        case ast.ImportFrom(module, names, 0) if module in sys.modules:
            for alias in names:
                imported = attribute(
                    Known(sys.modules[module]), alias.name, scope.interpreter.choices
                )
                scope.variables[alias.asname or alias.name] = imported


def _yield(scope: Scope, items: Value) -> None:
    scope.variables[_YIELDED] = List((*items_of(scope.variables[_YIELDED]), *items_of(items)))
