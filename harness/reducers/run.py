"""Examines reducers one by one, each in a fork of its own, and gathers the report."""

import traceback
from collections.abc import Sequence
from functools import partial
from random import Random

from hypothesis.errors import HypothesisException

from ..model.clause import Verdict
from ..model.replay import TargetId
from ..model.report import HarnessError
from ..specs import split_spec
from .alphabets import realistic_texts
from .bench import Bench, frozen_clock
from .cases import Source, cases_of
from .clues import Clues, clues_of
from .examination import Examination, cut_off, hang
from .exploring import explored
from .guessing import Layout
from .hash_seeds import Helpers, started
from .isolation import Stopped, isolated
from .laws import Laws
from .places import definition
from .probing import accepted
from .readings import Reading, readings_of
from .recipes import Case, Leaf
from .report import (
    ALWAYS_REQUIRED,
    LAWS,
    Evidence,
    Law,
    LawResult,
    ReducerResult,
    ReducersReport,
)
from .serializers import langgraph_serializer
from .subject import Options, Serializer, Subject

Outcome = tuple[ReducerResult, list[Evidence]]

_CALENDAR = {"now", "utcnow", "today", "localtime", "gmtime", "strftime"}
_NO_HINTS = (
    "Nothing says what it takes. Add type hints to its two parameters, name a state schema that "
    "uses it, or pass states and updates to stepstorm.check_reducers."
)


def examine_all(
    subjects: Sequence[Subject], options: Options, reference: Serializer, specs: Sequence[str] = ()
) -> ReducersReport:
    results, evidence, errors = [], [], []
    with started([split_spec(spec)[0] for spec in specs]) as helpers:
        default = langgraph_serializer() or reference
        realistic_texts(options.seed)  # Once, for all forks.
        for subject in subjects:
            try:
                result, found = _examine(subject, options, helpers, default, reference)
            except Exception as error:
                *frames, last = "".join(traceback.format_exception(error)).strip().splitlines()
                errors.append(HarnessError(source=subject.name, error=last, frames=tuple(frames)))
                result, found = _untested(subject, f"The harness failed: {last}"), []
            results.append(result)
            evidence += found
    required = {*ALWAYS_REQUIRED, *options.require, "terminates"}
    return ReducersReport(
        seed=options.seed,
        scenarios=sum(result.cases for result in results),
        target=TargetId(name=default.name, version=default.version),
        specs=tuple(specs),
        clauses=tuple(_law_result(law, results, law in required) for law in LAWS),
        findings=tuple(it for it in evidence if it.check in required),
        advice=tuple(it for it in evidence if it.check not in required),
        reducers=tuple(results),
        errors=tuple(errors),
    )


def _law_result(law: Law, results: list[ReducerResult], required: bool) -> LawResult:
    statuses = {result.laws[law] for result in results}
    verdict: Verdict = "pass" if "holds" in statuses else "not-exercised"
    if "broken" in statuses:
        verdict = "fail" if required else "differs"
    exercised = sum(result.exercised.get(law, 0) for result in results)
    return LawResult(id=law, verdict=verdict, exercised=exercised, required=required)


def _untested(subject: Subject, *notes: str) -> ReducerResult:
    return ReducerResult(
        name=subject.name,
        laws=dict.fromkeys(LAWS, "not-tested"),
        spec=subject.spec,
        keys=tuple(field.name for field in subject.fields),
        source=definition(subject),
        notes=notes,
    )


def _examine(
    subject: Subject, options: Options, helpers: Helpers, default: Serializer, reference: Serializer
) -> Outcome:
    if subject.obstacle:
        return _untested(subject, subject.obstacle), []
    clues = clues_of(subject.function)
    try:
        readings = readings_of(subject, clues, options)
    except HypothesisException as error:
        remedy = "Pass states and updates to stepstorm.check_reducers."
        return _untested(subject, f"Its inputs cannot be generated ({error}). {remedy}"), []
    if not readings:
        return _untested(subject, _NO_HINTS), []
    if (clues.messages_engine or "").startswith("stepstorm"):
        default = reference
    serializer = next((it.serializer for it in subject.fields if it.serializer), default)
    bench = Bench(subject.function, bool(clues.messages_engine), options.equal)
    bench.describe = partial(cut_off, subject)
    try:
        chosen = [(0, Layout("str"))]
        if len(readings) > 1 or readings[0].has_holes:
            # In a fork apart, so that a reducer with a memory starts the laws with none.
            chosen = isolated(partial(accepted, readings, bench, clues, options.seed))
        laws = Laws(bench, serializer, helpers, bool(clues.names & _CALENDAR))
        return isolated(partial(_try_laws, subject, laws, clues, readings, chosen, options))
    except Stopped as stopped:
        found: Evidence = stopped.witness or hang(subject)
        found = found.model_copy(update={"summary": f"{subject.name} {stopped.reason}"})
        return _untested(subject, f"It {stopped.reason}."), [found]


def _try_laws(
    subject: Subject,
    laws: Laws,
    clues: Clues,
    readings: list[Reading],
    chosen: list[tuple[int, Layout]],
    options: Options,
) -> Outcome:
    sources = [Source(readings[index], layout) for index, layout in chosen]
    examination = Examination(subject, laws, clues)
    states_only = sources[0].reading.update_is_state
    given = [
        Case(Leaf(state), (Leaf(update),), states_only=states_only)
        for state, update in options.pairs
    ]
    written = cases_of(sources, clues, options.seed, options.examples)
    more = partial(explored, laws, clues.codes, written, Random(options.seed), options.examples)
    with frozen_clock() as laws.bench.set_clock:
        tried = examination.run([*given, *written], more)
    result = _untested(subject, *examination.notes).model_copy(
        update={
            "laws": examination.statuses,
            "exercised": examination.exercised,
            "cases": tried,
            "serializer": laws.serializer.name,
        }
    )
    return result, examination.evidence
