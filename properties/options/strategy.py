"""One graph run twice, with one option changed that should make no difference."""

from ...harness.model.calls import Options
from ...harness.model.scenario import Twin
from ...harness.model.suite import Drawn, Suite
from ..shared.generators.choices import Choices, drawn_from
from ..shared.generators.clients import any_scenario, stream_modes
from ..shared.generators.feature_flags import Feature, draw_flags
from ..shared.generators.graphs import any_graph

_FIXED: tuple[Feature, ...] = (
    *("stream", "concurrency", "sync", "nested"),
    *("faults", "turns", "timeout", "entrypoint"),
)


def _changed(draw: Choices, options: Options) -> Options:
    other_modes = [mode for mode in ("sync", "async", "exit") if mode != options.durability]
    change: dict[str, object] = draw.one(
        {"stream": stream_modes(draw, sync=False)},
        {"stream": stream_modes(draw, sync=False), "stream_subgraphs": True},
        {"durability": draw.pick(other_modes)},
        {"max_concurrency": draw.between(1, 2)},
        {"sync_calls": True},
        {"nested": True},
        {"compile_twice": True},
    )
    return options.model_copy(update=change)


def _one_option_apart(draw: Choices) -> Drawn:
    flags = draw_flags(draw, never=_FIXED)
    plain = any_scenario(flags, any_graph(flags, largest=4))
    twin = Twin(options=plain.options, seed=plain.seed)
    return Drawn(plain.model_copy(update={"options": _changed(draw, plain.options), "twin": twin}))


SUITE = Suite(
    "options",
    "Streaming, durability, concurrency, sync calls and nesting leave the outcome alone",
    drawn_from(_one_option_apart),
    examples=100,
)
