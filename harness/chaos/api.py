"""The Python API: a sweep, the list of its points, and one chosen fault."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..errors import seconds_in
from ..isolation.child import elapsed
from ..model.bug import BugReport
from ..model.record import changed
from ..redaction import SECRETS
from ..report.files import OUTPUT_FOLDER
from ..sim import real_monotonic
from ..usercode.environment import environment
from ..usercode.project import default_spec, graph_name, project_of
from ..usercode.server import under
from ..usercode.specs import BadSpec
from . import graphs, model_faults, new_messages, turns
from .arguments.made_up import MadeUp
from .arguments.plausible import shared_faker
from .attribution import Attribution
from .choices import departures
from .credentials import learn_settings
from .deployments.old_graph import counterparts
from .deployments.trials import is_deployment
from .errors import BadSetting, Untestable
from .faults import FAULT_FREE, Point
from .judge.checks import Judgement
from .judge.timeline import timeline
from .log import Log
from .paths import out_of_time
from .plan import on_routes
from .report import ChaosReport
from .reporting import causes_in, report_of
from .session import Session
from .settings import ABSENT, Settings
from .sweep import Progress, planned, sweep
from .trial import Trial, run_of

# pytest would print the arguments of these frames, credentials included.
__tracebackhide__ = True


class Chaos:
    """An application under test. The keywords are the fields of `Settings`; see docs/chaos.md.

    Nothing is imported or run until a method is called. Each trial is played once and remembered.
    The default graph is the current folder's langgraph.json, and the default input is made up.
    """

    @staticmethod
    def _known_bugs(engine: str, version: str) -> Sequence[BugReport]:
        """The public subclass hands in the catalogue."""
        raise NotImplementedError

    def __init__(self, graph: Any = None, input: Any = ABSENT, **settings: Any) -> None:
        graph, self._made_up = default_spec() if graph is None else graph, MadeUp()
        try:
            self.settings = Settings(
                **settings | {"made_up": self._made_up}, graph=graph, input=input
            )
        except ValidationError as error:
            problem = error.errors()[0]
            text = f"{problem['loc'][0]}: {problem['msg'].removeprefix('Value error, ')}."
            if problem["type"] == "extra_forbidden":
                text += f" The settings are: {', '.join(list(Settings.model_fields)[3:])}."
            raise BadSetting(text) from None
        learn_settings(self.settings)  # An error in the import may already quote them.
        self._session: Session | None = None
        self._placeholders: set[str] = set()
        self._label = self.settings.graph if isinstance(self.settings.graph, str) else None
        specs = project.specs() if (project := project_of(self._label)) else {}
        old = self.settings.old_graph
        olds = counterparts(old, specs) if specs and old is not None else {}
        self.graphs: dict[str, Chaos] = {
            name: type(self)(it, input, **settings | {"old_graph": olds.get(name)})
            for name, it in specs.items()
            if len(specs) > 1
        }
        """Each by its name, if a project has several."""
        if len(specs) == 1:
            config, context = self.settings.config, self.settings.context
            # The server copies a context into the config, where factories and older code look.
            config = under(config, context) if isinstance(context, dict) and context else config
            name, spec = specs.popitem()
            own = {"graph": spec, "old_graph": olds.get(name), "config": config}
            self.settings = changed(self.settings, **own)

    @property
    def made_up_input(self) -> Any:
        """None if one was given, and until the graph has run."""
        runs = self._session.fault_free if self._session else []
        usual = runs[0] if runs else Log(FAULT_FREE, self.settings.seed, ())
        return self._made_up.input_for(usual, None)

    def points(self, *, revealed: bool = False) -> list[Point]:
        """The fault-free run of each path, and their fault points.

        With `revealed`, also the points on paths that only a fault leads to. To find those takes
        a whole sweep, whose trials `run` then returns at once.
        """
        if self.graphs:
            return list(graphs.points_of(self.graphs, revealed))
        with self._open() as session:
            stops = session.deployments.points() if session.deployments else []
            return [FAULT_FREE, *stops, *(sweep(session) if revealed else planned(session))]

    def run(self, point: str | Point, *, folder: str | Path | None = None) -> Trial:
        """Inject one point's faults, resume, and judge. Replay files are written to a `folder`."""
        if self.graphs:
            name, point = graphs.located(point, list(self.graphs))
            return self.graphs[name].run(point, folder=folder)
        with self._open(folder) as session:
            played, graph = session.run(_find(session, point)), graph_name(self.settings.graph)
        bugs = Attribution(session.app, self._known_bugs)
        findings, advice = (
            tuple(graphs.with_named_id(it, graph) for it in remarks)
            for remarks in causes_in(session, [played], folder, bugs)
        )
        told = {"findings": findings, "advice": advice, "timeline": timeline(played.log)}
        return run_of(played.view, Trial, outcome=played.outcome, **told)

    def sweep(
        self,
        only: Sequence[str | Point] = (),
        *,
        folder: str | Path | None = OUTPUT_FOLDER,
        progress: Progress | None = None,
        follow: bool = False,
        jobs: int | None = 1,
        time_budget: str | float | None = None,
    ) -> ChaosReport:
        """Run every point, or `only` these: with `follow`, the points that they reveal too.

        What prevents a verdict is in the report's `untested`. With `jobs=None`, it uses every
        core where that is surely safe. A `time_budget` is in seconds, or a text such as "5m".
        """
        if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
            raise BadSetting(f"jobs is {jobs!r}. Give a whole number from 1 up.")
        deadline = math.inf if time_budget is None else elapsed() + seconds_in(time_budget)
        if self.graphs:
            options = {"folder": folder, "follow": follow, "jobs": jobs}
            return graphs.sweep_of(
                self.graphs, self.settings.graph, only, progress, deadline, **options
            )
        points, untested, began = [FAULT_FREE], None, real_monotonic()
        try:
            with self._open(folder) as session:
                began = real_monotonic()
                session.prepare()
                chosen = [_find(session, point) for point in only]
                is_exact = bool(chosen) and not follow
                session.left_out = []
                whole = _deployments_first(session, chosen, progress, jobs, deadline)
                for point in chosen if is_exact else whole:
                    is_fired = session.run(point).log.all_fired
                    points.append(point)
                    if is_exact and not is_fired:
                        raise Untestable(f"the fault {point.id} never fired. Run the whole sweep.")
        except Untestable as trouble:
            untested = str(trouble)
        except KeyboardInterrupt:
            untested = graphs.INTERRUPTED
        if self._session is None:
            return self.empty_report(untested)
        deployments = self._session.deployments
        played = self._session.played | (deployments.played if deployments else {})
        trials = [played[point] for point in dict.fromkeys(points) if point in played]
        seconds = round(real_monotonic() - began, 3)
        left_out = [point.id for point in self._session.left_out]
        fields = {"untested": untested, "real_seconds": seconds, "left_out": left_out}
        fields |= {"graph": self._label} if self._label else {}
        fields |= {"placeholders": sorted(self._placeholders), "made_up_input": self.made_up_input}
        bugs = Attribution(self._session.app, self._known_bugs)
        report = report_of(self._session, trials, folder, bugs, **fields)
        return graphs.with_named_ids(report, graph_name(self.settings.graph))

    def empty_report(self, untested: str | None) -> ChaosReport:
        return ChaosReport(
            seed=self.settings.seed,
            scenarios=0,
            target=graphs.UNKNOWN_TARGET,
            graph=self._label or "graph",
            untested=untested,
            placeholders=tuple(sorted(self._placeholders)),
        )

    def close(self) -> None:
        """Remove its temporary files now, for a process that runs no exit hooks."""
        if self._session:
            self._session.guard.close()

    @contextmanager
    def _open(self, folder: str | Path | None = None) -> Iterator[Session]:
        is_made_up = self.settings.input is ABSENT
        if is_made_up:
            shared_faker()  # Now, while the clock and `random` are the real ones.
        try:
            with environment(self.settings.graph, given=self._placeholders):
                self._session = self._session or Session(self.settings, folder)
                self._session.inventions.folder = folder
                with self._session.open():
                    yield self._session
        except (Untestable, BadSpec) as trouble:
            text = SECRETS.text(str(trouble))
            if isinstance(trouble, Untestable) and "--input" in text:
                text += " The input was made up, so it may be the cause." * is_made_up
                text += " The context was made up: see --context." * bool(self._made_up.context)
            raise type(trouble)(text) from None


