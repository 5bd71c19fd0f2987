"""A node that has a ToolNode answer several tool calls."""

from ...harness.model.graph import Node, Tool, UseTools
from ...harness.model.scenario import Scenario
from ...harness.model.suite import Drawn, Suite
from ..shared.generators.choices import Choices, drawn_from
from ..shared.generators.parts import any_options, chain, failure, good_handler, work


def _drawn(draw: Choices, *odd: Tool) -> Drawn:
    sound = draw.several(
        0 if odd else 1, 3, lambda: Tool(steps=work(draw), reply=draw.one("text", "command"))
    )
    tools = draw.sample((*sound, *odd), len(sound) + len(odd))
    node = Node(
        name="a", steps=(UseTools(tools=tools),), handler=draw.maybe(30, lambda: good_handler(draw))
    )
    return Drawn(Scenario(graph=chain(node), options=any_options(draw), seed=draw.seed()))


def sound_tools(draw: Choices) -> Drawn:
    return _drawn(draw)


def failing_tool(draw: Choices) -> Drawn:
    return _drawn(draw, Tool(steps=(*work(draw), failure(draw))))


def unanswered_call(draw: Choices) -> Drawn:
    return _drawn(draw, Tool(steps=work(draw), reply=draw.one("unpaired-command", "bare-command")))


SUITE = Suite(
    "tools",
    "ToolNode: parallel calls, Commands, errors and tool-call pairing",
    drawn_from(sound_tools, failing_tool, unanswered_call),
    examples=50,
)
