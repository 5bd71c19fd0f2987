"""Stores, options and client behaviour to go with a generated graph."""

from pydantic import JsonValue

from ....harness.model.graph import Graph
from ....harness.model.scenario import (
    Anchor,
    Call,
    Cut,
    CutKind,
    Options,
    Scenario,
    Store,
    StreamMode,
)
from .choices import Dice
from .feature_sets import Mix

_LATENCIES_MS = (0, 0, 5, 45, 400, 2500)


def cut_kinds(mix: Mix) -> tuple[CutKind, ...]:
    """Weighted by repetition. A sync call cannot be aborted."""
    kinds: tuple[CutKind, ...] = ("crash", "crash", "drain", "store-error", "store-outage")
    return kinds if "sync" in mix else (*kinds, "abort", "abort")


def any_scenario(mix: Mix, graph: Graph) -> Scenario:
    return Scenario(
        graph=graph,
        calls=_calls(mix, graph),
        store=_store(mix),
        heal=True,
        options=_options(mix),
        seed=mix.dice.seed(),
    )


def _store(mix: Mix) -> Store:
    dice = mix.dice

    def latencies() -> tuple[int, ...]:
        return dice.several(1, 3, lambda: dice.pick(_LATENCIES_MS)) if "slow-store" in mix else ()

    kind = dice.one("memory", "memory", "memory", "sqlite")
    return Store(kind=kind, checkpoint_ms=latencies(), writes_ms=latencies())


def stream_modes(dice: Dice, *, sync: bool) -> tuple[StreamMode, ...]:
    modes: tuple[StreamMode, ...] = dice.one(("values",), ("updates",), ("values", "updates"))
    return modes if sync or dice.chance(50) else (*modes, "custom")


def _options(mix: Mix) -> Options:
    dice, sync = mix.dice, "sync" in mix
    return Options(
        durability=dice.one(None, "sync", "async", "exit"),
        sync_calls=sync,
        stream=stream_modes(dice, sync=sync) if "stream" in mix else (),
        stream_subgraphs=not sync and mix.uses("stream", 35),
        max_concurrency=dice.between(1, 3) if "concurrency" in mix else None,
        nested="nested" in mix,
        cache="cache" in mix,
    )


def _calls(mix: Mix, graph: Graph) -> tuple[Call, ...]:
    dice = mix.dice
    later = dice.between(0, 4 if "interrupt" in mix or "cuts" in mix else 1)
    calls = [Call(cut=_cut(mix, graph)), *(_follow_up(mix, graph) for _ in range(later))]
    if "turns" in mix:
        calls.append(Call(cut=_cut(mix, graph)))
    return tuple(calls)


def _follow_up(mix: Mix, graph: Graph) -> Call:
    dice, cut = mix.dice, _cut(mix, graph)
    if mix.uses("repeat", 40):
        return Call(action="repeat", cut=cut)
    if "interrupt" not in mix:
        return Call(action="resume", cut=cut)
    return Call(
        action="resume",
        cut=cut,
        answer=dice.one("all", "all", "all", "first", "last", "none"),
        values=dice.several(1, 2, lambda: _answer(dice)) if dice.chance(30) else (),
        by_id=dice.chance(35),
        with_update=mix.uses("turns", 35),
    )


def _answer(dice: Dice) -> JsonValue:
    text = dice.text()
    falsy: list[JsonValue] = [False, 0, "", None, [], {}]
    others: list[JsonValue] = [0.5, True, text, [text, None], {"ok": [text]}]
    return dice.pick(falsy + others)


def _cut(mix: Mix, graph: Graph) -> Cut | None:
    """Aimed blindly. The runner adds cuts at moments that it has seen a call reach."""
    if not mix.uses("cuts", 55):
        return None
    dice = mix.dice
    anchor = Anchor(
        label=dice.one(None, *(node.name for node in graph.nodes)),
        saves=dice.one(0, 0, 1, 2, 3, 4),
        delay_ms=0 if "sync" in mix else dice.one(0, 0, 7, 53),
    )
    return Cut(kind=dice.pick(cut_kinds(mix)), at=anchor)
