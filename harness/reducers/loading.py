"""Imports the user's code, scripts included."""

import ast
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType

from ..usercode.specs import BadSpec, load_module

_scripts: dict[str, ModuleType] = {}


def load(source: str) -> ModuleType:
    """A module or a file. What it prints is kept out of the report."""
    if script := _scripts.get(str(Path(source).resolve())):
        return script
    try:
        with redirect_stdout(sys.stderr):
            return load_module(source)
    except BadSpec as bad:
        script = _finished_script(bad.__cause__, source)
        if script is None:
            raise
    sys.modules[script.__name__] = _scripts[str(Path(source).resolve())] = script
    return script


def is_script(module: ModuleType) -> bool:
    """Whether it exits when it is imported."""
    return module in _scripts.values()


def _finished_script(error: BaseException | None, source: str) -> ModuleType | None:
    """A file that exits in its last statement has defined everything by then."""
    if not isinstance(error, SystemExit) or not isinstance(error.code, int | None):
        return None
    for frame, line in traceback.walk_tb(error.__traceback__):
        path = Path(frame.f_code.co_filename)
        if frame.f_code.co_name == "<module>" and path == Path(source).resolve():
            *before, last = ast.parse(path.read_bytes()).body
            if line < last.lineno or not any(isinstance(it, ast.FunctionDef) for it in before):
                return None
            module = ModuleType(frame.f_globals["__name__"])
            vars(module).update(frame.f_globals)
            return module
    return None
