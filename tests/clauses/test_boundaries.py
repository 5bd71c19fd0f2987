"""Pairs of histories that differ in the one thing which decides a clause's verdict."""

import pytest
from judging import Rejection, change, checks, drop, kinds, traced
from rejections.limits import looping
from rejections.retry import lone
from rejections.tools import using

from stepstorm.harness.model import graph as g
from stepstorm.harness.model import history as h
from stepstorm.harness.model.calls import Anchor, Call, Cut, Options
from stepstorm.harness.model.clause import HELD
from stepstorm.harness.model.policies import Retry, Timeout
from stepstorm.harness.model.scenario import Scenario, Store
from stepstorm.properties.profiles import PROFILES
from stepstorm.properties.shared.checks.retry_rules import (
    attempts_allowed,
    ground_of,
    retried_by_default,
)

ASKS = (g.Ask(),)


def verdict(clause, scenario, *edits, played=None):
    """The kinds of violation, or else whether the clause was exercised."""
    history = Rejection(clause, "", scenario, edits, played).spoiled()
    found = checks(clause, traced(scenario, history))
    return kinds(found) or ("held" if HELD in found else "not exercised")


def raises(type, message=""):
    error = h.ErrorView(type=type, message=message)
    return change(h.CallEnded, {"how": "raised", "values": None, "questions": (), "error": error})


def stored(scenario, **changes):
    return scenario.model_copy(update={"store": Store(), **changes})


def reports_only(count):
    return change(h.CallEnded, {"questions": lambda questions: questions[:count]})


def test_only_parallel_tools_may_raise_their_interrupts_one_at_a_time():
    clause, tool = "interrupt.reaches-caller", g.Tool(steps=ASKS)
    tools = stored(using(tool, tool))
    assert verdict(clause, tools, reports_only(1)) == "held"
    nodes = (g.Node(name="a", steps=ASKS), g.Node(name="b", steps=(g.UseTools(tools=(tool,)),)))
    apart = stored(Scenario(graph=g.Graph(nodes=nodes, entry=("a", "b"))))
    assert verdict(clause, apart, reports_only(1)) == {"hidden-tool"}


@pytest.mark.parametrize(
    ("steps", "store", "due"),
    [(ASKS, None, "held"), ((), None, {"ValueError"}), (ASKS, Store(), {"ValueError"})],
)
def test_an_engine_may_ask_for_a_checkpointer_only_where_an_interrupt_lacks_one(steps, store, due):
    scenario = lone(g.Node(name="a", steps=steps), store=store)
    complains = raises("ValueError", "No checkpointer set")
    assert verdict("run.no-invented-error", scenario, complains) == due


@pytest.mark.parametrize(("limit", "due"), [(5, "held"), (6, {"GraphRecursionError"})])
def test_a_recursion_error_is_invented_only_if_the_limit_is_far_off(limit, due):
    assert verdict("run.no-invented-error", looping(2, limit), raises("GraphRecursionError")) == due


@pytest.mark.parametrize(("supersteps", "due"), [(25, []), (26, ["Dialect"])])
def test_a_high_default_limit_shows_only_past_the_specified_one(supersteps, due):
    trace = traced(looping(supersteps, None), traced(looping(supersteps, 30)).history)
    found = checks("limit.default", trace, "langgraph-python")
    assert [type(check).__name__ for check in found] == due


@pytest.mark.parametrize(
    ("given", "got", "due"),
    [({"a": 1, "b": 2}, {"b": 2, "a": 1}, "held"), (0, False, {"altered"})],
)
def test_an_answer_may_have_its_keys_reordered_but_not_its_type_changed(given, got, due):
    calls = (Call(), Call(action="resume", values=(given,), by_id=True))
    scenario = stored(lone(g.Node(name="a", steps=ASKS)), calls=calls)
    assert verdict("interrupt.own-answer", scenario, change(h.Asked, {"answer": got}, -1)) == due


@pytest.mark.parametrize(("stage", "due"), [("build", "not exercised"), ("recompile", {"refused"})])
def test_a_graph_that_never_compiled_says_nothing_of_a_second_compile(stage, due):
    def rejected(events):
        return [h.Rejected(seq=0, at=0, error=h.ErrorView(type="ValueError"), stage=stage)]

    scenario = lone(g.Node(name="a"), options=Options(compile_twice=True))
    assert verdict("defaults.recompile", scenario, rejected) == due


@pytest.mark.parametrize(("dropped", "due"), [(["a"], "held"), ([], {"ran"})])
def test_an_early_drain_holds_back_nodes_but_not_the_entry_router(dropped, due):
    graph = {"nodes": [{"name": "a"}], "entry_router": {"routes": [{"to": ["a"]}]}}

    def drained(**at):
        calls = [{"cut": {"kind": "drain", "at": at}}]
        return Scenario.model_validate({"graph": graph, "calls": calls})

    edits = (drop(h.Began, label=label) for label in dropped)
    assert verdict("drain.early", drained(), *edits, played=drained(label="a")) == due


