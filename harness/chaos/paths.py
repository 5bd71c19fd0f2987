"""Finds the graph's other paths: fault-free runs in which a choice is made otherwise."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from random import Random

from . import llm
from .choices import Taken, departures
from .errors import Untestable
from .faults import FAULT_FREE, Point
from .gaps import tell_gaps
from .judge.checks import Judgement
from .judge.flaws import flaws_in
from .log import Inconclusive, Log
from .plan import Reached, reached_in
from .play.timing import was_cut_short
from .session import Session
from .turns import given_turns, is_chat, last_turn

_FRUITLESS_RUNS = 16
_FRUITLESS_RUNS_WHILE_UNREACHED = 48
_MAX_RUNS = 200
_MAX_NOTES = 3

Feature = tuple[str, str]
"""Something that a run did: a node with an endpoint, a tool, an answer, or a finding."""


def other_paths(session: Session, is_late: Callable[[], bool]) -> dict[Point, Reached]:
    """Those that do something new, each with what need not be faulted on it again."""
    search = _Search(session)
    _explore(session, search, is_late)
    for turn in range(2, given_turns(session.settings) + 1):
        if session.prepare(search.root).log.finished:
            search.enter(turn)
            _explore(session, search, is_late)
    search.consider_later_turns(is_late)
    for reason, path in list(search.failures.items())[:_MAX_NOTES]:
        what = f"the path {path.id}" if path.choices else path.id
        session.fault_free[0].notes.add(f"Not tested: {what}, where {reason}")
    tell_gaps(session)
    return search.paths


def _explore(session: Session, search: "_Search", is_late: Callable[[], bool]) -> None:
    found = len(search.paths)
    for number, taken in enumerate(islice(search.candidates(), _MAX_RUNS)):
        limit = _FRUITLESS_RUNS_WHILE_UNREACHED if search.unreached else _FRUITLESS_RUNS
        # Each run that the watchdog ends costs its real seconds.
        is_slow = any(was_cut_short(runs[0]) for runs in session.runs.values())
        if is_slow or number - (len(search.paths) - found) >= limit:
            break
        if is_late():
            if search.unreached:
                session.fault_free[0].inconclusive.append(out_of_time("in the search for paths"))
            break
        search.consider(taken)


def out_of_time(when: str) -> Inconclusive:
    return Inconclusive("effects", f"The time budget ran out {when}. Raise --time-budget.")


def uncalled_tools(logs: Iterable[Log]) -> list[str]:
    """Those that a model was offered, and never called."""
    uses = [use for log in logs for use in _tool_uses(log)]
    called = {name for use in uses for name in use.called}
    return list(dict.fromkeys(name for use in uses for name in use.offered if name not in called))


class _Search:
    def __init__(self, session: Session) -> None:
        self.paths: dict[Point, Reached] = {}
        self.failures: dict[str, Point] = {}
        self.root = FAULT_FREE
        """The usual path of the turn that is being searched."""
        self._session = session
        first = session.prepare()
        self._seen, self._reached = _features(first), reached_in(first.log)
        self._offered: dict[str, list[str]] = {}
        self._queue: deque[Taken] = deque()
        self._note_offers(first.log)

    @property
    def unreached(self) -> set[str]:
        """Only a fault leads to a handler."""
        nodes = {node for node in self._session.app.nodes if not node.endswith(".on_error")}
        tools = {name for kind, name in self._seen if kind == "offered"}
        called = {name for kind, name in self._seen if kind == "called"}
        return (nodes - {node for node, _ in self._reached}) | (tools - called)

    def enter(self, turn: int) -> None:
        """All of a turn that the user gave is faulted, whatever the earlier ones did."""
        self.root, self._offered = Point(turn=turn), {}
        self._queue.clear()
        self._keep(self._session.prepare(self.root))
        self.paths[self.root] = Reached()

    def consider_later_turns(self, is_late: Callable[[], bool]) -> None:
        """A chat goes on after its last input. Past the next turn, only what is new is kept."""
        session, last = self._session, self.root
        if not is_chat(session.prepare(last).log):
            return
        works = session.next_turn(last)
        if Point(turn=last.turn + 1) in session.played:
            self._keep_turn(last.turn + 1)
        if not works or is_late():
            return
        try:
            chat = session.long_chat()
        except Untestable as trouble:
            self._failed(Point(turn=last_turn(session.settings)), trouble)
            return
        is_flawed = any(map(flaws_in, chat[: last.turn + 1]))
        for number, turn in enumerate(chat[last.turn + 1 :], start=last.turn + 2):
            is_first_flaw = not is_flawed and bool(flaws_in(turn))
            if is_first_flaw or not turn.finished or reached_in(turn) - self._reached:
                self._keep_turn(number)
            is_flawed |= is_first_flaw

    def _keep_turn(self, turn: int) -> None:
        self.root = Point(turn=turn)
        if played := self._look_at((), is_needed=True):
            self._keep(played)

    def candidates(self) -> Iterator[Taken]:
        """One departure at a time. Then several, for the routers that test more than one value."""
        chance, tried = Random(self._session.settings.seed), set[Taken]()
        for _ in range(_MAX_RUNS):
            while self._queue:
                wanted = {name.rpartition("/")[2] for name in self.unreached}
                taken = next((it for it in self._queue if it[-1][1] in wanted), self._queue[0])
                self._queue.remove(taken)
                tried.add(taken)
                yield taken
            drawn = ((name, chance.choice(options)) for name, options in self._offered.items())
            taken = tuple(it for it in drawn if it[1] != self._offered[it[0]][0])
            if self.unreached and len(taken) > 1 and taken not in tried:
                tried.add(taken)
                yield taken

    def consider(self, taken: Taken) -> None:
        if not (played := self._look_at(taken)):
            return
        if new := _features(played) - self._seen:
            self._keep(self._shrunk(played, new))
        elif len(taken) == 1:  # It may lead to a further choice in the same node.
            self._note_offers(played.log)

    def _look_at(self, taken: Taken, is_needed: bool = False) -> Judgement | None:
        path = Point(choices=taken, turn=self.root.turn)
        try:
            played = self._session.look_at(path)
            is_worth_repeating = not played.log.finished or _features(played) - self._seen
            return self._session.prepare(path) if is_needed or is_worth_repeating else played
        except Untestable as trouble:
            self._failed(path, trouble)
            return None

    def _failed(self, path: Point, trouble: Untestable) -> None:
        self._session.guard.forget()
        self._session.guard.troubles.clear()
        self.failures.setdefault(str(trouble).removeprefix(f"in {path.id}, "), path)

    def _shrunk(self, played: Judgement, new: set[Feature]) -> Judgement:
        for choice in played.log.point.choices:
            fewer = tuple(it for it in played.log.point.choices if it != choice)
            if fewer and (other := self._look_at(fewer)) and new <= _features(other):
                played = other
        return played

    def _keep(self, played: Judgement) -> None:
        log = played.log
        # A node that gets another answer to its interrupt does other work.
        asking = log.attempts_that("paused") if _answers(log) - self._seen else []
        self.paths[log.point] = self._reached - {(attempt.node, "") for attempt in asking}
        self._seen |= _features(played)
        self._reached |= reached_in(log)
        self._note_offers(log)

    def _note_offers(self, log: Log) -> None:
        """What first comes up on a path lies deeper in the graph, and is tried next."""
        new = [it for it in departures(log.choices) if it[1] not in self._offered.get(it[0], ())]
        self._queue.extendleft((*log.point.choices, choice) for choice in reversed(new))
        for name, options in log.choices.offered.items():
            self._offered[name] = list(dict.fromkeys([*self._offered.get(name, ()), *options]))


def _features(played: Judgement) -> set[Feature]:
    findings = {("finding", violation.id) for violation in played.findings}
    uses = _tool_uses(played.log)
    tools = {("offered", name) for use in uses for name in use.offered}
    tools |= {("called", name) for use in uses for name in use.called}
    return {*reached_in(played.log), *_answers(played.log), *tools, *findings}


def _tool_uses(log: Log) -> list[llm.Tools]:
    return [llm.tools_in(sent.request, sent.answer) for sent in log.exchanges]


def _answers(log: Log) -> set[Feature]:
    return {("answer", call.detail) for call in log.calls if call.how == "paused"}
