"""Tests reducers one by one, each in a fork of its own, and gathers the report."""

import gc
import inspect
import os
import tempfile
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial

from hypothesis.errors import HypothesisException
from hypothesis.strategies import integers

from ..isolation.child import CAN_FORK, Ended
from ..model.clause import Verdict
from ..model.replay import TargetId
from ..redaction import SECRETS
from ..report.records import HarnessError
from ..report.words import joined
from ..usercode.hints import innermost
from ..usercode.specs import split_spec
from .calls.caller import Caller, ReducerGuard
from .calls.clock import Clock
from .calls.fork import Unfinished, isolated
from .calls.hash_seeds import Helpers, started
from .calls.statements import Cause
from .checks.explanations import HANGS
from .checks.findings import Results, definition, evidence, watch
from .checks.laws import Laws
from .checks.search import Search
from .inputs.cases import cases_of
from .inputs.code_facts import CodeFacts, facts_of
from .inputs.expressions import Case, Leaf
from .inputs.feedback import accepted
from .inputs.scalars import realistic_texts
from .inputs.shapes import shape_of
from .inputs.signatures import Signature, signatures_of
from .inputs.strategies import drawn, structures
from .reducer import Options, Reducer, Serializer, langgraph_serializer
from .report import (
    ALWAYS_REQUIRED,
    BATCHING,
    COMMON_LAWS,
    INCIDENTS,
    LAWS,
    Evidence,
    Law,
    LawResult,
    ReducerResult,
    ReducersReport,
)

_CALENDAR = {"now", "utcnow", "today", "localtime", "gmtime", "strftime"}


def examine_all(
    reducers: Sequence[Reducer], options: Options, reference: Serializer, specs: Sequence[str] = ()
) -> ReducersReport:
    """Ctrl-C ends the work, and is told in the report."""
    default = langgraph_serializer() or reference
    jobs, errors, done, interrupted = [_Job(it, options) for it in reducers], [], 0, False
    try:
        with (
            tempfile.TemporaryDirectory(prefix="stepstorm-", ignore_cleanup_errors=True) as made,
            started([split_spec(it)[0] for it in specs], os.path.realpath(made)) as helpers,
        ):
            # What is slow only the first time is done once, for all forks.
            realistic_texts(options.seed)
            structures(shape_of(list[str]), options.seed)
            drawn(integers(), 0)  # Hypothesis reads each module that is new to it.
            with Clock().in_use():  # freezegun remembers where the clocks are.
                pass
            for job in jobs:
                try:
                    job.run(helpers, default, reference)
                except Exception as error:
                    *frames, last = "".join(traceback.format_exception(error)).strip().splitlines()
                    name = job.reducer.name
                    errors.append(HarnessError(source=name, error=last, frames=tuple(frames)))
                    job.results.give_up(f"The harness failed: {last}")
                done += 1
    except KeyboardInterrupt:
        interrupted = True
    for job in jobs[done:]:
        job.results.give_up("The run was interrupted before it was fully tested.")
    required = {*ALWAYS_REQUIRED, *options.require, *INCIDENTS}
    has_batches = BATCHING in options.require or any(it.is_batched(options) for it in reducers)
    laws = LAWS if has_batches else COMMON_LAWS
    results = [_result(job, laws, required) for job in jobs]
    found = [it for job in jobs for it in _remarks(job, required)]
    names = joined(result.name for result in results if result.incomplete)
    report = ReducersReport(
        seed=options.seed,
        scenarios=sum(result.cases for result in results),
        target=TargetId(name=default.name, version=default.version),
        specs=tuple(specs),
        clauses=tuple(_law_result(law, results, law in required) for law in laws),
        findings=tuple(it for it, fails in found if fails),
        advice=tuple(it for it, fails in found if not fails),
        reducers=tuple(results),
        errors=tuple(errors),
        untested=f"{names} could not be fully tested." if names else None,
        interrupted=interrupted,
    )
    return SECRETS.document(report)


