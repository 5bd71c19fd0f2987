"""Keeps the corpus up to date. Read what it changes before you commit it."""

import argparse
import json
from functools import reduce
from pathlib import Path

import rejections
from judging import CLAUSE, play

from stepstorm.harness.model.clause import Violation
from stepstorm.harness.model.replay import Replay, brief, brief_history
from stepstorm.harness.model.scenario import twin_of
from stepstorm.properties.profiles import PROFILES

from . import pins
from .edits import edited
from .recordings import Recording, store, stored


def approve():
    """Pin what every clause now says of its cases, and forget what no case uses."""
    for file in pins.FOLDER.glob("*.txt"):
        if file.stem in CLAUSE:
            pins.approve(CLAUSE[file.stem], pins.pinned(file.stem))
        else:
            file.unlink()
    _keep_only_what_is_pinned()


def add(clause, replays):
    """Pin the findings in the replay files, and a short history for each new outcome."""
    judge = CLAUSE[clause]
    findings = [Replay.model_validate_json(file.read_bytes()) for file in replays]
    recorded = [*map(_witnessed, findings), *_of_rejections(clause)]
    store(stored() | {each.name(): each for each in recorded})
    cases = [*pins.pinned(clause)]
    cases += (pins.Case(_witnessed(each).name(), profile=each.profile) for each in findings)
    known = {_outcome(judge, case) for case in cases}
    for name in sorted(stored(), key=lambda name: len(stored()[name].history)):
        for case in (pins.Case(name, profile=profile) for profile in PROFILES):
            if (outcome := _outcome(judge, case)) not in known:
                known.add(outcome)
                cases.append(case)
    pins.approve(judge, cases)
    _keep_only_what_is_pinned()


def show(recording, edits):
    """Print a case's scenario and events."""
    shown = reduce(edited, edits, stored()[recording])
    for row in (brief(shown.scenario), *brief_history(shown.history)):
        print(json.dumps(row, ensure_ascii=False))


def _witnessed(replay):
    history, twin = replay.evidence.history, replay.evidence.twin
    origin = "-".join(replay.target.name.split())
    return Recording(origin=origin, scenario=replay.scenario, history=history, twin=twin)


def _of_rejections(clause):
    for rejection in (each for each in rejections.every() if each.clause == clause):
        scenario, twin = rejection.scenario, twin_of(rejection.scenario)
        shared = {"scenario": scenario, "twin": play(twin) if twin else ()}
        yield Recording(origin="reference", history=play(scenario), **shared)
        yield Recording(origin="spoiled", history=rejection.spoiled(), **shared)


def _outcome(clause, case):
    checks = pins.judged(clause, case)
    return frozenset(check.kind if isinstance(check, Violation) else check for check in checks)


def _keep_only_what_is_pinned():
    used = {case.recording for clause in CLAUSE for case in pins.pinned(clause)}
    store({name: stored()[name] for name in used})


def main():
    parser = argparse.ArgumentParser(prog=pins.COMMAND, description=__doc__)
    commands = parser.add_subparsers(required=True)

    def command(function):
        subparser = commands.add_parser(function.__name__, help=function.__doc__)
        subparser.set_defaults(function=function)
        return subparser

    command(approve)
    adding, showing = command(add), command(show)
    adding.add_argument("clause", choices=CLAUSE, metavar="clause")
    adding.add_argument("replays", nargs="*", type=Path, default=())
    showing.add_argument("recording", choices=stored(), metavar="recording")
    showing.add_argument("edits", nargs="*", default=())
    arguments = vars(parser.parse_args())
    arguments.pop("function")(**arguments)


if __name__ == "__main__":
    main()
