"""Advice on a model that is asked again: without a limit, or after a person has approved."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...report.words import listed
from ..faults import PERSISTENCE
from ..log import Log
from .models import asked_twice, mistake_in
from .violation import Violation

UNBOUNDED = "unbounded-retries"
_MISTAKES = {
    "tool-errors": "a tool call that fails",
    "empty": "an empty answer",
    "capped": "an answer that is cut off",
    "bad-arguments": "arguments that are not JSON",
    "prose": "prose in place of a structure",
}
_IN_AN_AGENT = "Give the agent a ModelCallLimitMiddleware with a run_limit."
_IN_A_GRAPH = "Count the tries, in the loop or in the state, and stop after a few."


def unbounded_retries(log: Log) -> Iterator[Violation]:
    bad = [sent for sent in log.exchanges if sent.fault.is_bad_answer]
    is_at_the_limit = any(call.detail.startswith("GraphRecursionError") for call in log.calls)
    if len(bad) >= PERSISTENCE or (len(bad) > 1 and is_at_the_limit):
        attempt, mistake = bad[0].attempt, mistake_in(bad[0])
        end = "until the recursion limit" if is_at_the_limit else "with no sign of a limit"
        summary = (
            f"A model that keeps giving {_MISTAKES[mistake]} is asked again and again, {end}. "
            f"It was asked {len(bad)} times in a row."
        )
        remedy = _IN_AN_AGENT if attempt.module.startswith("langchain.agents") else _IN_A_GRAPH
        found = (attempt.node, attempt.node, bad[0].place, summary, remedy)
        yield Violation(*found, check=UNBOUNDED, is_advice=True, detail=f"/{mistake}")


def merged(alike: Sequence[Violation]) -> Violation:
    """One limit ends a node's loop, whichever mistake keeps it going."""
    first = alike[0]
    mistakes = [name for name in _MISTAKES if any(it.detail == f"/{name}" for it in alike)]
    words = listed([_MISTAKES[name] for name in mistakes], "or")
    summary = first.summary.replace(_MISTAKES[first.detail[1:]], words, 1)
    return replace(first, summary=summary, detail=f"/{','.join(mistakes)}")


def asked_after_approval(log: Log) -> Iterator[Violation]:
    for first, again in () if log.point.faults else asked_twice(log):
        if first.attempt.how == "paused":
            node = first.attempt.node
            summary = (
                f"{node} asks the model before its interrupt, and again when it is resumed. A real "
                "model answers differently, so the run goes on with an answer that nobody approved."
            )
            remedy = (
                "A node starts again on resume: ask the model in a node of its own before the "
                "interrupt, or in a @task, so that its answer is saved."
            )
            found = (node, node, first.place, summary, remedy, (first.seq, again.seq))
            yield Violation(*found, check="model-asked-again", is_advice=True)
