"""What each way of breaking a law does to a real run, and the usual fix."""

from typing import NamedTuple


class Explanation(NamedTuple):
    summary: str
    """Stored baselines tell kinds of bug apart by it, so its words must stay."""
    labels: tuple[str, str]
    """For the two values that a violation shows, with `{0}` and `{1}` for its settings."""
    consequence: str
    fix: str


_APPLIED_AGAIN = (
    "Saved writes are applied again when a run resumes or a conditional edge reads the state, so "
    "two views of one step can disagree."
)
_IN_THE_NODE = "in the node, and pass it in the update."

_CLOCK = Explanation(
    "depends on the clock", ("at {0}", "at {1}"), _APPLIED_AGAIN, f"Read the time {_IN_THE_NODE}"
)

_RAISES = Explanation(
    "raises on an input that its hints allow",
    ("state", "it"),
    "An update like this fails the whole step, and no retry policy applies.",
    "Handle the input, or narrow the hints. To refuse it on purpose, raise an error of your own.",
)

BY_KIND = {
    "calls": Explanation(
        "gives different results for the same arguments",
        ("one call", "another call"),
        _APPLIED_AGAIN,
        f"Keep nothing between calls. Make each id or number {_IN_THE_NODE}",
    ),
    "random": Explanation(
        "depends on the random seed",
        ("seed {0}", "seed {1}"),
        _APPLIED_AGAIN,
        f"Draw the random value {_IN_THE_NODE}",
    ),
    "clock": _CLOCK,
    "pause": _CLOCK._replace(labels=("now", "a second later")),
    "hash-seed": Explanation(
        "gives different results in different processes",
        ("PYTHONHASHSEED={0}", "PYTHONHASHSEED={1}"),
        "A run that resumes in another process goes on from a different state.",
        "Do not rely on a set's order or on hash(): use sorted(...) or list(dict.fromkeys(...)).",
    ),
    "state": Explanation(
        "changes the state that it is given",
        ("before", "after"),
        "A conditional edge makes the engine apply an update twice, so it lands twice, and "
        "states that were already streamed or queued for saving change too.",
        "Build a new value, and copy each nested level that you change.",
    ),
    "update": Explanation(
        "changes the update that it is given",
        ("before", "after"),
        "The engine also saves, streams and reapplies that same update, and then meets the "
        "changed one.",
        "Copy the update, or the part of it that you change.",
    ),
    "changed": Explanation(
        "gives another result once the state has been saved and loaded",
        ("unbroken run", "resumed run"),
        "A run that resumes from a checkpoint goes on differently from one that never stopped.",
        "Keep to types that the serializer restores, or convert the state at the top of the "
        "reducer. LangGraph loads tuples as lists, dict subclasses as dicts, and deques without "
        "maxlen.",
    ),
    "unsavable": Explanation(
        "has a state that the checkpoint serializer refuses",
        ("state", "saving it"),
        "A run with a checkpointer fails when it saves this key.",
        "Use plain containers, dataclasses or pydantic models.",
    ),
    "grouping": Explanation(
        "gives another result when two updates are merged first",
        ("one by one", "merged first"),
        "A subgraph or a batch that combines its updates gives its parent a different state.",
        "Keep what a merge needs, such as a sum and a count in place of a mean.",
    ),
    "order": Explanation(
        "depends on the order of updates",
        ("one order", "the other"),
        "Parallel writes are applied in a fixed order, so the result changes when nodes are "
        "renamed, or Sends are listed in another order.",
        "If the order must not matter, sort the result and break ties by value.",
    ),
    "repeat": Explanation(
        "counts a repeated update twice",
        ("once", "twice"),
        "A node or a subgraph that returns values which the state already has duplicates them.",
        "Return only what is new, or give items ids and merge by id.",
    ),
    "batching": Explanation(
        "gives another result when two batches of writes come as one",
        ("two batches", "one batch"),
        "A DeltaChannel saves writes, and replays them in one batch when a thread is loaded. The "
        "next turn, a resume and get_state() then see another value than the run did.",
        "Apply the writes one by one in a loop, and do nothing once for each call.",
    ),
    "raises": _RAISES,
    "raises-type": _RAISES,
    "raises-first": _RAISES._replace(
        summary="raises on the first update",
        consequence="A key starts as an empty value of its type, and the graph's input goes "
        "through the reducer too, so every run fails here.",
        fix="Handle the empty state, as with left.get(key, 0).",
    ),
    "raises-empty": _RAISES._replace(
        summary="raises when the state or the update is empty",
        fix="Handle the empty value. A key starts with one, and a node may find nothing.",
    ),
    "raises-none": _RAISES._replace(
        summary="raises on a None that its hints allow",
        fix="Handle None, as with `left or []`, or take it out of the hints.",
    ),
    "raises-repeat": _RAISES._replace(
        summary="raises when a removal comes twice",
        fix="Skip what is already gone, as pop(key, None) and discard() do.",
    ),
}
HANGS = Explanation(
    "never leaves a loop",
    ("", ""),
    "The run stops for good at this update, since node timeouts do not cover reducers.",
    "Make each loop end on every input.",
)
EFFECTS = Explanation(
    "has an effect",
    ("", ""),
    "That was refused. An engine may apply one update several times, and would do it each time.",
    "Do it in a node.",
)
SUMMARIES = frozenset(it.summary for it in BY_KIND.values())
