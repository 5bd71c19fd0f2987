"""Which tasks a superstep starts in the next one."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from ...harness.model.clause import HELD, Check, Clause, expect, violation
from ...harness.model.graph import NOWHERE, Graph, Join, Nest, Node
from ...harness.model.memo import once
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import VALID_FORMS, Attempt
from ..shared.checks.supersteps import (
    Superstep,
    author,
    edges_of,
    gotos_of,
    log_of,
    sends_of,
    started_next,
    supersteps,
    triggered,
    writes_of,
)


def edges(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Each static edge starts its target in the next superstep, and no task starts uncalled."""
    for step in supersteps(trace):
        for writer in step.writers:
            yield from _all_start(step, writer, edges_of(writer))
        if step.following and step.whole and step.settled:
            joined = {(join.target, None) for join in step.scope_run.graph.joins}
            due = triggered(step) | joined
            firsts = (task.first.began for task in step.following.tasks)
            stray = next((began for began in firsts if (began.node, began.key) not in due), None)
            if stray:
                expected = "only the tasks that were routed to start"
                yield violation("uncalled", expected, f"{stray.label} started", stray)


def _all_start(step: Superstep, writer: Attempt, names: Iterable[str]) -> Iterator[Check]:
    due = [name for name in names if step.scope_run.graph.node(name)]
    if due and (started := started_next(step)) is not None:
        missing = ", ".join(name for name in due if (name, None) not in started)
        expected = f"{', '.join(due)} after {writer.label}"
        yield expect(not missing, "skipped", expected, f"no {missing}", writer.stop)


