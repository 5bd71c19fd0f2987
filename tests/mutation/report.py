"""A measurement's raw results, and their summary."""

import subprocess
from collections import Counter

from .child import kills
from .measurement import ROOT
from .mutants import FATES, left_alone, mutants_of


def commit():
    describe = ["git", "describe", "--always", "--dirty"]
    return subprocess.run(describe, cwd=ROOT, capture_output=True, text=True).stdout.strip()


def results(measurement):
    by_source = {source: list(mutants_of(source)) for source in measurement.sources()}
    mutants = [mutant for found in by_source.values() for mutant in found]
    notes = kills()
    return {
        "all": _counts(mutants),
        "killed by": Counter(notes[m.name][1] for m in mutants if m.fate == "killed"),
        "percent killed": round(100 * sum(mutant.dead for mutant in mutants) / len(mutants), 1),
        "files": {str(source): _counts(found) for source, found in by_source.items()},
        "survivors": {mutant.name: mutant.change for mutant in mutants if mutant.survived},
        "skipped by mutmut": {str(s): left_alone(s, found) for s, found in by_source.items()},
    }


def summary(results):
    lines = [
        f"{key}: " + ", ".join(f"{name} {count}" for name, count in results[key].items())
        for key in ("all", "killed by")
    ]
    return "\n".join([*lines, f"percent killed: {results['percent killed']}"])


def _counts(mutants):
    fates = Counter(mutant.fate for mutant in mutants)
    return {"total": len(mutants)} | {fate: fates[fate] for fate in FATES}
