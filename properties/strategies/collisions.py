"""Small graphs in which a few features are made to meet.

Engines break where saved work is taken up again, and where two ways of stopping coincide. That
takes three or four features in one order, which the swarm's independent choices seldom line up.
"""

from ...harness.model.suite import Suite
from . import borders, questions, reentry, stops
from .dice import rolled

MAKERS = (
    questions.uneven_interviews,
    questions.interrupted_interview,
    questions.at_several_depths,
    questions.answered_with_updates,
    questions.from_a_router,
    questions.staggered_tasks,
    reentry.failure_inside,
    reentry.failure_between,
    stops.failing_store,
    stops.aborted_below,
    stops.aborted_handlers,
    stops.aborted_while_failing,
    stops.aborted_queue,
    borders.half_joined,
    reentry.remembered_outcomes,
    borders.cached_again,
    stops.timed_out_caller,
    stops.rival_tasks,
    stops.unsaved_task,
    stops.drained_beside_a_pause,
    stops.crowded,
    borders.resumed_clash,
    borders.untracked_across_a_pause,
    borders.breakpoint_at_a_caller,
    borders.to_the_parent,
    borders.updated_twice,
)

SUITES = (
    Suite(
        "collisions",
        "Small graphs in which retries, pauses, tasks and stops meet, judged by every clause",
        rolled(*MAKERS),
        examples=1250,
        all_clauses=True,
    ),
)
