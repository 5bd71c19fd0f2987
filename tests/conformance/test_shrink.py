"""The shrinker reaches known minima, in few runs."""

import pytest

from stepstorm.harness.conformance import surgery
from stepstorm.harness.conformance.shrink import shrink
from stepstorm.harness.conformance.tree import find, validated
from stepstorm.harness.model import graph as g
from stepstorm.harness.model.calls import Anchor, Call, Cut, Options
from stepstorm.harness.model.policies import ErrorSpec, Retry, Timeout
from stepstorm.harness.model.replay import fingerprint
from stepstorm.harness.model.scenario import Scenario, Store, Twin

from .toys import chain, http

INNER = chain(
    g.Node(name="x", steps=(g.Sleep(ms=77), g.Ask(text="sûr?"))),
    g.Node(name="y", result=g.Result(goto=(g.Route(to=("tail",)),), to_parent=True)),
)
TASKS = g.Spawn(tasks=(g.Task(), g.Task(steps=(g.Hang(),), timeout=Timeout(run_ms=950))))
BUSY = Scenario(
    graph=g.Graph(
        entry=("head",),
        nodes=(
            g.Node(name="head", steps=(g.Sleep(ms=1234),), next=("left", "right")),
            g.Node(
                name="left",
                steps=(g.Signal(), g.Sleep(ms=4321), http(429, "später")),
                retry=Retry(max_attempts=7, initial_ms=333, jitter=True),
                timeout=Timeout(run_ms=2500, idle_ms=9000),
                handler=g.Handler(steps=(g.Sleep(ms=5),), result=g.Result(text="文")),
            ),
            g.Node(name="right", steps=(g.Sleep(ms=9), g.Nest(graph=INNER)), pause_after=True),
            g.Node(
                name="fan",
                router=g.Router(
                    routes=(
                        g.Route(to=("head",), laps=2),
                        g.Route(sends=(g.Dispatch(node="work", text="é"), g.Dispatch(node="work"))),
                    )
                ),
            ),
            g.Node(name="work", steps=(TASKS,), next=("tail",)),
            g.Node(name="tail", result=g.Result(keys=("note", "tally"))),
        ),
        joins=(g.Join(sources=("left", "right"), target="fan"),),
        defaults=g.Defaults(retry=Retry(factor=1.5), order="last"),
        state="pydantic",
    ),
    calls=(
        Call(text="go", cut=Cut(at=Anchor(label="left:handler", edge="end", nth=2, saves=3))),
        Call(action="resume", by_id=True),
        Call(action="update", goto="tail"),
    ),
    store=Store(kind="sqlite", checkpoint_ms=(40, 7)),
    heal=True,
    options=Options(durability="sync", stream=("values", "updates"), stagger=9),
    seed=71,
    twin=Twin(seed=3, calm=True),
)


def lone(**fields) -> Scenario:
    return Scenario(graph=chain(g.Node(name="a", **fields)))


def has(kind):
    return lambda scenario: any(find(scenario, kind))


def outsleeps_its_limit(scenario):
    return any(
        node.timeout and node.timeout.run_ms and step.ms > node.timeout.run_ms
        for node in scenario.graph.nodes
        for step in node.steps
        if isinstance(step, g.Sleep)
    )


def retries_a_client_error(scenario):
    return any(
        node.retry and error.type == "http" and error.status < 500
        for node in scenario.graph.nodes
        for _, error in find(node, ErrorSpec)
    )


def crashes_in_a_handler(scenario):
    handlers = {f"{node.name}:handler" for node in scenario.graph.nodes if node.handler}
    return scenario.heal and any(c.cut and c.cut.at.label in handlers for c in scenario.calls)


def asks_in_a_subgraph(scenario):
    return any(has(g.Ask)(nest) for _, nest in find(scenario, g.Nest))


def reachable(graph, names):
    reached = [graph.node(name) for name in names]
    for node in reached:
        reached += [n for n in map(graph.node, successors(graph, node)) if n not in reached]
    return reached


def successors(graph, node):
    joined = [join.target for join in graph.joins if node.name in join.sources]
    routed = [n for r in (node.router.routes if node.router else ()) for n in g.targets(r)]
    return (*node.next, *joined, *routed)


