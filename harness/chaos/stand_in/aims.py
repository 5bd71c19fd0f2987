"""Which way a branch should go, for the code to get on with its work."""

import ast
import builtins
from collections.abc import Iterator

from .shapes import Aim
from .sites import name_of

_LEAVING = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_NO_WORK = {
    *(name for kind in (builtins, str, list, dict) for name in dir(kind)),
    *("critical", "debug", "dumps", "error", "exception", "info", "loads", "warn", "warning"),
    *("json", "raise_for_status"),
}

Block = list[ast.stmt]


def aim_of(body: Block, orelse: Block, after: Block, is_in_loop: bool) -> Aim:
    """Of an `if`. Only a loop that goes on until it is left counts, and none over data."""
    leaves = [any(isinstance(it, _LEAVING) for it in block[-1:]) for block in (body, orelse)]
    one, other = body + after * (leaves[1] > leaves[0]), orelse + after * (leaves[0] > leaves[1])
    if _raises(body) or _raises(other[:1]) or _raises(orelse):
        return Aim(not _raises(body), "error")
    if _waits(body) != _waits(orelse):
        return Aim(not _waits(body), "loop")
    if is_in_loop and leaves[0]:
        return Aim(not isinstance(body[-1], ast.Continue), "loop")
    return Aim(_works(one), "work" if _works(one) != _works(other) else "")


def _raises(block: Block) -> bool:
    return bool(block) and isinstance(block[-1], ast.Raise)


def _waits(block: Block) -> bool:
    return "sleep" in _called([it for it in block if isinstance(it, ast.Expr)])


def _works(block: Block) -> bool:
    return any(name not in _NO_WORK and not name[:1].isupper() for name in _called(block))


def _called(block: Block) -> Iterator[str]:
    calls = (it for statement in block for it in ast.walk(statement) if isinstance(it, ast.Call))
    return (name_of(call.func) for call in calls)
