"""A project's graphs: each is swept on its own, and one report tells of them all."""

import math
import os
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any, TypeVar

from ..errors import UsageError, choose
from ..isolation import scope
from ..isolation.child import CAN_FORK, Child, Ended, elapsed
from ..model.record import changed
from ..model.replay import TargetId
from ..report.parts import merged_checks, named
from ..usercode.specs import BadSpec
from .errors import BadSetting, Untestable
from .faults import Point
from .report import ADVICE_FOR, Advice, ChaosReport, Finding
from .settings import SEPARATOR
from .sweep import Progress
from .values import grouped

if TYPE_CHECKING:
    from .api import Chaos

T = TypeVar("T")
A = TypeVar("A", bound=Advice)

INTERRUPTED = "the sweep was interrupted."
UNKNOWN_TARGET = TargetId(name="unknown", version="")


class GraphPoint(Point):
    """A point of one of several graphs."""

    graph: str

    @property
    def id(self) -> str:
        return f"{self.graph}{SEPARATOR}{super().id}"


def located(point: str | Point, names: Sequence[str]) -> tuple[str, str | Point]:
    """The graph that it is in, and the point as that graph knows it."""
    if isinstance(point, GraphPoint):
        name, own = point.graph, point.with_faults(*point.faults)
        return choose("graph", name, {it: it for it in names}), own
    for name in names if isinstance(point, str) else ():
        if str(point).startswith(name + SEPARATOR):
            return name, str(point).removeprefix(name + SEPARATOR)
    if len(names) > 1:
        raise BadSetting(
            f"a fault's id starts with its graph: {', '.join(name + SEPARATOR for name in names)}. "
            "--list shows them all."
        )
    return names[0], point


def with_named_id(remark: A, graph: str | None) -> A:
    group = (
        {"group": named(remark.group, graph)}
        if isinstance(remark, Finding) and remark.group
        else {}
    )
    return changed(remark, id=named(remark.id, graph), **group)


def with_named_ids(report: ChaosReport, graph: str | None) -> ChaosReport:
    return changed(
        report,
        findings=tuple(with_named_id(it, graph) for it in report.findings),
        advice=tuple(with_named_id(it, graph) for it in report.advice),
        trials=tuple(
            changed(it, findings=tuple(named(id, graph) for id in it.findings))
            for it in report.trials
        ),
    ).with_bugs(report.bugs)


def points_of(graphs: Mapping[str, "Chaos"], revealed: bool) -> Iterator[Point]:
    """Once the others' points are given, it raises if a graph has none to give."""
    troubles = []
    for name, chaos in graphs.items():
        try:
            points = _apart(chaos, partial(_points, chaos, revealed))
        except (BadSpec, Untestable) as trouble:
            troubles.append(f"{name}: {trouble}")
        else:
            yield from (GraphPoint(graph=name, **dict(point)) for point in points)
    if troubles:
        raise Untestable(" ".join(troubles))


def _points(chaos: "Chaos", revealed: bool, _: object) -> list[Point]:
    return chaos.points(revealed=revealed)


def sweep_of(
    graphs: Mapping[str, "Chaos"],
    label: str,
    only: Sequence[str | Point],
    progress: Progress | None,
    deadline: float,
    **options: Any,
) -> ChaosReport:
    """Each graph gets an equal share of the time that is left."""
    places = [located(point, list(graphs)) for point in only]
    names = [name for name in graphs if not only or name in dict(places)]
    reports: dict[str, ChaosReport] = {}
    errors: list[BadSpec] = []

    def sweep(name: str, tell: Callable[..., object]) -> ChaosReport:
        share = max(deadline - elapsed(), 0.01) / (len(names) - len(reports))
        own = [point for graph, point in places if graph == name]
        budget = None if math.isinf(share) else share
        return graphs[name].sweep(own, progress=tell, time_budget=budget, **options)

    def tell(done: int, planned: int) -> None:
        before = sum(max(report.scenarios - 1, 0) for report in reports.values())
        if progress:
            progress(before + done, before + planned)

    for name in names:
        empty = graphs[name].empty_report
        try:
            reports[name] = _apart(graphs[name], partial(sweep, name), tell)
        except KeyboardInterrupt:
            reports[name] = empty(INTERRUPTED)
        except (BadSpec, Untestable) as trouble:
            if isinstance(trouble, BadSpec) and only:
                raise
            errors += [trouble] if isinstance(trouble, BadSpec) else []
            reports[name] = empty(str(trouble))
        if reports[name].untested == INTERRUPTED:
            break
    if len(errors) == len(names):
        raise BadSpec(" ".join(dict.fromkeys(map(str, errors))))
    return _merged(reports, label)


