"""Make one call on a compiled graph, and collect what comes back to the caller."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..model.calls import ClientAction, Options
from ..model.history import Streamed, Values
from .recorder import Recorder
from .values import as_json, state_values

INTERRUPTS = "__interrupt__"


def interrupt_ids(interrupts: Iterable[Any]) -> dict[str, str]:
    return {interrupt.value["question"]: interrupt.id for interrupt in interrupts}


@dataclass(slots=True)
class Reply:
    recorder: Recorder
    options: Options
    values: Values | None = None
    interrupts: dict[str, str] = field(default_factory=dict)
    only_reads: bool = False
    """Then the interrupts of the call before it are still open."""

    async def run(self, graph: Any, input: Any, config: Values, keywords: Values) -> None:
        if self.options.stream:
            chunks = self._method(graph, "stream")(input, config=config, **keywords)
            await self._each(chunks, self._take)
        else:
            result = self._method(graph, "invoke")(input, config=config, **keywords)
            self.values = self._split(result if self.options.sync_calls else await result)

    async def call(
        self, graph: Any, action: ClientAction, config: Values, input: Any, goto: str | None
    ) -> None:
        """Call the action's own method."""
        self.only_reads = action.reads_states
        sent = () if action.sends == "nothing" else (input,)
        keywords = {action.goto_as: goto} if action.goto_as else {}
        result = self._method(graph, action.python)(config, *sent, **keywords)
        if action.reads_states:
            logs: list[Any] = []
            self.values = {"logs": logs}
            await self._each(result, lambda state: logs.append(as_json(state.values.get("log"))))
        elif not self.options.sync_calls:
            await result

    def _method(self, graph: Any, name: str | None) -> Any:
        return getattr(graph, f"{'' if self.options.sync_calls else 'a'}{name}")

    async def _each(self, items: Any, take: Callable[[Any], None]) -> None:
        if self.options.sync_calls:
            for item in items:
                take(item)
        else:
            async for item in items:
                take(item)

    def _take(self, part: tuple[Any, ...]) -> None:
        *namespace, mode, chunk = part
        from_subgraph = any(namespace)
        if from_subgraph or mode == "custom":
            shown = as_json(_without_interrupts(chunk))
        else:
            shown = self._split(chunk)
        # A chunk that only carries interrupts says nothing about the state.
        if mode == "values" and not from_subgraph and (shown or self.values is None):
            self.values = shown
        self.recorder.record(Streamed, mode=mode, chunk=shown, from_subgraph=from_subgraph)

    def _split(self, result: Any) -> Values:
        if isinstance(result, Mapping):
            self.interrupts |= interrupt_ids(result.get(INTERRUPTS, ()))
        return state_values(_without_interrupts(result))


def _without_interrupts(chunk: Any) -> Any:
    if not isinstance(chunk, Mapping):
        return chunk
    return {key: value for key, value in chunk.items() if key != INTERRUPTS}
