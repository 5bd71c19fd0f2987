"""Follow every branch of a function's body, to find all that it may return."""

import ast
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from .conditions import FAILURE, among, claims_of, unreadable
from .expressions import Scope
from .operations import attribute, members_of, without
from .source import Definition, facts_of
from .values import IMPOSSIBLE, NONE, UNKNOWN, Either, Known, List, Part, Value, merged

_YIELDED = "<yielded>"
"""A generator is read as the list of what it yields, which is kept like a variable."""
_SUBJECT = "<subject>"
"""Of a `match`, so that a call in it is read once."""


@dataclass
class Branches:
    """One reading of a body. Each method gives the scope after it, or None if it is not reached."""

    returns: list[tuple[Scope, Part]] = field(default_factory=list)
    _breaks: list[Scope] = field(default_factory=list)
    _continues: list[Scope] = field(default_factory=list)

    def result(self, definition: Definition, scope: Scope) -> Value:
        scope.variables[_YIELDED] = List()
        if isinstance(body := definition.body, ast.expr):
            self._block([ast.copy_location(ast.Return(body), body)], scope)
        else:
            self._block([*body, ast.copy_location(ast.Return(), definition)], scope)
        if facts_of(definition).is_generator:
            return self.last_value(_YIELDED)
        guards = among([end.path for end, _ in self.returns])
        parts = [part.under(g) for (_, part), g in zip(self.returns, guards, strict=True)]
        return Either.of(parts) if parts else IMPOSSIBLE

    def last_value(self, name: str) -> Value:
        """What the variable holds when the function is left."""
        end = _joined(end for end, _ in self.returns)
        return end.variables.get(name, UNKNOWN) if end else UNKNOWN

    def _block(self, statements: Sequence[ast.stmt], scope: Scope | None) -> Scope | None:
        for statement in statements:
            scope = scope and self._statement(statement, scope)
        return scope

    def _statement(self, statement: ast.stmt, scope: Scope) -> Scope | None:
        match statement:
            case ast.Return(value):
                part = Part(scope.value(value) if value else NONE, place=scope.place(statement))
                self.returns.append((scope, part))
            case ast.Raise(error):
                scope.interpreter.raised(scope, error)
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
                stopping = [it.type for it in statement.handlers if not _raises_again(it)]
                with scope.interpreter.catching(scope, stopping):
                    tried = self._block(statement.body, scope.branch())
                ends = [self._block(statement.orelse, tried)]
                ends += (self._block(one.body, scope.branch(FAILURE)) for one in statement.handlers)
                return self._block(statement.finalbody, _joined(ends))
            case ast.Match(subject, cases):
                if any(isinstance(node, ast.Call) for node in ast.walk(subject)):
                    scope.variables[_SUBJECT], subject = scope.value(subject), ast.Name(_SUBJECT)
                return self._block(_as_ifs(subject, cases), scope)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                for item in items:
                    scope.value(item.context_expr)
                    if item.optional_vars:
                        scope.bind(item.optional_vars, UNKNOWN)
                managers = (item.context_expr for item in items)
                swallowing = [it for it in managers if "suppress" in ast.unparse(it)]
                failed = scope.branch(FAILURE) if swallowing else None
                stopping = [cls for it in swallowing for cls in getattr(it, "args", ())]
                with scope.interpreter.catching(scope, stopping):
                    return _joined([self._block(body, scope), failed])
            case _:
                _perform(statement, scope)
                return scope
        return None

    def _loop(self, loop: ast.For | ast.AsyncFor | ast.While, start: Scope) -> Scope | None:
        body, scope = Branches(self.returns), _joined([start])
        finished: list[Scope | None] = []
        # A second round of a `while` sees what the first has changed.
        over = List.of(UNKNOWN, UNKNOWN) if isinstance(loop, ast.While) else start.value(loop.iter)
        for member in list(members_of(over)):
            if scope is None:
                break
            body._continues, skipped = [], None
            if isinstance(loop, ast.While):
                inside, ended = _forked(scope, loop.test)
                finished.append(ended)
            else:
                inside = scope.branch(*claims_of(member.guard))
                inside.bind(loop.target, member.value)
                skipped = scope.branch(unreadable()) if member.guard else None
            scope = _joined([body._block(loop.body, inside), *body._continues, skipped])
        if scope and isinstance(loop, ast.While):
            scope = _forked(scope, loop.test)[1]
        return _joined([self._block(loop.orelse, _joined([*finished, scope])), *body._breaks])


