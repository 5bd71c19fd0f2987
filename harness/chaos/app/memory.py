"""What stubs and the other hooks remember, where they share their modules with the application.

Each import runs such a module again in the same module object, so that hooks and nodes have the
same globals. Then the variables that a hook uses get their values back: they are the outside world.
"""

import gc
import sys
from collections.abc import Callable, Iterable, Iterator
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from ...usercode.graphs import is_graph
from ..patching import Patch, around

_CONSTANTS = (str, bytes, int, float, type(None), tuple, frozenset)
_CODE = (FunctionType, BuiltinFunctionType, MethodType, CodeType, type)


class HooksMemory:
    def __init__(self, hooks: Iterable[object], modules: list[ModuleType]) -> None:
        self._modules = {(module.__name__, module.__file__): module for module in modules}
        self._used = _Reach(hooks, modules, stops_at=is_graph)
        self._first = {module: dict(vars(module)) for module in modules}
        self._as_imported = {module: dict(vars(module)) for module in modules}
        self._names = {
            module: [name for name in vars(module) if self._used.has_variable(module, name)]
            for module in modules
        }

    def patches(self) -> Iterator[Patch]:
        if self._modules:
            yield SourceFileLoader, "create_module", around(self._create)
            yield SourceFileLoader, "exec_module", around(self._execute)

    def restore(self) -> None:
        """As the first import left them."""
        for module, names in self._first.items():
            vars(module).update(names)

    def shared_with(self, graph: object) -> list[str]:
        """The variables that the application uses too, and so does not lose in a crash."""
        used = self._reach_of(graph)
        return sorted(
            {
                name
                for module, name in self._variables()
                if used.has_variable(module, name)
                if not isinstance(vars(module)[name], _CODE + _CONSTANTS)
            }
        )

    def split_from(self, graph: object) -> str | None:
        """After a second import: a variable whose new value the graph has already taken hold of."""
        held = self._reach_of(graph).objects.keys() - self._used.objects.keys()
        for module, name in self._variables():
            new = self._as_imported[module].get(name)
            parts = _Reach([new], []).objects
            data = (key for key, it in parts.items() if not isinstance(it, _CONSTANTS + _CODE))
            if not held.isdisjoint(data) or (isinstance(new, type) and id(new) in held):
                return name
        return None

    def _reach_of(self, graph: object) -> "_Reach":
        return _Reach([graph] if self._names else [], list(self._names))

    def _variables(self) -> Iterator[tuple[ModuleType, str]]:
        return ((module, name) for module, names in self._names.items() for name in names)

    def _create(self, real: Callable[..., Any], loader: Any, spec: ModuleSpec) -> Any:
        return self._modules.get((spec.name, spec.origin)) or real(loader, spec)

    def _execute(self, real: Callable[..., None], loader: Any, module: ModuleType) -> None:
        if module not in self._names:
            return real(loader, module)
        names, imported = vars(module), self._as_imported[module]
        kept = {name: names[name] for name in self._names[module] if name in names}
        for name, value in list(names.items()):
            # Or `from package import module` would not import it again.
            inner = f"{module.__name__}.{name}"
            if type(value) is ModuleType and value.__name__ == inner and inner not in sys.modules:
                del names[name]
            elif isinstance(value, _CONSTANTS) and value is imported.get(name):
                kept.pop(name, None)  # Only the import sets it, perhaps to something random.
        try:
            real(loader, module)
        finally:
            self._as_imported[module] = dict(names)
            names.update(kept)


class _Reach:
    """All that some objects hold, and that their code names in these modules."""

    def __init__(
        self,
        roots: Iterable[object],
        modules: list[ModuleType],
        stops_at: Callable[[object], bool] = lambda it: False,
    ) -> None:
        self.objects: dict[int, object] = {}
        self._modules = modules
        self._words: set[str] = set()
        self._named: set[tuple[ModuleType, str]] = set()
        pending = list(roots)
        while pending:
            found = pending.pop()
            is_namespace = type(found) is ModuleType or (
                type(found) is dict and "__spec__" in found
            )
            if id(found) not in self.objects and not is_namespace and not stops_at(found):
                self.objects[id(found)] = found
                pending += self._parts(found)

    def has_variable(self, module: ModuleType, name: str) -> bool:
        value = vars(module).get(name)
        if isinstance(value, _CONSTANTS):
            return (module, name) in self._named
        if isinstance(value, type):  # A class is code, unless it holds data of its own.
            data = {key for key, it in vars(value).items() if type(it) in (list, dict, set, int)}
            return id(value) in self.objects and not data.isdisjoint(self._words)
        return id(value) in self.objects and not name.startswith("__")

    def _parts(self, found: Any) -> Iterable[object]:
        if issubclass(type(found), type):
            is_users = any(found.__module__ == module.__name__ for module in self._modules)
            return [*vars(found).values(), *found.__bases__] * is_users
        if type(found) is not FunctionType:
            return gc.get_referents(found)
        defaults = [*(found.__defaults__ or ()), *(found.__kwdefaults__ or {}).values()]
        return [*(found.__closure__ or ()), *defaults, *vars(found).values(), *self._globals(found)]

    def _globals(self, function: FunctionType) -> Iterator[object]:
        if not any(function.__globals__ is vars(module) for module in self._modules):
            return
        words = set(words_of(function.__code__))
        self._words |= words
        own = [function.__globals__.get(word) for word in words]
        for module in self._modules:
            is_named = not words.isdisjoint(module.__name__.split("."))
            if is_named or function.__globals__ is vars(module) or any(it is module for it in own):
                self._named |= {(module, word) for word in words}
                yield from (vars(module)[word] for word in words & vars(module).keys())


def words_of(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from words_of(constant)
