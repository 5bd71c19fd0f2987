"""Finds the modules of a folder, so that a new file needs no entry in a list."""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType


def modules_in(folder: str) -> list[ModuleType]:
    package = import_module(f".{folder}", __package__)
    names = sorted(found.name for found in iter_modules(package.__path__))
    return [import_module(f".{name}", package.__name__) for name in names]
