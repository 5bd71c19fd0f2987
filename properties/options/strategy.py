"""One graph run twice, with one option changed that should make no difference."""

from ...harness.model.scenario import Options, Twin
from ...harness.model.suite import Case, Suite
from ..shared.generators.choices import Dice, rolled
from ..shared.generators.clients import any_scenario, stream_modes
from ..shared.generators.feature_sets import Feature, draw_mix
from ..shared.generators.graphs import any_graph

_FIXED: tuple[Feature, ...] = (
    *("stream", "concurrency", "sync", "nested"),
    *("cuts", "turns", "timeout", "entrypoint"),
)


def _changed(dice: Dice, options: Options) -> Options:
    other_modes = [mode for mode in ("sync", "async", "exit") if mode != options.durability]
    change: dict[str, object] = dice.one(
        {"stream": stream_modes(dice, sync=False)},
        {"stream": stream_modes(dice, sync=False), "stream_subgraphs": True},
        {"durability": dice.pick(other_modes)},
        {"max_concurrency": dice.between(1, 2)},
        {"sync_calls": True},
        {"nested": True},
        {"compile_twice": True},
    )
    return options.model_copy(update=change)


def _one_option_apart(dice: Dice) -> Case:
    mix = draw_mix(dice, never=_FIXED)
    plain = any_scenario(mix, any_graph(mix, largest=4))
    twin = Twin(options=plain.options, seed=plain.seed)
    return Case(plain.model_copy(update={"options": _changed(dice, plain.options), "twin": twin}))


SUITE = Suite(
    "options",
    "Streaming, durability, concurrency, sync calls and nesting leave the outcome alone",
    rolled(_one_option_apart),
    examples=100,
)
