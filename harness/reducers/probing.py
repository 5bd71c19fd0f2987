"""Where the hints leave room, finds the readings and layouts that the reducer accepts."""

from random import Random

from .bench import Bench, Raised
from .cases import Source, Writer, can_build
from .clues import Clues
from .fitting import fits
from .guessing import KINDS, KINDS_OF_MOMENT, Layout, first_layouts
from .readings import Reading
from .recipes import build
from .values import thaw

_TRIALS = 16
_GOOD = 0.7


def accepted(
    readings: list[Reading], bench: Bench, clues: Clues, seed: int
) -> list[tuple[int, Layout]]:
    """Indexes of readings, each with a layout. The more telling ones come up several times."""

    def score(index: int, layout: Layout) -> float:
        return _score(Source(readings[index], layout), bench, clues, seed)

    scores: dict[tuple[int, Layout], float] = {}
    for index, reading in enumerate(readings):
        best = max(scores.values(), default=0)
        if reading.fallback and best >= 0.3:
            continue
        layouts = first_layouts(clues) if reading.has_holes else [Layout("str")]
        own = {layout: score(index, layout) for layout in layouts}
        layout = max(own, key=lambda it: (own[it], it.records))
        if own[layout] < _GOOD and reading.has_holes and clues.keys:
            for records in (False, True):
                layout = max(
                    (it for it in own if it.loose.startswith("record") and it.records == records),
                    key=own.__getitem__,
                )
                for key, _ in layout.fields:
                    tried = [layout.with_field(key, kind) for kind in (*KINDS, *KINDS_OF_MOMENT)]
                    layout = max([layout, *tried], key=lambda it: score(index, it))
                own[layout] = score(index, layout)
        scores |= {(index, layout): value for layout, value in own.items()}
    best = max(scores.values())
    if best == 0:
        return [next(iter(scores))]
    kept = [pair for pair, value in scores.items() if value >= best / 2]
    return [pair for pair in kept for _ in range(_weight(pair[1], clues))]


def _weight(layout: Layout, clues: Clues) -> int:
    if layout.loose == "tree":
        return 12 if clues.names & {"isinstance", "type"} else 2
    return 3 if layout.loose.startswith("record") else 1


def _score(source: Source, bench: Bench, clues: Clues, seed: int) -> float:
    """The share of short runs that end in a state of the right type."""
    chance, passed, tried = Random(seed), 0, 0
    for _ in range(_TRIALS * 3):
        writer = Writer(source, clues, seed, chance)
        recipes = (source.reading.empty or writer.state(), writer.update(), writer.update())
        if tried == _TRIALS or not all(map(can_build, recipes)):
            continue
        if not all(build(update) for update in recipes[1:]):  # Anything accepts an empty update.
            continue
        tried += 1
        try:
            state = bench.fold(*(recipe.saved for recipe in recipes))
        except Raised:
            continue
        passed += fits(thaw(state), source.reading.state)
    return passed / max(tried, 1)