@dataclass
class _Job:
    """One reducer, and the latest word on it."""

    reducer: Reducer
    options: Options
    results: Results = field(default_factory=Results)

    def run(self, helpers: Helpers, default: Serializer, reference: Serializer) -> None:
        reducer, seconds = self.reducer, self.options.seconds
        if reducer.obstacle:
            return self.results.give_up(reducer.obstacle)
        if inspect.iscoroutinefunction(innermost(reducer.function)):
            return self.results.give_up(
                "It is async, and an engine does not await a reducer. Define it with plain `def`."
            )
        facts = facts_of(reducer.function)
        serializer = _serializer(reducer, facts, reference) or default
        work = partial(self._in_a_fork, facts, serializer, helpers)
        keep = partial(setattr, self, "results")
        try:
            self.results = isolated(work, seconds, keep)
            if self.results.accepted:
                self.results = isolated(work, seconds, keep)
        except Ended:
            self.results.is_hindered = True
            self.results.note("It ended the process.")
            words = HANGS._replace(summary="ended the process")
            self.results.add(evidence(reducer, "terminates", words), Cause("exit"))
        except Unfinished as reason:
            self.results.give_up(str(reason), "inconclusive")
            helpers.start()

    def _in_a_fork(self, facts: CodeFacts, serializer: Serializer, helpers: Helpers) -> Results:
        """If it has to try out what the reducer accepts, it stops there.

        A new fork goes on from there, so that a reducer with a memory starts the laws with none.
        """
        reducer, options, results = self.reducer, self.options, self.results
        guard = ReducerGuard(tempfile.mkdtemp(dir=helpers.scratch))
        if CAN_FORK:
            guard.activate_for_good()
            gc.freeze()  # A full collection would copy all of the parent's memory.
        with guard.active(), ExitStack() as afterwards:
            caller = Caller(reducer.function, guard, bool(facts.messages_engine), options.equal)
            watch(reducer, caller, results)
            afterwards.callback(caller.was_refused)
            if not (signatures := self._signatures(facts, caller)):
                return results
            if results.accepted:
                signatures = [replace(signatures[n], layout=it) for n, it in results.accepted]
            elif len(signatures) > 1 or signatures[0].has_placeholders:
                with caller.clock.in_use():
                    results.accepted = accepted(signatures, caller, facts, options.seed)
                return results
            is_state, batched = signatures[0].update_is_state, signatures[0].batched
            given = [
                Case(Leaf(state), (Leaf(update),), states_only=is_state, batched=batched)
                for state, update in options.pairs
            ]
            cases = cases_of(signatures, facts, options.seed, options.examples)
            laws = Laws(caller, serializer, helpers, bool(facts.names & _CALENDAR))
            results.serializer = serializer.name
            with caller.clock.in_use():
                Search(reducer, laws, facts, results).run(given, cases, options.examples)
            return results

    def _signatures(self, facts: CodeFacts, caller: Caller) -> list[Signature]:
        try:
            if signatures := signatures_of(self.reducer, facts, self.options):
                return signatures
            self.results.note(
                "Nothing says what it takes. Add type hints to its two parameters, name a state "
                "schema that uses it, or pass states and updates to stepstorm.check_reducers."
            )
        except Exception as error:
            if not caller.was_refused() and not isinstance(error, HypothesisException):
                raise
            remedy = "Pass states and updates to stepstorm.check_reducers."
            self.results.note(f"Its inputs cannot be generated ({error}). {remedy}")
        return []


def _serializer(reducer: Reducer, facts: CodeFacts, reference: Serializer) -> Serializer | None:
    """That of its graph, or else that of the reference engine for its `add_messages`."""
    for key in reducer.fields:
        if key.engine == "reference":
            return reference
        if key.serde:
            return langgraph_serializer(key.serde)
    return reference if (facts.messages_engine or "").startswith("stepstorm") else None


def _remarks(job: _Job, required: set[str]) -> Iterator[tuple[Evidence, bool]]:
    """Each with whether it fails the run. What every log and sum would get is left to the table."""
    for found in job.results.evidence():
        if found.check == "raises":
            yield found, job.results.raises_on_ordinary_input
        elif found.check in required:
            yield found, True
        elif found.check == "order-independent":
            if writers := _parallel_writers(job):
                why = f"{writers} in one superstep. {found.consequence}"
                yield found.model_copy(update={"consequence": why}), False
        elif found.check != "idempotent" or not job.results.accumulates:
            yield found, False


def _parallel_writers(job: _Job) -> str | None:
    for key, graph in ((it, graph) for it in job.reducer.fields for graph in it.graphs):
        if nodes := [repr(it) for it in job.options.parallel_writers(graph, key.key)]:
            who = f"{joined(nodes[:-1])} and {nodes[-1]}" if nodes[1:] else f"Sends to {nodes[0]}"
            return f"{who} can write {key.key!r}"
    return None


def _result(job: _Job, columns: Sequence[Law], required: set[str]) -> ReducerResult:
    reducer, results = job.reducer, job.results
    laws = {law: results.statuses.get(law, results.unreached) for law in columns}
    if BATCHING in laws and not reducer.is_batched(job.options):
        laws[BATCHING] = "not-applicable"
    if results.is_hindered:
        if not results.notes:
            results.note("Some of its calls were refused or cut off, so no law is known to hold.")
        laws |= {law: "inconclusive" for law in laws if laws[law] in ("holds", "not-tested")}
    needed = required - {"deterministic"} if results.needs_no_helpers else required
    return ReducerResult(
        name=reducer.name,
        laws=laws,
        exercised=results.exercised,
        cases=results.cases,
        spec=reducer.spec,
        keys=tuple(field.name for field in reducer.fields),
        source=definition(reducer),
        serializer=results.serializer,
        notes=tuple(results.notes),
        incomplete=results.is_incomplete
        or any(law in needed and laws[law] == "not-tested" for law in laws),
    )


def _law_result(law: Law, results: list[ReducerResult], required: bool) -> LawResult:
    statuses = {result.laws[law] for result in results}
    verdict: Verdict = "pass" if "holds" in statuses else "not-exercised"
    if "broken" in statuses:
        verdict = "fail" if required else "differs"
    elif "inconclusive" in statuses:
        verdict = "inconclusive"
    exercised = sum(result.exercised.get(law, 0) for result in results)
    return LawResult(id=law, verdict=verdict, exercised=exercised, required=required)
