"""A clause's pin file: some cases, each followed by the checks that the clause yields on it."""

import json
from dataclasses import dataclass
from functools import cache, reduce
from itertools import groupby
from pathlib import Path

from stepstorm.harness.model.clause import Dialect, Held, Violation
from stepstorm.properties.profiles import PROFILES

from .edits import edited
from .recordings import stored

FOLDER = Path(__file__).with_name("pins")
COMMAND = "PYTHONPATH=tests/support .venv/bin/python -m tests.clauses.corpus"

_UNDER = " under "
_EDIT = "  ~ "


@dataclass(frozen=True, order=True)
class Case:
    recording: str
    edits: tuple[str, ...] = ()
    profile: str = "spec"


@cache
def recording_of(case):
    return reduce(edited, case.edits, stored()[case.recording])


def judged(clause, case):
    return list(clause.judge(recording_of(case).trace(), PROFILES[case.profile]))


def pin(case, checks):
    """The case's paragraph in a pin file."""
    heading = f"{case.recording}{_UNDER}{case.profile}"
    runs = ((line, len(list(same))) for line, same in groupby(map(_line, checks)))
    said = [f"  {line}" if times == 1 else f"  {times} x {line}" for line, times in runs]
    edits = [f"{_EDIT}{edit}" for edit in case.edits]
    return "\n".join([heading, *edits, *(said or ["  not exercised"])])


def _line(check):
    match check:
        case Held():
            return "held"
        case Dialect(note):
            return f"dialect {_quoted(note)}"
        case Violation(kind, expected, observed, events, eclipses):
            verb = "ECLIPSES" if eclipses else "BROKEN"
            return f"{verb} {kind} at {list(events)}: {_quoted(expected)} but {_quoted(observed)}"
    raise TypeError(f"a clause yielded {check!r}, which is no check")


def _quoted(words):
    return json.dumps(words, ensure_ascii=False)


def file_of(clause_id):
    return FOLDER / f"{clause_id}.txt"


@cache
def pinned(clause_id):
    """Each case of the clause, with its paragraph."""
    file = file_of(clause_id)
    text = file.read_text(encoding="utf-8").strip() if file.exists() else ""
    return {_case(paragraph): paragraph for paragraph in text.split("\n\n") if paragraph}


def _case(paragraph):
    heading, *lines = paragraph.split("\n")
    recording, _, profile = heading.partition(_UNDER)
    edits = tuple(line.removeprefix(_EDIT) for line in lines if line.startswith(_EDIT))
    return Case(recording, edits, profile)


def approve(clause, cases):
    """Pin what the clause now says of these cases."""
    paragraphs = [pin(case, judged(clause, case)) for case in sorted(set(cases))]
    file_of(clause.id).write_text("\n\n".join(paragraphs) + "\n", encoding="utf-8")
    pinned.cache_clear()
