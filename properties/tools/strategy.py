"""A node that has a ToolNode answer several tool calls."""

from ...harness.model.graph import Node, Tool, UseTools
from ...harness.model.scenario import Scenario
from ...harness.model.suite import Case, Suite
from ..shared.generators.choices import Dice, rolled
from ..shared.generators.parts import any_options, chain, failure, rescuer, work


def _case(dice: Dice, *odd: Tool) -> Case:
    sound = dice.several(
        0 if odd else 1, 3, lambda: Tool(steps=work(dice), reply=dice.one("text", "command"))
    )
    tools = dice.sample((*sound, *odd), len(sound) + len(odd))
    node = Node(
        name="a", steps=(UseTools(tools=tools),), handler=dice.maybe(30, lambda: rescuer(dice))
    )
    return Case(Scenario(graph=chain(node), options=any_options(dice), seed=dice.seed()))


def sound_tools(dice: Dice) -> Case:
    return _case(dice)


def failing_tool(dice: Dice) -> Case:
    return _case(dice, Tool(steps=(*work(dice), failure(dice))))


def unanswered_call(dice: Dice) -> Case:
    return _case(dice, Tool(steps=work(dice), reply=dice.one("unpaired-command", "bare-command")))


SUITE = Suite(
    "tools",
    "ToolNode: parallel calls, Commands, errors and tool-call pairing",
    rolled(sound_tools, failing_tool, unanswered_call),
    examples=50,
)
