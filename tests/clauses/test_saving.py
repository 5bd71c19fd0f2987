from judging import checks, kinds, traced

from stepstorm.harness.model.calls import Call
from stepstorm.harness.model.graph import Fail, Graph, Nest, Node, Result
from stepstorm.harness.model.policies import Retry
from stepstorm.harness.model.scenario import Scenario, Store


def test_a_command_for_the_parent_that_loses_to_a_failure_may_be_made_again():
    """LangGraph lets the sibling go on, and then picks either way of ending the subgraph."""
    failing = Node(name="b", steps=(Fail(),), retry=Retry())
    leaving = Node(name="c", result=Result(to_parent=True))
    host = Node(name="a", steps=(Nest(graph=Graph(nodes=(failing, leaving), entry=("b", "c"))),))
    graph, calls = Graph(nodes=(host,), entry=("a",)), (Call(), Call(action="resume"))
    scenarios = (Scenario(graph=graph, store=Store(), calls=calls, seed=n) for n in range(20))
    traces = (traced(scenario, on="langgraph") for scenario in scenarios)
    lost = next(trace for trace in traces if trace.calls[0].how == "raised")
    assert [attempt.label for attempt in lost.attempts].count("a|c") == 2
    assert not kinds(checks("fail.siblings", lost))
