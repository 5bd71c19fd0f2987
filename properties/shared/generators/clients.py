"""Checkpointers, options and client behaviour to go with a generated graph."""

from pydantic import JsonValue

from ....harness.model.calls import Anchor, Call, Cut, CutKind, Options, StreamMode
from ....harness.model.graph import Graph
from ....harness.model.scenario import Scenario, Store
from .choices import Choices
from .feature_flags import FeatureFlags

_LATENCIES_MS = (0, 0, 5, 45, 400, 2500)


def fault_kinds(flags: FeatureFlags) -> tuple[CutKind, ...]:
    """Weighted by repetition. A sync call cannot be aborted."""
    kinds: tuple[CutKind, ...] = ("crash", "crash", "drain", "store-error", "store-outage")
    return kinds if "sync" in flags else (*kinds, "abort", "abort")


def any_scenario(flags: FeatureFlags, graph: Graph) -> Scenario:
    return Scenario(
        graph=graph,
        calls=_calls(flags, graph),
        store=_checkpointer(flags),
        heal=True,
        options=_options(flags),
        seed=flags.draw.seed(),
    )


def _checkpointer(flags: FeatureFlags) -> Store:
    draw = flags.draw

    def latencies() -> tuple[int, ...]:
        return draw.several(1, 3, lambda: draw.pick(_LATENCIES_MS)) if "slow-store" in flags else ()

    kind = draw.one("memory", "memory", "memory", "sqlite")
    return Store(kind=kind, checkpoint_ms=latencies(), writes_ms=latencies())


def stream_modes(draw: Choices, *, sync: bool) -> tuple[StreamMode, ...]:
    modes: tuple[StreamMode, ...] = draw.one(("values",), ("updates",), ("values", "updates"))
    return modes if sync or draw.chance(50) else (*modes, "custom")


def _options(flags: FeatureFlags) -> Options:
    draw, sync = flags.draw, "sync" in flags
    return Options(
        durability=draw.one(None, "sync", "async", "exit"),
        sync_calls=sync,
        stream=stream_modes(draw, sync=sync) if "stream" in flags else (),
        stream_subgraphs=not sync and flags.uses("stream", 35),
        max_concurrency=draw.between(1, 3) if "concurrency" in flags else None,
        nested="nested" in flags,
        cache="cache" in flags,
    )


def _calls(flags: FeatureFlags, graph: Graph) -> tuple[Call, ...]:
    draw = flags.draw
    later = draw.between(0, 4 if "interrupt" in flags or "faults" in flags else 1)
    calls = [Call(cut=_fault(flags, graph)), *(_follow_up(flags, graph) for _ in range(later))]
    if "turns" in flags:
        calls.append(Call(cut=_fault(flags, graph)))
    return tuple(calls)


def _follow_up(flags: FeatureFlags, graph: Graph) -> Call:
    draw, cut = flags.draw, _fault(flags, graph)
    if flags.uses("repeat", 40):
        return Call(action="repeat", cut=cut)
    if "interrupt" not in flags:
        return Call(action="resume", cut=cut)
    return Call(
        action="resume",
        cut=cut,
        answer=draw.one("all", "all", "all", "first", "last", "none"),
        values=draw.several(1, 2, lambda: _answer(draw)) if draw.chance(30) else (),
        by_id=draw.chance(35),
        with_update=flags.uses("turns", 35),
    )


def _answer(draw: Choices) -> JsonValue:
    text = draw.text()
    falsy: list[JsonValue] = [False, 0, "", None, [], {}]
    others: list[JsonValue] = [0.5, True, text, [text, None], {"ok": [text]}]
    return draw.pick(falsy + others)


def _fault(flags: FeatureFlags, graph: Graph) -> Cut | None:
    """Aimed blindly. The runner adds faults at moments that it has seen a call reach."""
    if not flags.uses("faults", 55):
        return None
    draw = flags.draw
    anchor = Anchor(
        label=draw.one(None, *(node.name for node in graph.nodes)),
        saves=draw.one(0, 0, 1, 2, 3, 4),
        delay_ms=0 if "sync" in flags else draw.one(0, 0, 7, 53),
    )
    return Cut(kind=draw.pick(fault_kinds(flags)), at=anchor)