def _deployments_first(
    session: Session,
    chosen: Sequence[Point],
    progress: Progress | None,
    jobs: int | None,
    deadline: float,
) -> Iterator[Point]:
    def is_late() -> bool:
        return elapsed() > deadline

    stops, done = list(filter(is_deployment, chosen)), list[Judgement]()
    if session.deployments and not chosen:
        stops = session.deployments.points(is_late)
    tell = progress or (lambda done, total: None)
    for point in stops:
        if not (done and is_late()):
            done.append(session.run(point))
            tell(len(done), len(stops))
            yield point
    if stops and not any(it.log.all_fired for it in done):
        raise Untestable("the old graph never came to a stop. Make its route repeatable.")
    if (others := [it for it in chosen if it not in stops]) or not chosen:
        count = len(done)
        yield from sweep(session, others, lambda n, of: tell(count + n, count + of), jobs, deadline)
    if left_out := stops[len(done) :]:
        session.left_out[:0] = left_out
        session.fault_free[0].inconclusive.append(out_of_time("in the deployment's trials"))


def _find(session: Session, wanted: str | Point) -> Point:
    if name := graph_name(session.settings.graph):
        wanted = graphs.located(wanted, [name])[1]
    if isinstance(wanted, Point):
        return wanted
    if wanted.endswith(":deploy"):
        if not session.deployments:
            raise BadSetting(f"{wanted} needs the old graph. Name it with --from.")
        return _named(wanted, {it.id: it for it in session.deployments.points()})
    point = FAULT_FREE
    for part in [] if wanted == FAULT_FREE.id else SECRETS.text(wanted).split(" + "):
        point = _named(part, dict(_next_parts(session, point, "-new" not in part)))
    return point


