"""Which faults are likeliest to show a bug, for a sweep that may not have time for all."""

from collections import Counter
from collections.abc import Sequence

from .faults import KINDS, Fault, Point
from .judge.views import View

FIRST = (0, 0)
"""The rank of the likeliest fault at each place. A sweep that leaves one out proves nothing."""


def ranks(points: Sequence[Point], bases: Sequence[View]) -> list[tuple[int, ...]]:
    """Lower is sooner. Within a tier, every place gets one fault before any gets a second."""
    turns = Counter[object]()
    ranked: list[tuple[int, ...]] = []
    for point, base in zip(points, bases, strict=True):
        tier = _tier(fault := point.faults[-1], base)
        place = (tier, point.choices, fault.nodes, fault.endpoint)
        ranked.append((tier, turns[place]))
        turns[place] += 1
    return ranked


def likeliest(points: Sequence[Point], base: View) -> list[Point]:
    """At each place, one of each kind that makes work happen again, or reaches a handler."""
    firsts: dict[object, Point] = {}
    for point in points:
        fault = point.faults[-1]
        is_plain = not (point.has_new_message or point.has_bad_answer or fault.slow_store)
        if is_plain and _tier(fault, base) <= 1:
            firsts.setdefault((fault.nodes, fault.endpoint, fault.moment, fault.kind), point)
    return list(firsts.values())


def _tier(fault: Fault, base: View) -> int:
    writes = {(sent.attempt.node, sent.endpoint) for sent in base.commits}
    at_a_write = any((node, fault.endpoint) in writes for node in fault.nodes)
    in_a_writer = any(node in fault.nodes for node, _ in writes)
    kind = KINDS[fault.kind]
    if fault.real_signal:
        return 4
    # Few in number, and each shows harm that no other fault does.
    if fault.new_message or kind.is_bad_answer:
        return 1
    # A write that is done and not known to be is what gets repeated.
    if (at_a_write and kind.name in ("lost", "crash")) or kind.name in ("steady", "outage"):
        return 0
    # These make a node start again, or hand over to its handler.
    if fault.moment == "end" and (in_a_writer or not kind.stops):
        return 1
    if fault.lasting and (kind.name == "error" or kind.status == 503):
        return 1
    if at_a_write or fault.moment == "end":
        return 2
    return 3 if kind.name in ("crash", "hang", "401") else 4