def pauses_then_writes(scenario):
    """Holds only while edges lead from the entry to the one node, and on to the other."""
    graph = scenario.graph
    pausing = [node for node in reachable(graph, graph.entry) if node.pause_after]
    later = (after for node in pausing for after in reachable(graph, successors(graph, node)))
    return any("note" in node.result.keys and not node.pause_after for node in later)


def stored(scenario):
    return scenario.model_copy(update={"store": Store()})


MINIMA = [
    (lambda scenario: True, lone()),
    (has(g.Ask), stored(lone(steps=(g.Ask(),)))),
    (has(g.Hang), lone(steps=(g.Hang(),))),
    (outsleeps_its_limit, lone(steps=(g.Sleep(ms=1000),), timeout=Timeout(run_ms=100))),
    (retries_a_client_error, lone(steps=(http(404),), retry=Retry())),
    (
        asks_in_a_subgraph,
        stored(lone(steps=(g.Nest(graph=chain(g.Node(name="b", steps=(g.Ask(),)))),))),
    ),
    (
        crashes_in_a_handler,
        Scenario(
            graph=chain(g.Node(name="a", handler=g.Handler())),
            calls=(Call(cut=Cut(at=Anchor(label="a:handler"))),),
            store=Store(),
            heal=True,
        ),
    ),
    (
        pauses_then_writes,
        Scenario(
            graph=chain(
                g.Node(name="a", pause_after=True),
                g.Node(name="b", result=g.Result(keys=("note",))),
            ),
            store=Store(),
        ),
    ),
]


@pytest.mark.parametrize(("fails", "minimum"), MINIMA)
def test_reaches_the_minimum_in_few_valid_runs_and_repeats_none(fails, minimum):
    tried = []
    shrunk, runs = shrink(BUSY, lambda scenario: tried.append(scenario) or bool(fails(scenario)))
    assert fingerprint(shrunk) == fingerprint(minimum)
    assert runs == len(tried) == len(set(map(fingerprint, tried))) < 100
    assert all(map(validated, tried))


def test_is_bounded_by_a_count():
    assert shrink(BUSY, lambda scenario: False, max_runs=7)[1] == 7


def test_stops_when_told():
    shrunk, runs = shrink(BUSY, lambda scenario: True, should_stop=lambda: True)
    assert (shrunk, runs) == (BUSY, 0)


def test_suspects_save_runs():
    _, blind_runs = shrink(BUSY, retries_a_client_error)
    assert shrink(BUSY, retries_a_client_error, suspects={"left"})[1] < blind_runs


def test_every_deletion_leaves_a_valid_scenario():
    smaller = list(surgery.delete_nodes(BUSY))
    assert len(smaller) > len(BUSY.graph.nodes)
    assert all(map(validated, smaller))


def test_a_deleted_node_hands_its_edges_on():
    graph = surgery.without_nodes(BUSY.graph, ["work", "left"])
    assert graph.node("head").next == ("fan", "right")
    assert graph.node("right").next == ("fan",)
    assert graph.joins == ()
    assert g.targets(graph.node("fan").router.routes[1]) == ("tail", "tail")


def test_a_counted_loop_never_becomes_an_edge():
    graph = surgery.without_nodes(BUSY.graph, ["left", "fan"])
    assert graph.node("right").next == ("work",)


def test_an_anchor_follows_its_node_out_of_a_subgraph():
    cut = Cut(at=Anchor(label="right|y", edge="end"))
    before = BUSY.model_copy(update={"calls": (Call(cut=cut),)})
    after = surgery.mend_anchors(before, next(surgery.hoist_subgraphs(before)))
    assert after.calls[0].cut.at == Anchor(label="y", edge="end")


def test_renaming_reaches_into_labels():
    cut = Cut(at=Anchor(label="work:(fan:router:1):task2"))
    renamed = next(surgery.rename_nodes(BUSY.model_copy(update={"calls": (Call(cut=cut),)})))
    assert validated(renamed).calls[0].cut.at.label == "g:(f:router:1):task2"


def test_fewer_sleeps_are_another_case_and_fewer_other_steps_are_not():
    slow = lone(steps=(g.Sleep(ms=100), g.Fail(), g.Fail()))
    kept, _ = shrink(slow, has(g.Fail), fails_alike=lambda _: False)
    assert kept.graph.nodes[0].steps == (g.Sleep(ms=100), g.Fail())
    assert shrink(slow, has(g.Fail), fails_alike=has(g.Fail))[0].graph.nodes[0].steps == (g.Fail(),)