def _named(id: str, points: dict[str, Point]) -> Point:
    if id.strip() not in points:  # A report shows it without the secrets in its path.
        points = {SECRETS.text(each): point for each, point in points.items()}
    if id.strip() not in points:
        nearest = get_close_matches(id, points, n=1, cutoff=0)
        guess = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise BadSetting(f"there is no fault point {id!r}.{guess} --list shows them all.")
    return points[id.strip()]


def _next_parts(session: Session, point: Point, resumed_only: bool) -> Iterator[tuple[str, Point]]:
    """What may follow the point's id, after a plus sign."""
    log = session.run(point).log if point.faults else session.look_at(point).log
    for choice in () if point.faults else departures(log.choices):
        yield Point(choices=(choice,)).id, changed(point, choices=(*point.choices, choice))
    if point == FAULT_FREE:
        later = (Point(turn=n) for n in range(2, turns.last_turn(session.settings) + 1))
        yield from ((each.id, each) for each in later)
    has_points = log.finished or point == FAULT_FREE
    points = session.points(point, resumed_only=resumed_only) if has_points else []
    points += [model_faults.lasting(each) for each in points if each.has_bad_answer]
    points += model_faults.revealed(log, is_sound=True).values() if point.faults else ()
    points += [new_messages.variant_of(each) for each in points if each.has_bad_answer]
    yield from ((each.faults[-1].id, each) for each in [*on_routes(points, log), *points])
