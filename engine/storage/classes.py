"""Finds a class by its saved name, among those already loaded. Nothing is ever imported."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any
from weakref import WeakValueDictionary

# For classes that their module does not expose: the one last saved under each name, and the
# newest class of that name at the time.
_saved: WeakValueDictionary[str, type] = WeakValueDictionary()
_newest_when_saved: WeakValueDictionary[str, type] = WeakValueDictionary()
# In the lineage of nearly every error that is saved.
_ROOTS = (Exception, BaseException)


class Unloaded:
    """Stands in for an object whose class is not loaded, or that could not be saved whole."""

    def __init__(self, class_name: str, fields: dict[str, Any], stored: Any = None) -> None:
        self.__dict__.update(fields)
        self.unloaded_class = class_name
        # Saving the stand-in writes this back, so a process that has the class loses nothing.
        self._stored = stored

    def __repr__(self) -> str:
        return f"<Unloaded {self.unloaded_class}>"


def plain_name(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def name_of(cls: type) -> str:
    name = plain_name(cls)
    if cls not in _ROOTS and _exposed(name) is not cls and _saved.get(name) is not cls:
        _saved[name] = cls
        _newest_when_saved[name] = _namesakes(name, _exposed_base(cls))[-1]
    return name


def find_class(name: str, is_kind: Callable[[type], bool], root: type = object) -> Any:
    """The loaded class of this name, if it is of the expected kind."""
    found = _exposed(name) if name not in _saved else None
    if found is None:
        found = _hidden(name, root)
    return found if found is not None and is_kind(found) else None


def _exposed(name: str) -> type | None:
    module, _, qualname = name.partition(":")
    holder: Any = sys.modules.get(module)
    for part in qualname.split("."):
        # Not getattr, vars or isinstance: any of them wakes a lazy module, which then imports.
        if not issubclass(type(holder), (ModuleType, type)):
            return None
        holder = object.__getattribute__(holder, "__dict__").get(part)
    return holder if issubclass(type(holder), type) else None


def _exposed_base(cls: type) -> type:
    return next(
        base for base in cls.__mro__ if base is object or _exposed(plain_name(base)) is base
    )


def _hidden(name: str, root: type) -> type | None:
    """Each call of a factory defines its classes anew. One newer than the save wins."""
    saved = _saved.get(name)
    namesakes = _namesakes(name, root if saved is None else _exposed_base(saved))
    if saved is not None and namesakes[-1] is _newest_when_saved.get(name, namesakes[-1]):
        return saved
    return namesakes[-1] if namesakes else None


def _namesakes(name: str, root: type) -> list[type]:
    """The subclasses of `root` with this name, oldest first. Stand-ins do not count."""
    qualname = name.partition(":")[2]
    classes, seen = [root], {id(root)}
    for cls in classes:
        subclasses: list[type] = type.__subclasses__(cls)
        fresh = [sub for sub in subclasses if id(sub) not in seen]
        seen.update(map(id, fresh))
        classes += fresh
    named = [cls for cls in classes if cls.__qualname__ == qualname and plain_name(cls) == name]
    return [cls for cls in named if "_stands_in_for" not in vars(cls)]
