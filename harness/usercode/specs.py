"""Load what a SPEC names: a module, a file, an attribute of either, or a project's graph."""

import ast
import contextlib
import importlib
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from importlib import util
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import TypeVar
from weakref import WeakSet

from ..redaction import SECRETS
from .errors import BadSpec as BadSpec
from .places import Place, shortest
from .project import Project, package_root, project_of, split_project

T = TypeVar("T")

_FORMS = "Write it as module, module:attr, file.py, file.py:attr or langgraph.json:NAME."
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_MACHINERY = (os.path.join(os.path.dirname(__file__), ""), importlib.__file__, contextlib.__file__)

_scripts: WeakSet[ModuleType] = WeakSet()


class NoSuchModule(BadSpec):
    """The SPEC names no module at all, so it may be a slip for some other kind of name."""


def split_spec(spec: str) -> tuple[str, str | None]:
    """The module or file, and the attribute if one is named."""
    if in_project := split_project(spec):
        return in_project
    source, colon, attribute = spec.rpartition(":")
    if not colon or attribute.endswith(".py"):  # A colon may be part of a path.
        return spec, None
    if not source or not _is_dotted_name(attribute):
        raise BadSpec(f"{spec!r} names no attribute of a module. {_FORMS}")
    return source, attribute


def load_spec(spec: str) -> object:
    """The attribute, or the module if none is named. Both are found from the current folder."""
    return load_with_module(spec)[0]


def load_with_module(spec: str) -> tuple[object, ModuleType]:
    project = project_of(spec)
    source, attribute = project.only_graph() if project else split_spec(spec)
    found = module = load_module(source, project)
    for name in attribute.split(".") if attribute else ():
        if not hasattr(found, name):
            nearest = get_close_matches(name, dir(found), n=1)
            remedy = f"Did you mean {nearest[0]!r}?" if nearest else "Name one that it defines."
            raise BadSpec(f"{source} has no attribute {attribute!r}. {remedy}")
        found = getattr(found, name)
    return found, module


def load_module(source: str, project: Project | None = None) -> ModuleType:
    if project is None:
        # The `stepstorm` script, unlike `python -m`, does not look in the current folder.
        _search_first(Path.cwd())
    is_file = source.endswith(".py")
    if not is_file and not _is_dotted_name(source):
        raise NoSuchModule(f"{source!r} is neither a module's name nor a .py file. {_FORMS}")
    try:
        if project:
            module = _load_in(project, source)
        else:
            module = _load_file(Path(source)) if is_file else _import(source)
    except BadSpec as bad:
        if (script := _finished_script(bad.__cause__, source)) is None:
            raise
        _scripts.add(module := sys.modules.setdefault(script.__name__, script))
    SECRETS.learn_modules()
    return module


def is_script(module: ModuleType) -> bool:
    """Whether it exits when it is imported."""
    return module in _scripts


@contextlib.contextmanager
def users_errors(doing: str, but: type[Exception] = BadSpec) -> Iterator[None]:
    """Around the user's code. Its failure is bad input, shown as its own error and place."""
    try:
        yield
    except (BadSpec, but):  # These say all that is needed.
        raise
    except (Exception, SystemExit) as error:
        SECRETS.learn_modules()
        bad = BadSpec(f"{doing} raised {SECRETS.error(error)}{_place(error)}. Fix that first.")
        raise bad from (None if _would_show_a_secret(error) else error)


def users_code(doing: str, code: Callable[[], T]) -> T:
    with users_errors(doing):
        return code()


def _finished_script(error: BaseException | None, source: str) -> ModuleType | None:
    """A file that exits in its last statement has defined everything by then."""
    if not isinstance(error, SystemExit) or not isinstance(error.code, int | None):
        return None
    frames = list(traceback.walk_tb(error.__traceback__))
    for frame, line in frames:
        path, names = Path(frame.f_code.co_filename), frame.f_globals
        is_named = path == Path(source).resolve() or names.get("__name__") == source
        if frame.f_code.co_name == "<module>" and is_named:
            *before, last = ast.parse(path.read_bytes()).body
            if line < last.lineno or not any(isinstance(it, _DEFINITIONS) for it in before):
                return None
            # Python has dropped the module, but its loader's frame still holds it. A copy would
            # not do: the functions would not see what chaos patches in it.
            held = (outer.f_locals.get("module") for outer, _ in frames)
            return next((it for it in held if getattr(it, "__dict__", None) is names), None)
    return None


