"""Another revision of the project, whose modules have the same names as today's."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Self

from ...usercode.places import is_library
from ...usercode.project import package_root, project_of
from ...usercode.specs import split_spec

_MARKS = ("langgraph.json", "pyproject.toml", "setup.py", ".git")


@dataclass(slots=True)
class Tree:
    """While it is in use, it is the first finder of modules, ahead of any editable install."""

    folders: list[Path]
    root: Path
    new_root: Path
    """The folder of the new tree that `root` corresponds to."""
    _modules: dict[str, ModuleType] = field(default_factory=dict)

    @classmethod
    def of(cls, old: object, new: object, new_file: str | None) -> Self | None:
        """None if the old graph is imported from the same places as the new one."""
        if not (file := _file_of(old)):
            return None
        project, other = project_of(old), _file_of(new) or (new_file and Path(new_file).resolve())
        folders = project.import_folders() if project else [package_root(file)]
        if set(folders) <= {Path(it).resolve() for it in sys.path}:
            return None
        pairs = zip(file.parts[::-1], other.parts[::-1] if other else (), strict=False)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        if other and 0 < shared < min(len(file.parts), len(other.parts)):
            root, new_root = file.parents[shared - 1], other.parents[shared - 1]
        else:
            root, new_root = _project_of(file), _project_of(other or Path.cwd() / "_")
        tree = cls(folders, root, new_root)
        twins = (tree.twin_of(it) for it in sys.path if not is_library(os.path.join(it, "_")))
        tree.folders = list(dict.fromkeys([*folders, *filter(None, twins)]))
        return tree

    def twin_of(self, path: str) -> Path | None:
        """The old tree's form of one of the new tree's files or folders."""
        given = Path(path).resolve()
        if self.root == self.new_root or not given.is_relative_to(self.new_root):
            return None
        twin = self.root / given.relative_to(self.new_root)
        return twin if twin.exists() else None

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Afterwards none of its modules can be imported, as on a server with the new code."""
        path, tops = list(sys.path), {name.partition(".")[0] for name in sys.modules}
        provided = {file.stem for it in self.folders for file in it.iterdir()}
        shadowed = {top for top in tops if self._shadows(top, top in provided)}
        hidden = _taken_out(shadowed | {name.partition(".")[0] for name in self._modules})
        tops -= {name.partition(".")[0] for name in hidden}
        sys.modules.update(self._modules)
        sys.meta_path.insert(0, self)
        sys.path += map(str, self.folders)
        try:
            yield
        finally:
            new = {name for name in sys.modules if name.partition(".")[0] not in tops}
            own = {name.partition(".")[0] for name in new if self._holds(sys.modules[name])}
            self._modules = _taken_out(own)
            sys.modules.update(hidden)
            sys.meta_path.remove(self)
            sys.path[:] = path

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        if path is not None or name in (*sys.stdlib_module_names, "stepstorm", "__main__"):
            return None
        own = PathFinder.find_spec(name, list(map(str, self.folders)))
        if own and own.origin:
            return own
        others = (it.find_spec(name, None) for it in sys.meta_path if it is not self)
        usual = next(filter(None, others), None)
        places = [*(usual.submodule_search_locations or [usual.origin or ""])] if usual else []
        # A folder without an `__init__.py`, such as `mcp/`, is no reason to hide a library.
        if any(is_library(os.path.join(it, "_")) for it in places):
            return None
        # An editable install may take a package from any folder of the project.
        twins = [str(twin.parent) for it in places if (twin := self.twin_of(it))]
        found = PathFinder.find_spec(name, [*map(str, self.folders), *twins])
        if found and not found.origin:  # Or its folders would be looked for again, on `sys.path`.
            found.submodule_search_locations = list(found.submodule_search_locations or ())
        return found

    def _shadows(self, name: str, is_provided: bool) -> bool:
        places = _places_of(sys.modules.get(name))
        may = is_provided or any(not is_library(it) and self.twin_of(it) for it in places)
        found = self.find_spec(name) if places and may else None
        return found is not None and found.origin not in places

    def _holds(self, module: ModuleType) -> bool:
        places = [Path(it) for it in _places_of(module) if not is_library(it)]
        return any(it.is_relative_to(at) for it in places for at in (self.root, *self.folders))


def _places_of(module: ModuleType | None) -> list[str]:
    names = getattr(module, "__dict__", {})
    if file := names.get("__file__"):
        return [file]
    return list(getattr(names.get("__spec__"), "submodule_search_locations", None) or ())


def _taken_out(tops: set[str]) -> dict[str, ModuleType]:
    names = [name for name in sys.modules if name.partition(".")[0] in tops]
    return {name: sys.modules.pop(name) for name in names}


def _file_of(spec: object) -> Path | None:
    source = split_spec(spec)[0] if isinstance(spec, str) else ""
    is_file = source.endswith(".py") or project_of(spec)
    return Path(source).resolve() if is_file and os.path.isfile(source) else None


def _project_of(file: Path) -> Path:
    marked = (at for at in file.parents if any((at / name).exists() for name in _MARKS))
    return next(marked, package_root(file))
