"""Checks on where a run goes."""

from collections.abc import Iterator

from ..usercode.structure import END, START
from .analysis import NodeInfo
from .conditions import FAILURE, GUESS, claims_of, together
from .problems import LintedGraph, Problem, named
from .results import FunctionInfo
from .source import is_spelled_at
from .supersteps import Visit


def mixed_routing(linted: LintedGraph) -> Iterator[Problem | None]:
    """A node with two of: plain edges, conditional edges, Command(goto=...)."""
    for name, info in linted.graph.nodes.items():
        joins = [join.target for join in linted.graph.structure.joins if name in join.sources]
        ways: dict[str, set[str | None]] = {
            "a Command's goto": {route.target for route in info.function.routes},
            "a conditional edge": {r.target for router in info.routers for r in router.routes},
            "a plain edge": {*info.node.edges, *joins},
        }
        used = {way: targets for way, targets in ways.items() if targets}
        if len(used) < 2 or any(router.prebuilt for router in info.routers):
            yield from [None] * bool(used)
            continue
        (first, chosen), *_, (last, also) = used.items()
        # An edge to END does nothing, and two ways to one node start it once.
        # One to a deferred node is the usual way to say what comes after all else.
        deferred = {other for other, its in linted.graph.nodes.items() if its.node.deferred}
        idle = {END, *deferred} if last == "a plain edge" else {END}
        sure = bool(also - idle) and (len(also) > 1 or chosen != also) and name != START
        if last == "a plain edge":
            sure &= not (chosen <= also and len(chosen) == 1)
        routes = [route for f in (info.function, *info.routers) for route in f.routes]
        method = "add_edge" if last == "a plain edge" else "add_conditional_edges"
        yield Problem(
            subject=name,
            sure=sure,
            summary=f"{named([name])} routes by {first} ({_targets(chosen)}) and by {last} "
            f"({_targets(also)}). Neither replaces the other: both are followed.",
            remedy="Keep one of them, and let it name every node that should follow.",
            place=linted.wiring(method, name, near=name),
            related=(linted.place_of(name, routes[0].place),),
            parts=tuple(used),
            nodes=(name,),
        )


def _targets(targets: set[str | None]) -> str:
    known = sorted(target for target in targets if target)
    return f"to {named(known, 'or')}" if known else "computed as it runs"


def undeclared_destination(linted: LintedGraph) -> Iterator[Problem | None]:
    """A Command whose goto is not among its node's declared destinations."""
    for name, info in linted.graph.nodes.items():
        function = info.function
        allowed = {*function.declared, END}
        missing = [route for route in function.routes if route.target not in allowed]
        if not missing:
            yield from [None] * bool(function.routes)
            continue
        yield Problem(
            subject=name,
            sure=False,  # It runs all the same.
            summary=f"{name!r} has a goto ({_targets({route.target for route in missing})}) "
            "that it does not declare, so compile() cannot check it and drawings leave it out.",
            remedy="Annotate it with -> Command[Literal[...]], or pass destinations= to add_node.",
            place=linted.place_of(name, missing[0].place),
            nodes=(name,),
        )


def unknown_destination(linted: LintedGraph) -> Iterator[Problem | None]:
    """A route to a node that the graph lacks, or a router's answer that its path map lacks."""
    known = {*linted.graph.nodes, END, None}
    for name, info in linted.graph.nodes.items():
        for function in info.functions:
            lost = [(r.target, r.place) for r in function.routes if r.target not in known]
            wrong = {} if function.prebuilt else dict(function.unmapped or lost)
            if not wrong:
                yield from [None] * bool(function.routes)
            for target, place in wrong.items():
                lacking = "its path map" if function.unmapped else "the graph"
                # A variable may hold a name that no run leaves in it.
                plain = place is not None and is_spelled_at(place, target)
                yield Problem(
                    subject=f"{name}/{target}",
                    sure=plain and not _serves_others(linted, function, target),
                    summary=f"{named([name])} can route to {target!r}, which {lacking} lacks.",
                    remedy="Correct the name, or add it.",
                    place=linted.place_of(name, place),
                    nodes=(name,),
                )


def _serves_others(linted: LintedGraph, router: FunctionInfo, label: object) -> bool:
    """A router that several nodes share may keep some of its answers for one of them."""
    return bool(router.unmapped) and any(
        other.place == router.place and label not in dict(other.unmapped)
        for info in linted.graph.nodes.values()
        for other in info.routers
    )


def uneven_join(linted: LintedGraph) -> Iterator[Problem | None]:
    """A node that parallel branches reach in different supersteps, so that it runs for each."""
    found: dict[str, list[tuple[bool, list[str], list[str]]]] = {}
    for first, second in linted.steps.repeats:
        info = linted.graph.nodes[first.node]
        sure = _both_happen(first, second) and not _may_wait(info)
        found.setdefault(first.node, []).append((not sure, sorted(first.via), sorted(second.via)))
    for name, examples in sorted(found.items()):
        unsure, early, late = min(examples)
        sources = list(dict.fromkeys([*early, *late]))
        yield Problem(
            subject=name,
            sure=not unsure,
            summary=f"{name!r} {'may run' if unsure else 'runs'} twice: after {named(early)}, and "
            f"again when the longer branch arrives from {named(late)}.",
            remedy=f"Pass defer=True to its add_node, or if both branches always run, use one "
            f"edge for them: add_edge({sources!r}, {name!r}).",
            place=linted.wiring("add_edge", late[0], name, near=name),
            related=(linted.wiring("add_edge", early[0], name, near=name),),
            nodes=(name, *sources),
            parts=tuple(sorted({via for doubt, _, vias in examples if not doubt for via in vias})),
        )
    if linted.steps.parallel and not found:
        yield None


def _both_happen(first: Visit, second: Visit) -> bool:
    needs_a_failure = FAILURE in first.needs | second.needs
    return together(first.needs, second.needs) == "sure" and not needs_a_failure


def _may_wait(info: NodeInfo) -> bool:
    """Whether the node can do nothing, as one does that checks whether all results are in."""
    function = info.function
    effects = [w.guard for w in function.writes] + [
        r.guard for r in function.routes if r.target != END
    ]
    if effects:
        return not function.always(effects) and any(GUESS not in claims_of(g) for g in effects)
    idle = (all(route.target == END for route, _ in o.starts) for o in info.outcomes)
    return bool(info.routers) and not function.unread and any(idle)


def join_never_completes(linted: LintedGraph) -> Iterator[Problem | None]:
    """A joining edge that waits for nodes that never all run."""
    steps = linted.steps
    forks = any(f.may_fork for f in linted.graph.functions)
    is_known = steps.complete and not (steps.blind or steps.repeats or forks)
    for join in linted.graph.structure.joins:
        if join in steps.fired:
            yield None
        elif is_known and join.target != END and not steps.reached.isdisjoint(join.sources):
            yield Problem(
                subject=f"{'+'.join(join.sources)}/{join.target}",
                sure=True,
                summary=f"the edge to {join.target!r} waits for {named(join.sources)}, but no run "
                "goes through all of them, so it is never followed.",
                remedy="Give each of the alternatives an edge of its own.",
                place=linted.wiring("add_edge", join.sources[0], join.target, near=join.target),
                nodes=(join.target, *join.sources),
            )