def _would_show_a_secret(error: BaseException) -> bool:
    """Python prints an error's cause in full. Callers need the cause of an exit."""
    if isinstance(error, SystemExit) and not isinstance(error.code, str):
        return False
    text = "".join(traceback.format_exception(error))
    return bool(SECRETS.data(text) != text)


def _import(name: str) -> ModuleType:
    with users_errors(f"importing {name}"):
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError as error:
            if not f"{name}.".startswith(f"{error.name}."):
                raise
    raise NoSuchModule(
        f"there is no module {name!r}. Install it, or run from the folder that holds it."
    )


def _load_file(given: Path) -> ModuleType:
    if not os.path.isfile(given):
        raise BadSpec(f"there is no file {given}. Give its path from the current folder.")
    path = given.resolve()
    # A file in a package is imported as a part of it, or its relative imports would fail.
    root = package_root(path)
    parts = path.relative_to(root).with_suffix("").parts
    name = ".".join(parts).removesuffix(".__init__")
    _search_first(root)
    if _is_dotted_name(name) and _leads_into(root, parts[0]):
        return _import(name)
    return users_code(f"importing {given}", lambda: _execute(path))


def _load_in(project: Project, source: str) -> ModuleType:
    """As on the server, its folders come after the libraries, and its own is the current one."""
    folders, path = project.import_folders(), (project.folder / source).resolve()
    sys.path += [str(folder) for folder in folders if str(folder) not in sys.path]
    importlib.invalidate_caches()
    if source.endswith(".py") and not path.is_file():
        raise BadSpec(f"there is no file {shortest(str(path))}. Mend its path in {project.file}.")
    with contextlib.chdir(project.folder):
        if not source.endswith(".py"):
            return _import(source)
        # The name by which the project's other modules are likeliest to import it.
        roots = sorted((it for it in path.parents if it in folders), key=package_root(path).__ne__)
        for root in roots:
            parts = path.relative_to(root).with_suffix("").parts
            name = ".".join(parts).removesuffix(".__init__")
            if _is_dotted_name(name) and _leads_into(root, parts[0]):
                return _import(name)
        return users_code(f"importing {source}", lambda: _execute(path))


def _leads_into(root: Path, top: str) -> bool:
    """False if the name is taken, as by the standard library or by a file of another folder."""
    try:
        found = util.find_spec(top)
    except ValueError:
        return False
    own = (root / f"{top}.py", root / top / "__init__.py")
    if found and not found.origin:  # A folder with no `__init__.py`.
        return root / top in (Path(it).resolve() for it in found.submodule_search_locations or ())
    return bool(found and found.origin and Path(found.origin).resolve() in own)


def _execute(path: Path) -> ModuleType:
    """Import the file under a name of its own. Classes can only be pickled if it is registered."""
    names = (f"{path.stem.replace('.', '_')}_{number}" for number in count(1))
    while (name := next(names)) in sys.modules:
        if getattr(sys.modules[name], "__file__", None) == str(path):
            return sys.modules[name]
    found = util.spec_from_file_location(name, path)
    assert found and found.loader
    module = sys.modules[name] = util.module_from_spec(found)
    try:
        found.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _search_first(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    importlib.invalidate_caches()


def _is_dotted_name(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))


def _place(error: BaseException) -> str:
    """The innermost line in the current folder, or else the innermost of all."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((*_MACHINERY, "<"))
    ]
    near = [frame for frame in frames if Path(frame.filename).is_relative_to(Path.cwd())]
    if isinstance(error, SyntaxError) or not frames:  # Its message has the place.
        return ""
    frame = (near or frames)[-1]
    return f" (at {Place(frame.filename, frame.lineno or 0)})"
