"""Small graphs in which a few features are made to meet.

Engines break where saved work is taken up again, and where two ways of stopping coincide. That
takes three or four features in one order, which the swarm's independent choices seldom line up.
"""

from collections import Counter

from ...harness.model.suite import Suite
from . import borders, questions, reentry, stops
from .dice import rolled

# A generator with many variations, few of them telling, gets more of the cases.
WEIGHTS = {
    borders.updated_twice: 3,
    borders.resumed_clash: 10,
    borders.half_joined: 3,
    borders.joined_by_a_handler: 2,
    borders.untracked_across_a_pause: 1,
    borders.breakpoint_at_a_caller: 4,
    borders.to_the_parent: 7,
    borders.cached_again: 1,
    questions.uneven_interviews: 5,
    questions.interrupted_interview: 7,
    questions.answered_in_part: 2,
    questions.at_several_depths: 6,
    questions.answered_with_updates: 2,
    questions.from_a_router: 2,
    reentry.failure_inside: 8,
    reentry.failure_between: 6,
    reentry.remembered_outcomes: 2,
    reentry.outlived_by_a_task: 4,
    reentry.plain_error_resumed: 2,
    stops.failing_store: 6,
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

SUITES = (
    Suite(
        "collisions",
        "Small graphs in which retries, pauses, tasks and stops meet, judged by every clause",
        rolled(*Counter(WEIGHTS).elements()),
        examples=1500,
        all_clauses=True,
    ),
)
