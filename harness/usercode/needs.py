"""Whether the code that looks up an environment variable needs it, or only switches on it."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

_Use = Literal["needs", "switches"]

_LAST_RESORTS = ("exit", "quit", "stop", "getpass", "input")
_TRUTH_TESTS = ("bool", "all", "any")


@dataclass(frozen=True, slots=True)
class Lookup:
    uses: frozenset[_Use] = frozenset()
    """Of the tests that its value meets. With none, the value is simply used."""
    neighbours: frozenset[str] = frozenset()
    """The texts in its function, among which are the other variables that it could pick."""


def lookup_at(tree: ast.AST, end: tuple[int | None, int | None], is_key: bool) -> Lookup:
    """Of the call or the `in` test that ends at this line and column."""
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    candidates = (it for it in parents if isinstance(it, ast.Call | ast.Compare))
    lookups = [it for it in candidates if (it.end_lineno, it.end_col_offset) == end]
    if not lookups:
        return Lookup()
    lookup, carriers = lookups[-1], set[str]()
    scope: ast.AST = lookup
    while scope in parents and not isinstance(scope, ast.FunctionDef | ast.AsyncFunctionDef):
        scope = parents[scope]
    if isinstance(holder := parents[lookup], ast.Assign | ast.AnnAssign):
        targets = holder.targets if isinstance(holder, ast.Assign) else [holder.target]
        carriers = {_last_name(target) for target in targets} - {""}
    nodes = list(ast.walk(scope))
    same = (it for it in nodes if type(it) is type(lookup) and ast.dump(it) == ast.dump(lookup))
    places = [*same, *(it for it in nodes if _last_name(it) in carriers)]
    texts = (it.value for it in nodes if isinstance(it, ast.Constant))
    return Lookup(
        frozenset(use for place in places for use in _uses(place, parents, is_key)),
        frozenset(text for text in texts if isinstance(text, str)),
    )


def _uses(node: ast.AST, parents: Mapping[ast.AST, ast.AST], is_key: bool) -> Iterator[_Use]:
    """It climbs from the value to the statement that tests it."""
    is_tested = isinstance(node, ast.Compare)
    if_absent = isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.NotIn)
    while True:
        match parent := parents[node]:
            case ast.UnaryOp(op=ast.Not()):
                is_tested, if_absent = True, not if_absent
            case ast.Compare(ops=[ast.Is() | ast.Eq()], comparators=[ast.Constant(None | "")]):
                is_tested, if_absent = True, not if_absent
            case ast.Compare():
                is_tested = True
            case ast.Call(func=ast.Name(id=name)) if name in _TRUTH_TESTS:
                is_tested = True
            case ast.BoolOp(values=[*others, _]):
                is_tested |= node in others
            case ast.NamedExpr() | ast.List() | ast.Tuple() | ast.GeneratorExp():
                pass
            case _:
                break
        node = parent
    if isinstance(parent, ast.If) and node is parent.test:
        yield from _uses_of_branch(parent, if_absent, is_key)
    elif isinstance(parent, ast.Assert) or (isinstance(parent, ast.comprehension) and if_absent):
        yield "needs"
    elif is_tested or isinstance(parent, ast.comprehension) or node is getattr(parent, "test", 0):
        yield "switches"


def _uses_of_branch(branch: ast.If, if_absent: bool, is_key: bool) -> Iterator[_Use]:
    without = branch.body if if_absent else branch.orelse
    if any(map(_gives_up, without)):
        yield "needs"
        return
    yield "switches"
    inner = [node for statement in without for node in ast.walk(statement)]
    # Without its key a tool returns an excuse. Without another setting, code returns a default.
    has_default = not is_key and any(isinstance(node, ast.Return) for node in inner)
    if any(map(_gives_up, inner)) or (if_absent and not branch.orelse and not has_default):
        yield "needs"


def _gives_up(node: ast.AST) -> bool:
    call = getattr(node, "value", None)
    is_last_resort = isinstance(call, ast.Call) and _last_name(call.func) in _LAST_RESORTS
    return isinstance(node, ast.Raise) or is_last_resort


def _last_name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")
