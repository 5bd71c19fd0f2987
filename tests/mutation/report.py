"""A measurement's raw results, and their summary."""

import subprocess
from collections import Counter

from .child import kills
from .excuses import KINDS, read_excuses
from .measurement import ROOT
from .mutants import FATES, left_alone, mutants_of


def commit():
    describe = ["git", "describe", "--always", "--dirty"]
    return subprocess.run(describe, cwd=ROOT, capture_output=True, text=True).stdout.strip()


def results(measurement):
    by_source = {source: list(mutants_of(source)) for source in measurement.sources()}
    mutants = [mutant for found in by_source.values() for mutant in found]
    excuses, notes = read_excuses(measurement.excuses), kills()
    alive = [mutant for mutant in mutants if not mutant.dead and mutant.fate != "not tried"]
    excused = Counter(excuses[mutant.key].kind for mutant in alive if mutant.key in excuses)
    dead = sum(mutant.dead for mutant in mutants)
    undead = {mutant.key for mutant in mutants if not mutant.dead}
    return {
        "all": _counts(mutants),
        "killed by": Counter(notes[m.name][1] for m in mutants if m.fate == "killed"),
        "excused": {kind: excused[kind] for kind in KINDS},
        "percent killed": {
            "of all": _percent(dead, len(mutants)),
            "without the equivalent": _percent(dead, len(mutants) - excused["equivalent"]),
            "without any excused": _percent(dead, len(mutants) - excused.total()),
        },
        "stale excuses": [": ".join(key) for key in excuses if key not in undead],
        "files": {str(source): _counts(found) for source, found in by_source.items()},
        "survivors": {mutant.name: _described(mutant, excuses.get(mutant.key)) for mutant in alive},
        "skipped by mutmut": {str(s): left_alone(s, found) for s, found in by_source.items()},
    }


def summary(results):
    shown = ("all", "killed by", "excused", "percent killed")
    lines = [f"{key}: " + ", ".join(f"{k} {n}" for k, n in results[key].items()) for key in shown]
    return "\n".join([*lines, *(f"stale excuse: {key}" for key in results["stale excuses"])])


def _counts(mutants):
    fates = Counter(mutant.fate for mutant in mutants)
    return {"total": len(mutants)} | {fate: fates[fate] for fate in FATES}


def _percent(part, whole):
    return round(100 * part / whole, 1)


def _described(mutant, excuse):
    return f"[{excuse.kind if excuse else mutant.fate}] {mutant.change}"