def _raises_again(handler: ast.ExceptHandler) -> bool:
    """Whatever the error was. One that picks some out to raise has taken them in hand."""
    exits = [it for it in ast.walk(handler) if isinstance(it, ast.Raise | ast.Return)]
    last = ast.unparse(handler.body[-1])
    return len(exits) == 1 and last in ("raise", f"raise {handler.name}")


def _as_ifs(subject: ast.expr, cases: Sequence[ast.match_case]) -> list[ast.stmt]:
    if not cases:
        return []
    tests = [_as_test(subject, cases[0].pattern), *filter(None, [cases[0].guard])]
    return [ast.If(ast.BoolOp(ast.And(), tests), cases[0].body, _as_ifs(subject, cases[1:]))]


def _as_test(subject: ast.expr, pattern: ast.pattern) -> ast.expr:
    match pattern:
        case ast.MatchValue(value):
            return ast.Compare(subject, [ast.Eq()], [value])
        case ast.MatchOr(patterns):
            return ast.BoolOp(ast.Or(), [_as_test(subject, one) for one in patterns])
        case ast.MatchAs(None):
            return ast.Constant(True)
        case ast.MatchAs(ast.pattern() as inner):
            return _as_test(subject, inner)
        case ast.MatchClass(cls):
            return ast.copy_location(ast.Call(ast.Name("isinstance"), [subject, cls], []), pattern)
    return ast.Yield()  # Stands for any expression whose value is unknown.


def _forked(scope: Scope, test: ast.expr) -> list[Scope | None]:
    """Where the test is true, and where it is false."""
    sides = [None if claims is None else scope.branch(*claims) for claims in scope.test(test)]
    if any(isinstance(node, ast.Call) for node in ast.walk(test)):
        return sides
    for name in {node.id: None for node in ast.walk(test) if isinstance(node, ast.Name)}:
        if isinstance(value := scope.variables.get(name), Either):
            # After `if goto == "FINISH"`, each side knows more about `goto`.
            narrowed = {part: scope.variables | {name: part.value} for part in value.parts}
            tests = {part: replace(scope, variables=v).test(test) for part, v in narrowed.items()}
            for index, side in enumerate(sides):
                if side and any(pair[index] is None for pair in tests.values()):
                    side.variables[name] = Either.of(
                        replace(part, value=IMPOSSIBLE) if pair[index] is None else part
                        for part, pair in tests.items()
                    )
    return sides


def _joined(branches: Iterable[Scope | None]) -> Scope | None:
    scopes = [scope for scope in branches if scope]
    if len(scopes) < 2:
        return scopes[0] if scopes else None
    guards = among([scope.path for scope in scopes])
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
            _perform(ast.Expr(ast.YieldFrom(ast.List([item]))), scope)
        case ast.Expr(ast.YieldFrom(items)):
            more = scope.value(items).items()
            scope.variables[_YIELDED] = List([*scope.variables[_YIELDED].items(), *more])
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
            scope.variables[name] = scope.variables[name].each(lambda old: without(old, removed))
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
            scope.variables[name] = scope.interpreter.defined(scope, statement)
        case ast.Assert():
            scope.interpreter.raised(scope, None)
        case ast.Import(names):
            for it in names:
                module = it.name if it.asname else it.name.partition(".")[0]
                if module in sys.modules:
                    scope.variables[it.asname or module] = Known(sys.modules[module])
        case ast.ImportFrom(module, names, 0) if module in sys.modules:
            home = Known(sys.modules[module])
            scope.variables.update({it.asname or it.name: attribute(home, it.name) for it in names})
