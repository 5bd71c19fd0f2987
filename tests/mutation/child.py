"""For the process that tries one mutant: its time limit, and the note that it leaves on a kill."""

import json
import os
import signal
from collections import Counter
from pathlib import Path

SURVIVED, KILLED, NO_TESTS, SKIPPED, TIMED_OUT = 0, 1, 33, 34, 36
"""Exit codes, as mutmut reads them."""

_NOTES = Path("kills.jsonl")
_BLOCKED_SECONDS = 60


def limit_time(cpu_seconds):
    """From now. A limit on wall time alone would call a mutant hung when the machine is busy."""
    for timer, alarm, seconds in (
        (signal.ITIMER_PROF, signal.SIGPROF, cpu_seconds),
        (signal.ITIMER_REAL, signal.SIGALRM, _BLOCKED_SECONDS + 10 * cpu_seconds),
    ):
        signal.signal(alarm, lambda *_: os._exit(TIMED_OUT))
        signal.setitimer(timer, seconds)


def note_kill(mutant, test, how):
    with _NOTES.open("a", encoding="utf-8") as notes:
        notes.write(json.dumps([mutant, test, how], ensure_ascii=False) + "\n")


def kills(containing=""):
    """For each mutant, the test that killed it last, and how."""
    lines = _NOTES.read_text(encoding="utf-8").splitlines() if _NOTES.exists() else ()
    notes = (json.loads(line) for line in lines if containing in line)
    return {mutant: (test, how) for mutant, test, how in notes}


def proven_killers(mutant):
    """Tests worth trying first: the mutant's own last killer, then those of its function."""
    earlier = kills(mutant.rpartition("_")[0])
    counts = Counter(test for test, _ in earlier.values())
    own = [earlier[mutant][0]] if mutant in earlier else []
    return list(dict.fromkeys([*own, *(test for test, _ in counts.most_common())]))