@pytest.mark.parametrize(
    ("limit", "due"), [(None, {"late"}), (2, "not exercised")], ids=["unlimited", "limited"]
)
def test_a_task_that_queues_for_a_slot_may_put_off_an_idle_timeout(limit, due):
    def scenario(idle_ms):
        steps = (g.Signal(kind="task"), g.Hang())
        node = g.Node(name="a", steps=steps, timeout=Timeout(idle_ms=idle_ms))
        return lone(node, options=Options(max_concurrency=limit))

    assert verdict("timeout.idle", scenario(100), played=scenario(300)) == due


@pytest.mark.parametrize(
    ("own", "due"), [(None, "held"), (g.Handler(), {"handler"})], ids=["default", "own"]
)
def test_the_default_handler_is_right_only_for_a_node_without_its_own(own, due):
    def scenario(handler):
        node = g.Node(name="a", steps=(g.Fail(),), handler=handler)
        defaults = g.Defaults(handler=g.Handler())
        return Scenario(graph=g.Graph(nodes=(node,), entry=("a",), defaults=defaults))

    clause = "defaults.precedence" if own else "defaults.apply"
    assert verdict(clause, scenario(own), played=scenario(None)) == due


@pytest.mark.parametrize(("sends", "due"), [((), {"raised"}), ((g.NOWHERE,), "not exercised")])
def test_an_engine_may_refuse_a_send_to_nowhere_but_not_a_goto(sends, due):
    def going(*sends):
        route = g.Route(to=(g.NOWHERE,), sends=tuple(g.Dispatch(node=name) for name in sends))
        return lone(g.Node(name="a", result=g.Result(goto=(route,))))

    assert verdict("route.unknown", going(*sends), raises("ValueError", g.NOWHERE)) == due


@pytest.mark.parametrize(("action", "due"), [("start", "held"), ("edit", "not exercised")])
@pytest.mark.parametrize(
    ("clause", "steps"), [("route.join", ()), ("handler.static-edges", (g.Fail(),))]
)
def test_an_edit_may_stand_in_for_the_source_of_a_join(clause, steps, action, due):
    nodes = (g.Node(name="a", steps=steps, handler=g.Handler()), g.Node(name="b"), g.Node(name="c"))
    graph = g.Graph(nodes=nodes, entry=("a", "b"), joins=(g.Join(sources=("a", "b"), target="c"),))
    assert (
        verdict(clause, stored(Scenario(graph=graph), calls=(Call(), Call(action=action)))) == due
    )


@pytest.mark.parametrize(("kind", "due"), [("abort", {"reason"}), ("crash", set())])
def test_a_reused_control_keeps_its_drain_unless_the_process_died(kind, due):
    node = g.Node(name="a", steps=(g.Drain(reason="deploy", times=1), g.Sleep(ms=100)))
    cut = Cut(kind=kind, at=Anchor(delay_ms=50))

    def resumed(same_control):
        again = Call(action="resume", same_control=same_control)
        return stored(lone(node), calls=(Call(cut=cut), again))

    trace = traced(resumed(True), traced(resumed(False)).history)
    assert kinds(checks("drain.runtime", trace)) == due


@pytest.mark.parametrize(("keys", "due"), [((), {"wrong-error"}), (("mistyped",), "not exercised")])
def test_a_clash_may_lose_to_another_reason_for_refusing_the_superstep(keys, due):
    def clashing(*keys):
        nodes = tuple(g.Node(name=name, result=g.Result(keys=("note", *keys))) for name in "ab")
        return Scenario(graph=g.Graph(nodes=nodes, entry=("a", "b")))

    assert verdict("state.concurrent", clashing(*keys), raises("ValidationError")) == due


@pytest.mark.parametrize(("asked", "allowed"), [(None, 3), (-1, 1), (0, 1), (1, 1), (2, 2)])
def test_a_policy_allows_at_least_one_attempt(asked, allowed):
    assert attempts_allowed(Retry(max_attempts=asked)) == allowed


def test_no_policy_allows_one_attempt():
    assert attempts_allowed(None) == 1


@pytest.mark.parametrize("profile", PROFILES.values(), ids=PROFILES)
def test_no_default_rule_decides_on_a_wrapped_cancellation(profile):
    assert retried_by_default(h.ErrorView(type="NodeCancelledError"), profile) is None


@pytest.mark.parametrize(
    ("error", "ground"),
    [
        ({"message": "caused by an AbortError"}, "abort"),
        ({"message": "aborted"}, "other"),
        ({"attributes": {"response.status": 404}}, "status"),
        ({"attributes": {"response.status": "404"}}, "other"),
    ],
    ids=str,
)
def test_a_near_miss_is_judged_by_the_entry_of_the_blocklist_that_it_misses(error, ground):
    assert ground_of(h.ErrorView(type="AppError", **error)) == ground
