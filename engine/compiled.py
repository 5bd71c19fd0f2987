"""A graph ready to run: the public calls, each a thin layer over one async core."""

from __future__ import annotations

import copy
import weakref
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from typing import Any, Literal, Self, TypedDict, Unpack

from . import editing, ids, opening, session, snapshots
from .blocking import iterate_blocking, run_blocking
from .cache import InMemoryCache
from .holding import Hold
from .ledger import Ledger
from .plan import Plan
from .run import GraphRun
from .scope import CURRENT, Scope
from .session import Breakpoints, Config, Options, RunControl, Session
from .snapshots import StateSnapshot
from .state import Keys
from .storage.savers import address
from .streaming import Emitter, Outlet, Stream


class CallOptions(TypedDict, total=False):
    """The keyword arguments of `invoke`, `stream` and their async forms."""

    context: Any
    durability: Literal["sync", "async", "exit"] | None
    control: RunControl | None
    stream_mode: str | Sequence[str] | None
    output_keys: Keys
    subgraphs: bool
    interrupt_before: Breakpoints
    interrupt_after: Breakpoints


class CompiledGraph:
    """What `StateGraph.compile` and `entrypoint` return."""

    def __init__(
        self,
        plan: Plan,
        *,
        name: str,
        checkpointer: Any = None,
        cache: InMemoryCache | None = None,
        store: Any = None,
        interrupt_before: Breakpoints = None,
        interrupt_after: Breakpoints = None,
    ) -> None:
        if checkpointer not in (None, False) and not hasattr(checkpointer, "aput_writes"):
            raise TypeError(
                f"checkpointer got {checkpointer!r}. Pass a saver such as InMemorySaver(); for a "
                "subgraph, None to share its parent's or False to save nothing."
            )
        self.plan = plan
        self.name = name
        self.checkpointer = checkpointer
        self.cache = cache
        self.store = store
        self.config: Config = {}
        self._before = session.breakpoint_nodes(interrupt_before, plan)
        self._after = session.breakpoint_nodes(interrupt_after, plan)

    @property
    def has_breakpoints(self) -> bool:
        return bool(self._before or self._after)

    def with_config(self, config: Config | None = None, **settings: Any) -> Self:
        """A copy whose calls start from this config."""
        bound = copy.copy(self)
        bound.config = session.merge_config(self.config, {**(config or {}), **settings})
        return bound

    async def ainvoke(
        self, input: Any, config: Config | None = None, **call: Unpack[CallOptions]
    ) -> Any:
        """Run to the end or the next pause. Other stream modes than "values" give a list."""
        if (call.get("stream_mode") or "values") == "values":
            return await self._run(input, config, call, None)
        return [chunk async for chunk in self.astream(input, config, **call)]

    def astream(
        self, input: Any, config: Config | None = None, **call: Unpack[CallOptions]
    ) -> AsyncGenerator[Any, None]:
        """Run, and yield chunks on the way. The default mode is "updates"."""

        async def generate() -> AsyncGenerator[Any, None]:
            mode = call.get("stream_mode") or "updates"
            stream = Stream(mode, call.get("subgraphs", False), handle)
            async with aclosing(stream.follow(self._run(input, config, call, stream))) as chunks:
                async for chunk in chunks:
                    yield chunk

        generator = generate()
        handle = weakref.ref(generator)
        return generator

    async def aget_state(self, config: Config, *, subgraphs: bool = False) -> StateSnapshot:
        """With `subgraphs`, the `state` of a subgraph's task is a snapshot and not its config."""
        saver, plan, where = self._locate(config)
        found = await saver.aget_tuple(where)
        if found is None:
            return snapshots.empty_snapshot(config)
        is_latest = session.configured(where, "checkpoint_id") is None
        shown = snapshots.snapshot(found, plan, with_results=is_latest)
        if not subgraphs:
            return shown
        tasks = [
            task._replace(state=task.state and await self.aget_state(task.state, subgraphs=True))
            for task in shown.tasks
        ]
        return shown._replace(tasks=tuple(tasks))

    async def aget_state_history(
        self,
        config: Config,
        *,
        filter: dict[str, Any] | None = None,
        before: Config | None = None,
        limit: int | None = None,
    ) -> AsyncGenerator[StateSnapshot, None]:
        """The thread's checkpoints, latest first."""
        saver, plan, where = self._locate(config)
        async for found in saver.alist(where, filter=filter, before=before, limit=limit):
            yield snapshots.snapshot(found, plan, with_results=False)

    async def aupdate_state(
        self, config: Config, values: Any, as_node: str | None = None
    ) -> dict[str, Any]:
        """Fold `values` into the thread, and return the config of the resulting checkpoint."""
        if self._locate(config)[1] is not self.plan:
            raise ValueError("A subgraph's state cannot be edited. Pass the top graph's config.")
        run = self._root_run(config, {}, [])
        async with Hold(run, None):
            await editing.update_thread(run, values, as_node)
        return address(run.session.thread_id, "", run.position.id)

    def clear_cache(self, nodes: Sequence[str] | None = None) -> None:
        """Forget the cached results of these nodes, or of all the graph's nodes."""
        if self.cache is not None:
            self.cache.clear(nodes or self.plan.nodes)

    async def aclear_cache(self, nodes: Sequence[str] | None = None) -> None:
        self.clear_cache(nodes)

    def invoke(self, input: Any, config: Config | None = None, **call: Unpack[CallOptions]) -> Any:
        return run_blocking(self.ainvoke(input, config, **call))

    def stream(
        self, input: Any, config: Config | None = None, **call: Unpack[CallOptions]
    ) -> Iterator[Any]:
        return iterate_blocking(self.astream(input, config, **call))

    def get_state(self, config: Config, *, subgraphs: bool = False) -> StateSnapshot:
        return run_blocking(self.aget_state(config, subgraphs=subgraphs))

    def get_state_history(self, config: Config, **selection: Any) -> Iterator[StateSnapshot]:
        return iterate_blocking(self.aget_state_history(config, **selection))

    def update_state(
        self, config: Config, values: Any, as_node: str | None = None
    ) -> dict[str, Any]:
        return run_blocking(self.aupdate_state(config, values, as_node))

    async def _run(
        self, given: Any, config: Config | None, call: CallOptions, stream: Stream | None
    ) -> Any:
        _check_call(call)
        outlets = [] if stream is None else [Outlet(stream, (), call.get("output_keys"))]
        parent = self._enclosing_attempt(config)
        if parent is not None:
            run = self._nested_run(parent, config, call, outlets)
            return await parent.run_child(_run_subgraph(run, given, parent))
        run = self._root_run(config, call, outlets)
        async with Hold(run, stream):
            await opening.open_root(run, given)
            return await run.execute()

    def _enclosing_attempt(self, config: Config | None) -> Scope | None:
        """The attempt that this call is part of. A thread of its own makes it independent."""
        scope = CURRENT.get()
        if scope is None or not (scope.is_open or scope.abandoned):
            return None
        thread_id = session.configured(session.merge_config(self.config, config), "thread_id")
        if self.checkpointer and thread_id is not None:
            return scope if str(thread_id) == scope.run.session.thread_id else None
        return scope

    def _root_run(self, given: Config | None, call: CallOptions, outlets: list[Outlet]) -> GraphRun:
        config = session.merge_config(self.config, given)
        saver = None if self.checkpointer is False else self.checkpointer
        thread_id = None if saver is None else session.thread_of(config)
        options = self._options(config, call, None)
        shared = Session(saver, thread_id, call.get("durability"))
        ledger = Ledger(self.plan, shared.journal, thread_id, "", None)
        ledger.labels = session.labels_of(config)
        return GraphRun(shared, ledger, options, Emitter(self.plan.layout, outlets), None)

    def _nested_run(
        self, parent: Scope, given: Config | None, call: CallOptions, outlets: list[Outlet]
    ) -> GraphRun:
        outer, shared = parent.run, parent.run.session
        config = session.merge_config(
            session.merge_config(outer.options.config, given), self.config
        )
        options = self._options(config, call, outer.options)
        ns = ids.call_namespace(parent.namespace(), parent.generation, parent.next_call(None))
        journal = None if self.checkpointer is False else outer.ledger.journal
        ledger = Ledger(self.plan, journal, shared.thread_id, ns, outer.ledger)
        path = ns.removeprefix(outer.ledger.ns).lstrip("|").split("|")
        emitter = Emitter(self.plan.layout, [*outlets, *outer.emitter.for_subgraph(path)])
        return GraphRun(shared, ledger, options, emitter, parent)

    def _options(self, config: Config, call: CallOptions, outer: Options | None) -> Options:
        context = session.coerce_context(call.get("context"), self.plan.context_schema)
        before, after = call.get("interrupt_before"), call.get("interrupt_after")
        return Options(
            config=config,
            context=outer.context if context is None and outer else context,
            control=call.get("control") or (outer.control if outer else RunControl()),
            recursion_limit=session.recursion_limit(config),
            max_concurrency=session.positive_setting(config, "max_concurrency"),
            interrupt_before=session.breakpoint_nodes(before, self.plan) or self._before,
            interrupt_after=session.breakpoint_nodes(after, self.plan) or self._after,
            output_keys=session.checked_keys(call.get("output_keys"), self.plan),
            cache=outer.cache if self.cache is None and outer else self.cache,
            store=outer.store if self.store is None and outer else self.store,
        )

    def _locate(self, given: Config) -> tuple[Any, Plan, Config]:
        """The saver, and the graph or subgraph that a config names, with its address."""
        if self.checkpointer in (None, False):
            raise ValueError("This graph saves no state. Compile it with a checkpointer.")
        config = session.merge_config(self.config, given)
        checkpoint_id = session.configured(config, "checkpoint_id")
        ns = session.configured(config, "checkpoint_ns") or ""
        # A node's own config names a namespace too, which is no subgraph's.
        nested = snapshots.plan_at(self.plan, ns)
        where = address(session.thread_of(config), ns if nested else "", checkpoint_id)
        return self.checkpointer, nested or self.plan, where


async def _run_subgraph(run: GraphRun, given: Any, parent: Scope) -> Any:
    await opening.open_subgraph(run, given, may_be_saved=parent.run.ledger.saved is not None)
    return await run.execute()


def _check_call(call: CallOptions) -> None:
    known = CallOptions.__annotations__
    for name in call:
        if name not in known:
            raise TypeError(f"There is no option {name!r}. Use some of {list(known)}.")
    if call.get("durability") not in (None, "sync", "async", "exit"):
        raise ValueError(f"durability got {call['durability']!r}. Use 'sync', 'async' or 'exit'.")
