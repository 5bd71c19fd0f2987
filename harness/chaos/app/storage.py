"""What outlives a process of a trial: its checkpoints, its stores and its throwaway databases.

An `InMemoryStore` stands for the durable store of a deployment. For the length of a trial it
holds the trial's items in place of its own, so it does not matter by which name a node reaches it.
"""

import copy
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from ...langgraph_hooks import swap_contents
from ...usercode.factories import takes_store
from ...usercode.specs import users_errors
from ..patching import Patch, around, patched

Watch = Callable[[Sequence[Any], bool], AbstractContextManager[object]]
"""Surrounds a batch of operations. It is told whether their store outlives a crash."""

_GRAPHS = "the graph's"
_SUPPLIED = "supplied"


@dataclass(slots=True)
class _Process:
    index: Any = None
    modules: Callable[[], list[ModuleType]] = list
    is_served: bool = False
    """By LangGraph's server, which puts its own store in the place of the graph's."""
    pickles: bool = False
    """So does that server with what msgpack refuses, unless it is told not to."""
    supplied: Any = None
    names: dict[int, str] = field(default_factory=dict)
    """Of the stores in use, by their ids. One that the next process could not find has none."""
    stores: dict[str, Any] = field(default_factory=dict)
    """Those with a name."""


@dataclass(slots=True)
class Storage:
    """The first process of a trial fills in what is None."""

    saver: Any = None
    databases: dict[str, bytes] = field(default_factory=dict)
    """The SQLite databases in memory or in temporary files that the trial has changed."""
    watch: Watch = lambda operations, lasts: nullcontext()
    notes: set[str] = field(default_factory=set)
    _contents: dict[str, Any] = field(default_factory=dict)
    _custom_store: Any = None
    _graphs_store: str = ""
    """Its name in the first process. After a deployment, another variable may hold it."""
    _serde: Any = None
    _process: _Process = field(default_factory=_Process)
    undo: ExitStack = field(default_factory=ExitStack)
    """Gives the application's own objects back what they held. A ledger may read them before."""

    @contextmanager
    def opened(self, source: Any, modules: Callable[[], list[ModuleType]]) -> Iterator[Any]:
        """For one process, once it has imported. It gives the store that a factory gets."""
        self._contents |= self._in_use()
        is_served = bool(source.project)
        pickles = is_served and source.project.pickles
        self._process = _Process(source.store_index, modules, is_served, pickles)
        with patched(self._patches()):
            yield self._supplied() if source.is_factory and takes_store(source.found) else None

    def connected(self, graph: Any, saver: Any) -> Any:
        if self.saver is None:
            self.saver = saver
        if hasattr(saver, "serde") and saver.serde in (
            getattr(type(saver), "serde", None),
            self._serde,
        ):
            # Each process's own, since it may know the application's classes.
            saver.serde = self._serde = self._serde_of(graph, saver)
        graph.checkpointer = self.saver
        if graph.store is None:
            graph.store = self._supplied()
        elif _is_in_memory(graph.store):
            self._use(graph.store, _GRAPHS)
        elif self._process.is_served:
            graph.store = self._supplied()
        elif not self._process.supplied and not _is_langgraphs(graph.store):
            self.notes.add(
                f"Not tested: writes to the {type(graph.store).__name__} that is the graph's "
                "store, apart from its requests, statements and files."
            )
            # It may hold its items in itself.
            if self._custom_store is None:
                self._custom_store = graph.store
            graph.store = self._custom_store
        if type(graph.cache).__name__ == "InMemoryCache":  # It lives and dies with its process.
            graph.cache = type(graph.cache)()
        return graph

    def packed(self) -> bytes:
        """For the next real process."""
        return pickle.dumps((self._contents | self._in_use(), self.databases))

    def unpack(self, packed: bytes) -> None:
        if packed:
            self._contents, self.databases = pickle.loads(packed)

    def _serde_of(self, graph: Any, saver: Any) -> Any:
        if graph.checkpointer is not saver and hasattr(graph.checkpointer, "serde"):
            return graph.checkpointer.serde
        if not self._process.pickles:
            return type(saver).serde
        from .on_langgraph import ServersSerializer

        return ServersSerializer(pickle_fallback=True)

    def _in_use(self) -> dict[str, Any]:
        return {name: swap_contents(store) for name, store in self._process.stores.items()}

    def _supplied(self) -> Any:
        """As LangGraph's server supplies one. None if the application does not use LangGraph."""
        process = self._process
        if process.supplied is None and (kind := _in_memory_kind()):
            kind = type(kind.__name__, (kind,), {"supports_ttl": True})  # No item expires.
            with users_errors("making the store's index"):
                process.supplied = kind(index=process.index and dict(process.index))
            self._use(process.supplied, _SUPPLIED)
        return process.supplied

    def _patches(self) -> Iterator[Patch]:
        # As with a database, what a node does to a value changes nothing until it is put.
        def batch(real: Any, store: Any, ops: Any) -> Any:
            with self.watch(ops := list(map(_copied, ops)), self._use(store)):
                return list(map(_copied, real(store, ops)))

        async def abatch(real: Any, store: Any, ops: Any) -> Any:
            with self.watch(ops := list(map(_copied, ops)), self._use(store)):
                return list(map(_copied, await real(store, ops)))

        if kind := _in_memory_kind():
            yield kind, "batch", around(batch)
            yield kind, "abatch", around(abatch)

    def _use(self, store: Any, role: str = "") -> bool:
        """Gives it the trial's items, once. Returns whether those outlive a crash."""
        process = self._process
        known = process.names.get(id(store))
        if known is not None and (known or not role):
            return bool(known)
        name = role if role == _SUPPLIED else self._name(store) or role
        if role == _GRAPHS:
            name = self._graphs_store = self._graphs_store or name
        process.names[id(store)] = name
        self.undo.callback(swap_contents, store, swap_contents(store, self._contents.get(name)))
        if name:
            process.stores[name] = store
        return bool(name)

    def _name(self, store: Any) -> str:
        """A module's variable, or an attribute of one."""
        found = [
            f"{module.__name__}:{name}.{attribute}"
            for module in self._process.modules()
            for name, value in list(vars(module).items())
            for attribute, part in [("", value), *_attributes(value).items()]
            if part is store
        ]
        return min(found, default="")


def _attributes(value: Any) -> dict[str, Any]:
    with suppress(AttributeError):  # Not by `getattr`, which a lazy proxy would act on.
        return {} if type(value) is ModuleType else dict(object.__getattribute__(value, "__dict__"))
    return {}


def _in_memory_kind() -> Any:
    if "langgraph.store.base" not in sys.modules:
        return None
    from langgraph.store.memory import InMemoryStore

    return InMemoryStore


def _is_in_memory(store: Any) -> bool:
    return isinstance(store, _in_memory_kind() or ())


def _is_langgraphs(store: Any) -> bool:
    return type(store).__module__.startswith("langgraph.store.")


def _copied(value: Any) -> Any:
    try:
        return copy.deepcopy(value)
    except (TypeError, copy.Error):  # It holds a lock or a client, as only this store allows.
        return value
