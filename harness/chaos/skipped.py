"""Finds the work that nodes and tools skipped in every run, although they did run.

Code that swallows an error, or returns early on a made-up id, ends normally and pays nothing.
"""

import ast
import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..usercode.hints import code_of
from ..usercode.places import Place
from .log import Log, Send
from .stand_in.sites import functions_in, global_in, name_of

_METHODS = ("post", "put", "patch", "delete")
_CLIENTS = ("httpx", "requests")
_OF_A_REQUEST = ("content", "data", "files", "headers", "json")
_OF_A_STATUS = ("is_error", "is_server_error", "is_success", "ok", "status_code")
_READS = re.compile(r"search|query|token|auth|graphql|completions|embed", re.IGNORECASE)
_HELPERS_DEEP = 2


def note_sends(log: Log, who: str, function: Any, is_users: Callable[[str], bool]) -> None:
    """While its modules are loaded."""
    if not log.point.faults and who not in log.sends:
        log.sends[who] = frozenset(_sends_in(function, is_users, _HELPERS_DEEP))


def unsent(logs: Sequence[Log]) -> Iterator[tuple[str, str, bool]]:
    """Each node or tool, where its requests are that no run made, and whether that is all."""
    sends = {who: found for log in logs for who, found in log.sends.items() if found}
    every = {send for found in sends.values() for send in found}
    made = set[Send]()
    for sent in (it for log in logs for it in log.exchanges):
        here = {it for it in every for at in sent.stack if at[0] == it.file and at[1] in it.lines}
        # A request that runs as a task of its own, or in an --effect, shows no line of its sender.
        own = sends.get(f"the tool {sent.tool.name}") or sends.get(f"the node {sent.attempt.node}")
        made |= here or {
            it for it in own or () if not sent.stack and it.method == sent.request.method
        }
        made |= set(own or ()) if sent.inner else set()
    for who, found in sorted(sends.items()):
        if left := {f"{it.method} at {Place(it.file, it.lines[0])}" for it in found - made}:
            yield who, " and ".join(sorted(left)), found.isdisjoint(made)


def always_failed(logs: Sequence[Log]) -> dict[str, str]:
    """The tools that did, each with an error."""
    ends = [end for log in logs for end in log.tool_ends]
    returned = {name for name, error in ends if not error}
    return {name: error for name, error in reversed(ends) if name not in returned}


def _sends_in(function: Any, is_users: Callable[[str], bool], depth: int) -> Iterator[Send]:
    code = code_of(function)
    # A helper that is given the method has branches that no caller needs.
    if not code or not is_users(code.co_filename) or "method" in code.co_varnames:
        return
    for node in functions_in(code.co_filename):
        if min(it.lineno for it in (node, *node.decorator_list)) != code.co_firstlineno:
            continue
        for call in (it for statement in node.body for it in _calls_in(statement)):
            helper = global_in(getattr(function, "__module__", ""), call.func)
            if _is_send(call):
                lines = range(call.lineno, (call.end_lineno or 0) + 1)
                yield Send(name_of(call.func).upper(), code.co_filename, lines)
            elif depth and inspect.isfunction(helper):
                yield from _sends_in(inspect.unwrap(helper), is_users, depth - 1)


def _calls_in(node: ast.AST) -> Iterator[ast.Call]:
    """But for those to which only a fault may lead."""
    if isinstance(node, ast.Call):
        yield node
    tested = ast.walk(node.test) if isinstance(node, ast.If) else ()
    is_on_status = any(isinstance(it, ast.Attribute) and it.attr in _OF_A_STATUS for it in tested)
    if not is_on_status and not isinstance(node, ast.ExceptHandler):
        for child in ast.iter_child_nodes(node):
            yield from _calls_in(child)


def _is_send(call: ast.Call) -> bool:
    if not isinstance(call.func, ast.Attribute) or call.func.attr not in _METHODS:
        return False
    is_http = name_of(call.func.value) in _CLIENTS
    is_http = is_http or any(it.arg in _OF_A_REQUEST for it in call.keywords)
    return is_http and not any(_READS.search(ast.unparse(url)) for url in call.args[:1])