def conditional(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Each node that a router names runs next. It reads its own node's update, and no sibling's."""
    for step in supersteps(trace):
        for writer in step.writers:
            router = writer if writer.began.role == "router" else writer.router
            if router and router.ended:
                yield from _all_start(step, writer, router.ended.goto)
            if writer.router:
                seen = log_of(writer.router.began.seen)
                fresh = [t for t in seen if (source := author(trace, t)) and step.holds(source)]
                due = writes_of(writer).get("log", [])
                expected = f"of this superstep's writes, the router reads {due}"
                yield expect(fresh == due, "wrong-state", expected, f"{fresh}", writer.router.began)


def send(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Each Send starts a task of its own in the next superstep, on its payload and nothing else."""
    for step in supersteps(trace):
        if started_next(step) is None:
            continue
        tasks = step.following.tasks if step.following else []
        targets = {(task.first.began.node, task.first.began.key): task for task in tasks}
        for writer in step.writers:
            for sent in sends_of(writer):
                if task := targets.get((sent.node, sent.key)):
                    began = task.last.began
                    expected, observed = f"{began.label} reads {sent.payload}", f"{began.seen}"
                    yield expect(began.seen == sent.payload, "payload", expected, observed, began)
                elif step.scope_run.graph.node(sent.node):
                    expected = f"{sent.node} runs on {sent.payload}"
                    yield violation("skipped", expected, "it did not", writer.stop)


def goto(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Each node that a node's Command names runs in the next superstep."""
    for step, writer, _, names in _commanders(trace):
        yield from _all_start(step, writer, names)


def static_plus_goto(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A Command's goto adds to the node's static edges. Both fire, even if the goto is END."""
    for step, writer, node, names in _commanders(trace):
        if any(map(step.scope_run.graph.node, node.next)):
            yield from _all_start(step, writer, (*node.next, *names))


def ends(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A Command may go to a node that was not declared as a destination."""
    for step, writer, node, names in _commanders(trace):
        if node.undeclared:
            yield from _all_start(step, writer, names)
    graphs, rejected = list(trace.scenario.graph.all_graphs()), trace.rejected
    undeclared = any(node.undeclared for graph in graphs for node in graph.nodes)
    if undeclared and rejected and "reachable" in rejected.error.message:
        yield violation("rejected", "the graph compiles", rejected.error.message, rejected)


def _commanders(trace: Trace) -> Iterator[tuple[Superstep, Attempt, Node, tuple[str, ...]]]:
    for step in supersteps(trace):
        for writer in step.writers:
            if isinstance(writer.script, Node) and writer.ended and writer.ended.goto:
                yield step, writer, writer.script, writer.ended.goto


def unknown(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A goto or a router's choice that names no node is ignored, and the run goes on.

    A Send to an unknown node is not judged: some engines raise, and others carry on.
    """
    for step in supersteps(trace):
        misaddressed = any(sent.node == NOWHERE for w in step.writers for sent in sends_of(w))
        for writer in step.writers:
            if misaddressed or NOWHERE not in gotos_of(writer):
                continue
            if step.completed:
                yield HELD
            elif step.error and NOWHERE in step.error.message:
                yield violation("raised", "the run goes on", step.error.message, writer.stop)


def join(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A join starts its target once all of its sources have finished, and then waits for all again.

    The sources may finish in different supersteps, and on either side of a resume.
    """
    if any(call.began.action == "edit" for call in trace.calls):
        return  # An edit can stand in for a source without leaving its token.
    for step in supersteps(trace):
        graph = step.scope_run.graph
        if not graph.joins or (started := started_next(step)) is None or step.after is None:
            continue
        for edge in graph.joins:
            arrivals = [writer for writer in step.writers if writer.began.node in edge.sources]
            if not arrivals or not all(_leaves_a_token(graph.node(n)) for n in edge.sources):
                continue
            if _completes(trace, step, edge):
                yield from _all_start(step, arrivals[-1], [edge.target])
            elif _only_way_in(step, edge):
                expected = f"{edge.target} waits for all of {', '.join(edge.sources)}"
                early = (edge.target, None) in started
                yield expect(not early, "early", expected, "it started", step.after.event)


def _leaves_a_token(node: Node | None) -> bool:
    """Whether the log shows exactly those of its runs that count towards a join."""
    if node is None or node.result.silent or node.result.form not in VALID_FORMS:
        return False
    return node.router is None and not any(isinstance(step, Nest) for step in node.steps)


def _completes(trace: Trace, step: Superstep, edge: Join) -> bool:
    authors = (author(trace, token) for token in (step.after.log if step.after else ()))
    runs = (attempt.began for attempt in authors if attempt and attempt.began.role == "node")
    scope, arrived, completed_at = step.tasks[0].task[0], set[str](), None
    for number, together in groupby((run for run in runs if run.scope == scope), lambda b: b.step):
        arrived.update(began.node for began in together)
        if arrived.issuperset(edge.sources):
            arrived, completed_at = set(), number
    return completed_at == step.number


def _only_way_in(step: Superstep, edge: Join) -> bool:
    joins = sum(other.target == edge.target for other in step.scope_run.graph.joins)
    return step.whole and step.settled and joins == 1 and (edge.target, None) not in triggered(step)


def breakpoints(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A static breakpoint stops the run before or after its node, until the caller resumes it."""
    for step in supersteps(trace):
        scope_run = step.scope_run
        stops = once(_paused_before, scope_run.graph)
        ran = [
            w.began.node
            for w in step.writers
            if isinstance(w.script, Node) and w.script.pause_after
        ]
        due = {name for name, _ in triggered(step)}
        if step.following:
            began = step.following.tasks[0].first.began
            reached = sorted(stops & {task.first.began.node for task in step.following.tasks})
            if reached or ran:
                where = f"before {reached[0]}" if reached else f"after {ran[0]}"
                yield violation("ignored", f"a stop {where}", f"{began.label} started", began)
        elif step.settled and (due & stops or (due and ran)) and scope_run.how == "returned":
            after = scope_run.call.after
            if scope_run.kind == "root" and after and not trace.scenario.options.nested:
                expected, observed = f"{sorted(due)} are next", f"{list(after.next)}"
                yield expect(due <= set(after.next), "wrong-next", expected, observed, after)


def _paused_before(graph: Graph) -> set[str]:
    return {node.name for node in graph.nodes if node.pause_before}


def concurrency(trace: Trace, profile: Profile) -> Iterator[Check]:
    """No more of a graph's nodes run at one time than `max_concurrency` allows."""
    limit = trace.scenario.options.max_concurrency
    if limit is None or trace.scenario.options.nested:
        return
    for step in supersteps(trace):
        if step.scope_run.kind != "root" or len(step.tasks) <= limit:
            continue
        spans = [(a.began, a.stop) for task in step.tasks for a in task.attempts]
        changes = [(began.at, 1) for began, _ in spans] + [(s.at, -1) for _, s in spans if s]
        running = peak = 0
        for _, change in sorted(changes):
            running += change
            peak = max(peak, running)
        if peak:
            expected, begins = f"at most {limit} at once", (began for began, _ in spans)
            yield expect(peak <= limit, "exceeded", expected, f"{peak}", *begins)


def parent_at_root(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A Command to the parent from a graph that has none is an error, and its update is dropped."""
    if trace.scenario.options.nested:
        return
    for call in trace.calls:
        for task_run in call.root.task_runs:
            last = task_run.last
            if not (last.fate == "succeeded" and last.ended and last.ended.to_parent):
                continue
            expected = "an error, and no update"
            if last.token in log_of(call.after.values if call.after else None):
                yield violation("applied", expected, f"the log holds {last.token}", call.after)
            elif call.finished and not task_run.handler:
                yield violation("quiet", expected, "the run returned", last.ended, call.ended)
            elif call.how == "raised":
                yield HELD


CLAUSES = (
    Clause("route.edges", "routing", "documented", edges),
    Clause("route.conditional", "routing", "documented", conditional),
    Clause("route.send", "routing", "documented", send),
    Clause("route.goto", "routing", "documented", goto),
    Clause("route.static-plus-goto", "routing", "documented", static_plus_goto),
    Clause("route.ends", "routing", "observed", ends),
    Clause("route.unknown", "routing", "observed", unknown),
    Clause("route.join", "routing", "invariant", join),
    Clause("route.breakpoint", "routing", "invariant", breakpoints),
    Clause("route.concurrency", "routing", "observed", concurrency),
    Clause("command.parent-at-root", "routing", "observed", parent_at_root),
)
