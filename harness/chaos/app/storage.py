"""What outlives a process of a trial: its checkpoints and its store."""

import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from ...usercode.factories import in_memory_store, takes_store


@dataclass(slots=True)
class Storage:
    """The first process of a trial fills in what is None."""

    saver: Any = None
    store: Any = None
    _is_factorys: bool = False

    @contextmanager
    def opened(self, source: Any, modules: Callable[[], list[ModuleType]]) -> Iterator[Any]:
        """For one process, once it has imported. It gives the store that a factory gets."""
        self._is_factorys = source.is_factory and takes_store(source.found)
        if self._is_factorys and self.store is None:
            self.store = in_memory_store()
        yield self.store

    def connected(self, graph: Any, saver: Any) -> Any:
        if self.saver is None:
            serde = graph.checkpointer is not saver and getattr(graph.checkpointer, "serde", None)
            self.saver = type(saver)(serde=serde) if serde else saver
        graph.checkpointer = self.saver
        if self.store is None:
            self.store = graph.store
        elif graph.store is None or not self._is_factorys:
            graph.store = self.store
        if type(graph.cache).__name__ == "InMemoryCache":  # It lives and dies with its process.
            graph.cache = type(graph.cache)()
        return graph

    def packed(self) -> bytes:
        """For the next real process. A factory is given a store in place of a durable one."""
        if self.store is None or not self._is_factorys:
            return b""
        items = self.store.search((), limit=sys.maxsize)
        return pickle.dumps([(item.namespace, item.key, item.value) for item in items])

    def unpack(self, packed: bytes) -> None:
        if packed:
            self.store = in_memory_store()
            for item in pickle.loads(packed):
                self.store.put(*item)
