import pytest
from engine_kit import RETRY, THREAD, Script, beside, chain, saved, single

from stepstorm.engine import START, Command, EmptyInputError, GraphDrained, RunControl, interrupt


def ask(state):
    return {"log": [interrupt("?")]}


def ask_twice(state):
    return {"log": [interrupt("first"), interrupt("second")]}


@pytest.mark.parametrize("answer", [False, 0, "", [], {}, {"key": "value"}])
def test_any_value_is_an_answer(answer):
    graph = saved(single(ask))
    graph.invoke({}, THREAD)
    assert graph.invoke(Command(resume=answer), THREAD) == {"log": [answer]}


def test_a_repeated_answer_does_nothing():
    graph = saved(single(ask_twice))
    [first] = graph.invoke({}, THREAD)["__interrupt__"]
    [second] = graph.invoke(Command(resume={first.id: None}), THREAD)["__interrupt__"]
    assert graph.invoke(Command(resume={first.id: "again"}), THREAD)["__interrupt__"] == [second]
    assert graph.get_state(THREAD).interrupts == (second,)
    assert graph.invoke(Command(resume=2), THREAD) == {"log": [None, 2]}


def test_parallel_interrupts_need_ids_and_siblings_finish(sim):
    slow = Script("slow", delay=5)
    graph = saved(beside(single(ask), slow).add_node(ask).set_entry_point("ask"))
    paused = sim.run(graph.ainvoke({}, THREAD))
    assert (paused["log"], graph.get_state(THREAD).next) == (["slow"], ("ask", "n"))
    with pytest.raises(RuntimeError, match="interrupt_id"):
        graph.invoke(Command(resume=1), THREAD)
    answers = {asked.id: n for n, asked in enumerate(paused["__interrupt__"])}
    assert graph.invoke(Command(resume=answers), THREAD) == {"log": [0, 1, "slow"]}
    assert slow.runs == 1


def test_a_retry_keeps_the_nodes_answers(sim):
    def node(state, runtime):
        return ask(state) if runtime.execution_info.node_attempt > 1 else interrupt("?") / 0

    graph = saved(single(node, retry_policy=RETRY))
    graph.invoke({}, THREAD)
    assert graph.invoke(Command(resume=5), THREAD) == {"log": [5]}


def test_steps_repeat_on_resume_and_never_in_a_later_turn():
    steps = []

    def node(state, config):
        steps.append(config["metadata"]["langgraph_step"])
        return ask(state)

    graph = saved(single(node))
    for given in ({}, Command(resume=1), {}, {}):
        graph.invoke(given, THREAD)
    assert steps == [1, 1, 4, 6]


@pytest.mark.parametrize("where", [{"interrupt_before": ["b"]}, {"interrupt_after": ["a"]}])
def test_breakpoints_and_update_state(where):
    graph = saved(chain(Script("a"), Script("b")), **where)
    assert graph.invoke({}, THREAD) == {"log": ["a"]}
    graph.update_state(THREAD, {"log": ["edit"]})
    assert graph.invoke(None, THREAD) == {"log": ["a", "edit", "b"]}


def test_update_state_as_a_node_takes_its_place():
    graph = saved(single(ask).add_node(Script("b")).add_edge("n", "b"))
    graph.invoke({}, THREAD)
    graph.update_state(THREAD, {"log": ["by hand"]}, as_node="n")
    assert graph.invoke(None, THREAD) == {"log": ["by hand", "b"]}


def test_an_update_as_input_applies_once_and_starts_no_turn():
    graph = saved(single(Script("n")))
    assert graph.invoke(Command(update={"log": [1]}), THREAD) == {"log": [1]}
    assert graph.invoke(Command(update={"log": [2]}, goto="n"), THREAD) == {"log": [1, 2, "n"]}


def test_history_and_replay_from_the_past():
    graph = saved(chain(Script("a"), Script("b")))
    graph.invoke({}, THREAD)
    history = list(graph.get_state_history(THREAD))
    assert [state.next for state in history] == [(), ("b",), ("a",), ("__start__",)]
    graph.invoke(None, graph.update_state(history[1].config, {"log": ["fork"]}))
    assert graph.get_state(THREAD).values == {"log": ["a", "fork", "b"]}


@pytest.mark.parametrize("given", [None, Command(resume=1), Command(resume=None)])
def test_an_unknown_thread_cannot_resume(given):
    graph = saved(single(ask))
    with pytest.raises(EmptyInputError):
        graph.invoke(given, THREAD)
    assert graph.get_state(THREAD).created_at is None


def drain(state, runtime):
    runtime.control.request_drain("sigterm")
    return {"log": ["drain"]}


def test_a_drain_on_the_last_step_returns_normally():
    control = RunControl()
    assert single(drain).compile().invoke({}, control=control) == {"log": ["drain"]}
    assert control.drain_reason == "sigterm"


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_a_drain_in_a_subgraph_resumes_inside_it(sim, durability):
    child = single(drain).add_node(Script("b")).add_edge("n", "b").compile()
    graph = saved(beside(single(child, error_handler=Script("h")), Script("slow", delay=3)))
    with pytest.raises(GraphDrained, match="sigterm"):
        sim.run(graph.ainvoke({}, THREAD, durability=durability))
    assert graph.get_state(THREAD).values == {"log": ["slow"]}
    assert graph.invoke(None, THREAD) == {"log": ["drain", "b", "slow"]}


@pytest.mark.parametrize("answered", [False, True])
def test_a_pause_lists_the_open_interrupt_of_a_drained_sibling(answered):
    def drain_and_ask(state, runtime):
        if resumed:
            runtime.control.request_drain("sigterm")
        return ask(state)

    resumed = []
    builder = single(drain_and_ask)
    builder.add_node("z", single(ask).compile()).add_edge(START, "z")
    graph, config = saved(builder), THREAD | {"max_concurrency": 1}
    own, nested = graph.invoke({}, config)["__interrupt__"]
    resumed.append(True)
    result = graph.invoke(Command(resume={nested.id: "yes"}) if answered else None, config)
    assert result["__interrupt__"] == ([own] if answered else [own, nested])
    assert list(graph.get_state(THREAD).interrupts) == result["__interrupt__"]


def test_a_stream_consumer_can_stop_the_run_between_steps():
    second = Script("b")
    graph = saved(chain(Script("a"), second))
    chunks = graph.stream({}, THREAD, durability="exit")
    assert next(chunks) == {"a": {"log": ["a"]}}
    chunks.close()
    assert (second.runs, graph.get_state(THREAD).next) == (0, ("b",))
