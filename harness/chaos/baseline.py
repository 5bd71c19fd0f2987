"""The fault-free runs: what the application does when nothing goes wrong."""

import json
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from .answers import guesses
from .errors import Untestable
from .judge.views import Lens
from .log import Log
from .plan import reached_in
from .play.stage import Stage

PlayClean = Callable[[int, tuple[Any, ...]], Log]
"""Given the run's number, and the answers to interrupts."""


def first_run(stage: Stage, play: PlayClean) -> Log:
    """With no answers given, it is the run whose guessed answer gets the most work done."""
    threads = _threads()
    log = play(0, stage.settings.resume or (True,))
    if log.calls[-1].how == "stuck" and _threads() - threads:
        raise Untestable(
            "the graph waits for a thread of its own, which virtual time cannot follow. "
            "Use asyncio.to_thread or a ThreadPoolExecutor, or a fake for this test."
        )
    if log.finished and not log.attempts:
        raise Untestable("no node was seen to run. Check --input, and the graph's entry point.")
    if stage.settings.resume or not log.questions:
        return log
    asking = (a.place.rpartition(":") for a in log.attempts if a.how == "paused" and a.place)
    places = {(file, int(line)) for file, _, line in asking}
    runs = (play(0, (guess,)) for guess in list(guesses(stage.app.modules(), places))[1:])
    lens = Lens(stage.settings, [log])
    return max(
        (log, *runs),
        key=lambda run: (run.finished, len(lens.view(run).signatures), len(reached_in(run))),
    )


def _threads() -> set[threading.Thread]:
    return {thread for thread in threading.enumerate() if not thread.name.startswith("stepstorm")}


def failure_of(log: Log, guessed: bool) -> str:
    last = log.calls[-1]
    if last.how == "paused":
        return (
            "with no fault injected, the graph keeps asking. Answer its interrupts with --resume."
        )
    failed = [attempt for attempt in log.attempts if attempt.how == "raised"]
    culprit = (
        min(failed[-len(failed[-1].lineage()) :], key=lambda a: a.ended_seq) if failed else None
    )
    where = (
        f" in {culprit.node}" + (f" ({culprit.place})" if culprit.place else "") if culprit else ""
    )
    hint = "--input and --resume" if guessed and log.questions else "--input"
    return (
        f"the graph fails with no fault injected{where}: {last.detail}. "
        f"Check {hint}, and the services."
    )


def check_agreement(first: Log, other: Log, lens: Lens, has_reset: bool) -> None:
    """Values can be masked. A different route, or different writes, cannot."""
    remedy = (
        "Make its choices repeatable, for example with --stubs or --cassette for a model."
        if has_reset
        else "If a service remembers the first run, clear it with --reset."
    )
    if not other.finished:
        raise Untestable(f"the second fault-free run failed: {other.calls[-1].detail}. {remedy}")
    one, two = (Counter(_deeds(log, lens)) for log in (first, other))
    for deed in (one - two) + (two - one):
        raise Untestable(
            f"two fault-free runs differ in a way that cannot be masked: {deed} "
            f"{_times(one[deed])} in one, and {_times(two[deed])} in the other. {remedy}"
        )


def _deeds(log: Log, lens: Lens) -> Iterator[str]:
    yield from {
        f"the node {attempt.node} ran" for attempt in log.attempts if attempt.how == "returned"
    }
    yield from (f"{effect.endpoint} took effect" for effect in lens.view(log).effects)


def _times(count: int) -> str:
    return {0: "never", 1: "once"}.get(count, f"{count} times")


def answers_note(log: Log) -> str:
    answer = json.dumps(log.answers[0])
    return f"Interrupts were answered with {answer}, which is a guess. Choose with --resume."
