"""Which way a branch should go, for the code to get on with its work."""

import ast
import builtins
from collections.abc import Iterator, Sequence

from .shapes import Aim

_LEAVING = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_NO_WORK = {
    *(name for kind in (builtins, str, list, dict) for name in dir(kind)),
    *("critical", "debug", "dumps", "error", "exception", "info", "loads", "warn", "warning"),
    *("json", "raise_for_status"),
}

Block = Sequence[ast.stmt]


def aim_of(body: Block, orelse: Block, after: Block, is_in_loop: bool) -> Aim:
    """Of an `if`. Only a loop that goes on until it is left counts, and none over data."""
    other = orelse or (after if isinstance(body[-1], _LEAVING) else [])
    if _raises(body) or _raises(other[:1]) or _raises(orelse):
        return Aim(not _raises(body), "error")
    if _waits(body) != _waits(orelse):
        return Aim(not _waits(body), "loop")
    if is_in_loop and isinstance(body[-1], _LEAVING):
        return Aim(not isinstance(body[-1], ast.Continue), "loop")
    return Aim(_works(body), "work" if _works(body) != _works(other) else "")


def _raises(block: Block) -> bool:
    return bool(block) and isinstance(block[-1], ast.Raise)


def _waits(block: Block) -> bool:
    return "sleep" in _called([it for it in block if isinstance(it, ast.Expr)])


def _works(block: Block) -> bool:
    return any(name not in _NO_WORK and not name[:1].isupper() for name in _called(block))


def _called(block: Block) -> Iterator[str]:
    calls = (it for statement in block for it in ast.walk(statement) if isinstance(it, ast.Call))
    return (name_of(call.func) for call in calls)


def name_of(node: ast.expr | None) -> str:
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))
