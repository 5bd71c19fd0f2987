"""Small graphs in which a few features are made to meet.

Engines break where saved work is taken up again, and where two ways of stopping coincide. That
takes three or four features in one order, which the swarm's independent choices seldom line up.
"""

from collections import Counter

from ...harness.model.suite import Suite
from ..shared.generators.choices import drawn_from
from . import interrupts, reentry, stops, superstep_ends

# A generator with many variations, few of them telling, is drawn more often.
WEIGHTS = {
    superstep_ends.updated_twice: 3,
    superstep_ends.resumed_clash: 10,
    superstep_ends.half_joined: 3,
    superstep_ends.joined_by_a_handler: 2,
    superstep_ends.untracked_across_a_pause: 1,
    superstep_ends.breakpoint_at_a_caller: 4,
    superstep_ends.to_the_parent: 7,
    superstep_ends.cached_again: 1,
    interrupts.uneven_interrupts: 5,
    interrupts.failure_between_interrupts: 7,
    interrupts.answered_in_part: 2,
    interrupts.at_several_depths: 6,
    interrupts.answered_with_updates: 2,
    interrupts.from_a_router: 2,
    reentry.failure_inside: 8,
    reentry.failure_between: 6,
    reentry.remembered_outcomes: 2,
    reentry.outlived_by_a_task: 4,
    reentry.plain_error_resumed: 2,
    stops.failing_checkpointer: 6,
    stops.aborted_below: 1,
    stops.aborted_handlers: 1,
    stops.aborted_while_failing: 4,
    stops.aborted_queue: 3,
    stops.timed_out_caller: 1,
    stops.rival_tasks: 5,
    stops.unsaved_task: 6,
    stops.drained_beside_a_pause: 2,
    stops.crowded: 1,
}

SUITE = Suite(
    "collisions",
    "Small graphs in which retries, pauses, tasks and stops meet, judged by every clause",
    drawn_from(*Counter(WEIGHTS).elements()),
    examples=1500,
    all_clauses=True,
)
