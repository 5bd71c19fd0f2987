"""Make one call on a compiled graph, and collect what comes back to the caller."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..model.history import Streamed, Values
from ..model.scenario import Options
from .recorder import Recorder
from .values import as_json, state_values

INTERRUPTS = "__interrupt__"


def questions_in(interrupts: Iterable[Any]) -> dict[str, str]:
    return {interrupt.value["question"]: interrupt.id for interrupt in interrupts}


@dataclass(slots=True)
class Reply:
    recorder: Recorder
    options: Options
    values: Values | None = None
    questions: dict[str, str] = field(default_factory=dict)

    async def collect(self, graph: Any, input: Any, arguments: Values) -> None:
        options = self.options
        if not options.stream:
            call = graph.invoke if options.sync_calls else graph.ainvoke
            result = call(input, **arguments)
            self.values = self._split(result if options.sync_calls else await result)
            return
        modes = {"stream_mode": list(options.stream), "subgraphs": options.stream_subgraphs}
        if options.sync_calls:
            for part in graph.stream(input, **arguments, **modes):
                self._take(part)
        else:
            async for part in graph.astream(input, **arguments, **modes):
                self._take(part)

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
        self.recorder.witness(Streamed, mode=mode, chunk=shown, from_subgraph=from_subgraph)

    def _split(self, result: Any) -> Values:
        if isinstance(result, Mapping):
            self.questions |= questions_in(result.get(INTERRUPTS, ()))
        return state_values(_without_interrupts(result))


def _without_interrupts(chunk: Any) -> Any:
    if not isinstance(chunk, Mapping):
        return chunk
    return {key: value for key, value in chunk.items() if key != INTERRUPTS}