def _apart(
    chaos: "Chaos", work: Callable[[Any], T], tell: Callable[..., object] = lambda *_: None
) -> T:
    """Under the command line a guard stays on for good, so each graph takes a process."""
    if not (scope.process_is_ours and CAN_FORK):
        return work(tell)
    is_stopping = False
    with Child.fork(partial(_serve, chaos, work)) as child:
        while True:
            try:
                kind, content = child.receive()
                if kind == "progress":
                    tell(*content)
                    continue
            except Ended as ended:
                raise Untestable(f"its process {ended}. Test it alone to see why.") from None
            except KeyboardInterrupt:
                if is_stopping:
                    raise
                is_stopping = True
                os.kill(child.process.pid, signal.SIGINT)  # It reports what it has found so far.
                continue
            if is_stopping and not isinstance(content, ChaosReport):
                raise KeyboardInterrupt
            if kind == "error":
                raise content
            result: T = changed(content, untested=INTERRUPTED) if is_stopping else content
            child.wait(1)
            return result


def _serve(chaos: "Chaos", work: Callable[[Any], object], line: Connection) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    message: tuple[str, object]
    try:
        message = "result", work(lambda *counts: line.send(("progress", counts)))
    except (UsageError, Untestable, KeyboardInterrupt) as error:
        message = "error", error
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        chaos.close()
    line.send(message)


def _merged(reports: Mapping[str, ChaosReport], label: str) -> ChaosReport:
    def every(field: str, form: str = "") -> tuple[Any, ...]:
        pairs = ((name, it) for name, report in reports.items() for it in getattr(report, field))
        return tuple(dict.fromkeys(form.format(name, it) if form else it for name, it in pairs))

    def remarks(field: str) -> tuple[Any, ...]:
        return tuple(_placed(it, name) for name in reports for it in getattr(reports[name], field))

    each = reports.values()
    troubles = [
        f"{name} could not be tested: {it.untested}" for name, it in reports.items() if it.untested
    ]
    untested = " ".join(troubles) if len(troubles) == len(reports) else None
    trial = f"{{}}{SEPARATOR}{{}}"
    return ChaosReport(
        graph=label,
        seed=next(iter(each)).seed,
        target=next((it.target for it in each if it.target != UNKNOWN_TARGET), UNKNOWN_TARGET),
        scenarios=sum(it.scenarios for it in each),
        clauses=merged_checks(it.clauses for it in each),
        findings=remarks("findings"),
        advice=_by_cause(remarks("advice")),
        trials=tuple(
            changed(
                it, id=trial.format(name, it.id), alias=it.alias and trial.format(name, it.alias)
            )
            for name, report in reports.items()
            for it in report.trials
        ),
        **{field: every(field, "{}/{}") for field in ("nodes", "unreached", "masked")},
        **{field: every(field, trial) for field in ("left_out", "paths")},
        **{
            field: every(field) for field in ("endpoints", "uncalled_tools", "gaps", "placeholders")
        },
        notes=tuple(_told_once(it, reports) for it in every("notes")),
        inconclusive=(*([] if untested else troubles), *every("inconclusive", "{}: {}")),
        untested=INTERRUPTED if any(it.untested == INTERRUPTED for it in each) else untested,
        virtual_seconds=round(sum(it.virtual_seconds for it in each), 3),
        real_seconds=round(sum(it.real_seconds for it in each), 3),
        graphs=tuple(changed(it, findings=(), advice=(), trials=(), bugs=()) for it in each),
    ).with_bugs(bug for it in each for bug in it.bugs)


def _by_cause(advice: Sequence[Advice]) -> tuple[Advice, ...]:
    """Graphs share models and tools. Advice that may stand for a baseline's entry keeps its id."""

    def cause(it: Advice) -> tuple[str, ...]:
        return (it.id,) if it.check in ADVICE_FOR.values() else (it.summary, it.remedy)

    def merged(alike: list[Advice]) -> Advice:
        def every(field: str) -> tuple[str, ...]:
            return tuple(dict.fromkeys(each for it in alike for each in getattr(it, field)))

        return changed(alike[0], **{name: every(name) for name in ("nodes", "places", "trials")})

    return tuple(map(merged, grouped((cause(it), it) for it in advice).values()))


def _told_once(note: str, reports: Mapping[str, ChaosReport]) -> str:
    names = [name for name, report in reports.items() if note in report.notes]
    is_general = len(names) == sum(bool(report.notes) for report in reports.values())
    return note if is_general else f"{note} ({', '.join(names)})"


def _placed(remark: A, graph: str) -> A:
    return changed(
        remark,
        node=remark.node and f"{graph}/{remark.node}",
        nodes=tuple(f"{graph}/{node}" for node in remark.nodes),
        trials=tuple(f"{graph}{SEPARATOR}{trial}" for trial in remark.trials),
    )
