from judging import Rejection, change, drop

from stepstorm.harness.model.graph import Fail, Graph, Node, Tool, UseTools
from stepstorm.harness.model.history import Began, Received
from stepstorm.harness.model.scenario import Scenario


def using(*tools):
    node = Node(name="a", steps=(UseTools(tools=tools),))
    return Scenario(graph=Graph(nodes=(node,), entry=("a",)))


NO_ANSWERS = change(Received, {"value": {"messages": []}})
RAISES = change(Received, {"how": "raised", "value": None})
FAILING = using(Tool(steps=(Fail(),)))

CASES = [
    Rejection(
        "tool.pairing",
        "accepted",
        using(Tool(reply="unpaired-command")),
        played=using(Tool(reply="command")),
    ),
    Rejection("tool.pairing", "refused", using(Tool(reply="bare-command")), (RAISES,)),
    Rejection("tool.node", "skipped", using(Tool(), Tool()), (drop(Began, label="a:tool2"),)),
    Rejection("tool.node", "answer", using(Tool()), (NO_ANSWERS,)),
    Rejection("tool.node", "command", using(Tool(reply="command")), played=using(Tool())),
    Rejection("tool.node", "error", FAILING, (NO_ANSWERS,)),
    Rejection("tool.node", "raised", FAILING, (RAISES,)),
]
