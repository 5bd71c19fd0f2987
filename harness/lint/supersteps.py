"""Walk through the supersteps that a graph allows, to learn what runs together and what twice."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice, product
from math import prod

from ..usercode.structure import START, Join
from .analysis import Analysis, Outcome
from .conditions import ALWAYS, FAILURE, GUESS, Claims, possible, together

_MAX_COMBINATIONS = 256
_MAX_FACTS = 4
_MAX_WORK = 100_000
"""Tasks, summed over the supersteps that are tried."""

Arrival = tuple[Join, str, Claims]
"""A source of a joining edge has run, given these."""


@dataclass(frozen=True, slots=True)
class Task:
    name: str
    copy: int = 0
    """From 1, among the Sends to its node."""
    given: frozenset[str] = frozenset()
    """The keys that its Send is known to carry."""
    needs: Claims = ALWAYS
    """What must have held for it to start, since the run was last in one place."""
    via: frozenset[str] = frozenset()
    missed: frozenset["Task"] = frozenset()
    """The runs that other branches have already made of nodes in which several edges meet."""


@dataclass(frozen=True, slots=True)
class Step:
    tasks: tuple[Task, ...]
    arrived: frozenset[Arrival] = frozenset()
    deferred: tuple[Task, ...] = ()
    facts: Claims = ALWAYS
    """What earlier routers found of the state, where it still holds and is tested again."""


class Supersteps:
    def __init__(self, graph: Analysis) -> None:
        self.graph, nodes = graph, graph.nodes
        self.parallel: dict[tuple[Task, ...], None] = {}
        """Each set of two or more tasks that may run in one superstep."""
        self.repeats: dict[tuple[Task, Task], None] = {}
        self.reached: set[str] = set()
        self.fired: set[Join] = set()
        self.complete, self._work = True, 0
        entries = Counter(name for info in nodes.values() for name in info.targets)
        entries.update(join.target for join in self.graph.structure.joins)
        self._meeting = {n for n in nodes if entries[n] > 1}
        self._testers: dict[str, set[str]] = {}
        for name, info in nodes.items():
            for claim in (claim for outcome in info.outcomes for claim in outcome.needs):
                self._testers.setdefault(claim.subject, set()).add(name)
        self._seen: set[Step] = set()
        self._explore(START)
        self.blind = any(
            any(route.target is None for route in n.routes)
            or (n.function.unread and not n.node.edges and not n.routers)
            for n in nodes.values()
        )
        """Some route could not be read, and may lead anywhere."""
        for name in nodes if self.blind or not self.complete else ():
            if name not in self.reached:
                self._explore(name)

    def _explore(self, first: str) -> None:
        queue = deque([Step((Task(first),))])
        while queue:
            step = queue.popleft()
            self.reached.update(task.name for task in step.tasks)
            if len(step.tasks) > 1:
                self.parallel[step.tasks] = None
            for chosen in self._combinations(step):
                self._work += len(step.tasks)
                following = self._next(step, chosen)
                if following.tasks and following not in self._seen:
                    self._seen.add(following)
                    queue.append(following)

    def _combinations(self, step: Step) -> Iterator[Sequence[Outcome]]:
        outcomes = [self._outcomes(task, step.facts) for task in step.tasks]
        every: Iterator[Sequence[Outcome]] = product(*outcomes)
        if prod(map(len, outcomes)) > _MAX_COMBINATIONS:
            self.complete, every = False, islice(_pairwise(outcomes), _MAX_COMBINATIONS)
        if self._work > _MAX_WORK:
            self.complete = False
            every = islice(every, int(len(step.tasks) == 1))
        return every

    def _outcomes(self, task: Task, facts: Claims) -> list[Outcome]:
        info = self.graph.nodes[task.name]
        self.complete &= info.complete
        needs = self._aged(task.needs | facts, [task])
        allowed = [o for o in info.outcomes if all(possible(needs | own) for _, own in o.starts)]
        return allowed if allowed and not task.copy else info.outcomes

    def _aged(self, claims: Claims, tasks: Sequence[Task]) -> Claims:
        if not any(claim.keys for claim in claims):
            return claims
        running = [self.graph.nodes[task.name] for task in tasks]
        if any(info.unread for info in running):
            return frozenset(claim.past() for claim in claims)
        written = {write.key for info in running for write in info.writes if not write.if_set}
        return frozenset(claim.past() if claim.keys & written else claim for claim in claims)

    def _next(self, step: Step, chosen: Sequence[Outcome]) -> Step:
        if any(outcome.leaves for outcome in chosen):
            return Step(())
        arrived, sent = set(step.arrived), list[Task]()
        started: dict[str, list[Task]] = {}
        for task, outcome in zip(step.tasks, chosen, strict=True):
            needs, via = self._aged(task.needs, step.tasks), frozenset({task.name})
            missed = frozenset(
                replace(visit, needs=self._aged(visit.needs, step.tasks))
                for visit in task.missed
                if task.name not in visit.via  # Otherwise a loop has begun a new round.
            )
            for route, own in outcome.starts:
                if route.target not in self.graph.nodes:
                    continue
                own = self._aged(for_task(own, task), [t for t in step.tasks if t is not task])
                child = Task(route.target, needs=needs | own, via=via, missed=missed)
                if route.sent:
                    sent.append(replace(child, given=route.given))
                else:
                    started.setdefault(child.name, []).append(child)
            for join in self.graph.structure.joins if not outcome.failed else ():
                if task.name in join.sources:
                    self._arrive(join, replace(task, needs=needs, missed=missed), arrived, started)
        tasks = [self._merged(arrivals, step.tasks) for arrivals in started.values()]
        older = (replace(t, needs=self._aged(t.needs, step.tasks)) for t in step.deferred)
        waiting = [self._merged([task], step.tasks) for task in older]
        following = self._settled(tasks, sent, frozenset(arrived), waiting)
        return self._forgetful(replace(following, facts=self._aged(step.facts, step.tasks)))

    def _forgetful(self, step: Step) -> Step:
        """Once the run is in one place, how it came there matters only to tests still to come."""
        facts = step.facts
        if len(step.tasks) == 1 and not (step.arrived or step.deferred or step.tasks[0].missed):
            [task] = step.tasks
            facts, step = facts | task.needs, Step((replace(task, needs=ALWAYS, via=frozenset()),))
        ahead = frozenset().union(*({t.name, *self.graph.after(t.name)} for t in step.tasks))
        tested = (c for c in facts if c.keys and not ahead.isdisjoint(self._testers[c.subject]))
        return replace(step, facts=frozenset(islice(sorted(tested, key=repr), _MAX_FACTS)))

    def _arrive(
        self, join: Join, task: Task, arrived: set[Arrival], started: dict[str, list[Task]]
    ) -> None:
        if not any(entry[:2] == (join, task.name) for entry in arrived):
            arrived.add((join, task.name, frozenset(claim.past() for claim in task.needs)))
        entries = {entry for entry in arrived if entry[0] == join}
        if len(entries) < len(set(join.sources)):
            return
        arrived -= entries
        self.fired.add(join)
        if join.target in self.graph.nodes:
            needs = ALWAYS.union(*(entry[2] for entry in entries))
            child = Task(join.target, needs=needs, via=frozenset(join.sources), missed=task.missed)
            started.setdefault(join.target, []).append(child)

    def _merged(self, children: Sequence[Task], beside: Sequence[Task]) -> Task:
        """Edges that reach a node in one superstep start it once."""
        via = frozenset().union(*(child.via for child in children))
        missed = frozenset.intersection(*(child.missed for child in children)) | {
            Task(task.name, needs=self._aged(task.needs, beside), via=task.via)
            for task in beside
            if task.name in self._meeting and not task.copy and task.name not in via
        }
        if any(len(child.via) > 1 for child in children):  # A join has waited for these.
            missed = frozenset(
                v for v in missed if via.isdisjoint({v.name, *self.graph.after(v.name)})
            )
        return replace(min(children, key=lambda child: len(child.needs)), via=via, missed=missed)

    def _settled(
        self, tasks: list[Task], sent: list[Task], arrived: frozenset[Arrival], deferred: list[Task]
    ) -> Step:
        waiting = {task.name: task for task in deferred}
        ready = []
        for task in sorted(tasks, key=lambda task: task.name):
            if self.graph.nodes[task.name].node.deferred:
                waiting[task.name] = self._merged([waiting.get(task.name, task), task], ())
            elif not self._repeats(task):
                ready.append(task)
        copies: Counter[str] = Counter()
        for task in sent:
            copies[task.name] += 1
            if copies[task.name] <= 2:  # Two stand for any number.
                ready.append(replace(task, copy=copies[task.name]))
        later = tuple(waiting[name] for name in sorted(waiting))
        if ready:
            return Step(tuple(ready), arrived, later)
        return Step(tuple(task for task in later if not self._repeats(task)), arrived)

    def _repeats(self, task: Task) -> bool:
        """Note a second run of a node. What follows from it is left out: it is the same mistake."""
        joins = (join for join in self.graph.structure.joins if join.target == task.name)
        joined = any(task.via == set(join.sources) for join in joins)
        earlier = [
            visit
            for visit in task.missed
            if visit.name == task.name
            and (visit.via.isdisjoint(task.via) or (joined and visit.via != task.via))
            and together(visit.needs, task.needs) != "never"
        ]
        for visit in earlier:
            self.repeats[visit, replace(task, missed=frozenset())] = None
        return bool(earlier)


def for_task(claims: Claims, task: Task) -> Claims:
    """A task that a Send started tests its own input, and not the state."""
    if not task.copy:
        return claims
    return frozenset(
        claim
        if claim in (FAILURE, GUESS)
        else replace(claim, subject=f"{claim.subject} in {task.name} {task.copy}").past()
        for claim in claims
    )


def _pairwise(outcomes: Sequence[Sequence[Outcome]]) -> Iterator[Sequence[Outcome]]:
    """Every task on the same outcome, then one task off its first, then two."""
    for index in range(max(map(len, outcomes))):
        yield [own[min(index, len(own) - 1)] for own in outcomes]
    open_places = [place for place, own in enumerate(outcomes) if len(own) > 1]
    for size in (1, 2):
        for places in combinations(open_places, size):
            for others in product(*(outcomes[place][1:] for place in places)):
                changed = dict(zip(places, others, strict=True))
                yield [changed.get(place, own[0]) for place, own in enumerate(outcomes)]
