import pytest
from engine_kit import RETRY, THREAD, Script, abort_after, beside, saved, single

from stepstorm.engine import CachePolicy, Command, InMemoryCache, NodeTimeoutError, interrupt


def test_a_handler_follows_the_retries_and_routes_instead_of_the_edges(sim):
    last, seen = ValueError("last"), []

    def handler(state, failure):
        seen.append(failure)
        return Command(update={"log": ["handled"]}, goto="undo")

    node = Script("n", ValueError(), ValueError(), last)
    builder = single(node, retry_policy=RETRY, error_handler=handler)
    builder.add_node(Script("undo")).add_node(Script("next")).add_edge("n", "next")
    assert sim.run(builder.compile().ainvoke({})) == {"log": ["handled", "undo"]}
    assert [(failure.node, failure.error) for failure in seen] == [("n", last)]


def test_own_settings_beat_defaults_and_a_builder_compiles_twice(sim):
    builder = single(Script("n", ValueError()), error_handler=Script("own"))
    beside(builder, Script("other", ValueError())).set_node_defaults(
        error_handler=Script("default")
    )
    builder.compile()
    assert sim.run(builder.compile().ainvoke({})) == {"log": ["own", "default"]}


def test_handlers_get_default_retry_and_timeout_but_no_handler(sim):
    slow, fallback = Script("slow", delay=9), Script("fallback")
    builder = single(Script("n", ValueError()), retry_policy=[], error_handler=slow)
    builder.set_node_defaults(timeout=2, retry_policy=RETRY).set_node_defaults(
        error_handler=fallback
    )
    with pytest.raises(NodeTimeoutError, match="__error_handler__n"):
        sim.run(builder.compile().ainvoke({}))
    assert (slow.gaps, fallback.runs) == ([3, 4], 0)


def test_handler_results_are_not_cached(sim):
    handler = Script("h")
    builder = single(Script("n", ValueError(), ValueError()), error_handler=handler)
    graph = builder.set_node_defaults(cache_policy=CachePolicy()).compile(cache=InMemoryCache())
    sim.run(graph.ainvoke({}))
    sim.run(graph.ainvoke({}))
    assert handler.runs == 2


def test_a_routers_failure_keeps_the_nodes_update_across_a_resume(sim):
    node = Script("n")
    builder = single(node, error_handler=Script("h", OSError("down")))
    graph = saved(builder.add_conditional_edges("n", lambda state: 1 / 0))
    with pytest.raises(OSError, match="down"):
        sim.run(graph.ainvoke({}, THREAD))
    assert graph.get_state(THREAD).next == ("n",)
    assert sim.run(graph.ainvoke(None, THREAD)) == {"log": ["n", "h"]}
    assert node.runs == 1


def test_a_finished_handler_never_runs_again(sim):
    handler = Script("h")
    builder = single(Script("n", ValueError()), error_handler=handler)
    builder.add_node("ask", lambda state: {"log": [interrupt("?")]}).set_entry_point("ask")
    graph = saved(builder)
    sim.run(graph.ainvoke({}, THREAD))
    assert sim.run(graph.ainvoke(Command(resume="yes"), THREAD)) == {"log": ["yes", "h"]}
    assert handler.runs == 1


def test_an_unhandled_failure_keeps_finished_siblings_and_cancels_the_rest(sim):
    quick, slow, handler = Script("quick"), Script("n", delay=9), Script("h")
    bad = Script("bad", KeyError(), delay=1)
    graph = saved(beside(single(slow, error_handler=handler), quick, bad))
    with pytest.raises(KeyError):
        sim.run(graph.ainvoke({}, THREAD))
    assert sim.now == 1
    assert sim.run(graph.ainvoke(None, THREAD)) == {"log": ["bad", "n", "quick"]}
    assert (quick.runs, slow.runs, handler.runs) == (1, 2, 0)


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_an_aborted_handler_resumes_without_its_node(sim, durability):
    node = Script("n", ValueError())
    graph = saved(single(node, error_handler=Script("h", delay=5)))
    sim.run(abort_after(1, graph.ainvoke({}, THREAD, durability=durability)))
    assert sim.run(graph.ainvoke(None, THREAD)) == {"log": ["h"]}
    assert node.runs == 1
