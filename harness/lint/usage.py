"""The options that the user's source passes when it calls a graph."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from ..model.facts import Usage
from .source import source_of


def usage_in(files: Iterable[str], config: Mapping[str, Any], is_served: bool) -> Usage:
    """`config` is the one that is bound to the graph."""
    nodes = [node for file in files for node in source_of(file).nodes]
    given: dict[object, list[ast.AST]] = defaultdict(list)
    for name, value in (pair for node in nodes for pair in _named_values(node)):
        given[name].append(value)

    def ways(value: ast.AST, depth: int = 3) -> list[ast.AST]:
        """What it may be: each side of a choice, and all that a variable is given."""
        if isinstance(value, ast.IfExp):
            return [*ways(value.body, depth), *ways(value.orelse, depth)]
        earlier = given.get(value.id) if isinstance(value, ast.Name) and depth else None
        return [way for it in earlier or () for way in ways(it, depth - 1)] or [value]

    calls = [node for node in nodes if isinstance(node, ast.Call)]
    called = {getattr(call.func, "attr", None) or getattr(call.func, "id", "") for call in calls}
    commands = [{it.arg: it.value for it in call.keywords} for call in calls]
    resumes = [it for it in commands if "resume" in it]
    by_id = [_has_ids(way) for it in resumes for way in ways(it["resume"])]
    durabilities = (way for it in given["durability"] for way in ways(it))
    return Usage(
        exit_durability=any(getattr(it, "value", None) == "exit" for it in durabilities),
        max_concurrency="max_concurrency" in given or "max_concurrency" in config,
        drains="request_drain" in called or "RunControl" in called,
        is_async=is_served or not called.isdisjoint(("ainvoke", "astream", "astream_events")),
        has_sqlite=any("SqliteSaver" in getattr(node, "id", "") for node in nodes),
        answers_by_id=bool(by_id) and all(by_id),
        updates_on_resume=any("update" in it for it in resumes),
        saved_builders=frozenset(filter(None, map(_saved_builder, calls))),
    )


def _saved_builder(call: ast.Call) -> str | None:
    match call.func:
        case ast.Attribute(ast.Name(name), "compile"):
            given = (*call.args, *(it.value for it in call.keywords if it.arg == "checkpointer"))
            return name if any(not isinstance(it, ast.Constant) for it in given) else None
    return None


def _named_values(node: ast.AST) -> Iterable[tuple[object, ast.AST]]:
    match node:
        case (
            ast.keyword(name, value)
            | ast.Assign([ast.Name(name) | ast.Subscript(_, ast.Constant(name))], value)
            | ast.AnnAssign(ast.Name(name), _, ast.expr() as value)
        ):
            return [(name, value)]
        case ast.Assign([ast.Tuple(names)], ast.Tuple(values)):
            return zip((getattr(name, "id", None) for name in names), values, strict=False)
        case ast.Dict(keys, values):
            return zip((getattr(key, "value", None) for key in keys), values, strict=True)
    return ()


def _has_ids(node: ast.AST) -> bool:
    """Whether it is a dict whose keys are computed, as those of a map from interrupt ids are."""
    keys = node.keys if isinstance(node, ast.Dict) else []
    return isinstance(node, ast.DictComp) or any(
        not isinstance(it, ast.Constant | None) for it in keys
    )
