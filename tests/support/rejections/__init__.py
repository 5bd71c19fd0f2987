"""For each suite, a module whose CASES are histories that its clauses must reject."""

from importlib import import_module
from pkgutil import iter_modules


def every():
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    return [case for module in modules for case in module.CASES]
