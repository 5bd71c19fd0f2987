"""Tools in one ToolNode share an attempt, but not their interrupts or their tasks."""

import asyncio

from stepstorm.engine import (
    START,
    AIMessage,
    Command,
    InMemorySaver,
    MessagesState,
    StateGraph,
    ToolNode,
    interrupt,
    task,
)
from stepstorm.faults import Simulation

THREAD = {"configurable": {"thread_id": "t"}}


def calling(*names):
    return {
        "messages": [AIMessage("", tool_calls=[{"name": n, "args": {}, "id": n} for n in names])]
    }


def test_each_tool_gets_the_answers_to_its_own_interrupts():
    async def slow():
        await asyncio.sleep(1)
        return interrupt("slow")

    async def quick():
        return interrupt("quick 1") + ", " + interrupt("quick 2")

    builder = StateGraph(MessagesState).add_node("tools", ToolNode([slow, quick]))
    graph = builder.add_edge(START, "tools").compile(checkpointer=InMemorySaver())
    with Simulation() as sim:
        result = sim.run(graph.ainvoke(calling("slow", "quick"), THREAD))
        for _ in range(3):
            if asked := result.get("__interrupt__"):
                answers = {pause.id: pause.value for pause in asked}
                result = sim.run(graph.ainvoke(Command(resume=answers), THREAD))
    assert [message.content for message in result["messages"][1:]] == ["slow", "quick 1, quick 2"]


def test_a_sync_node_can_start_a_task_after_using_tools():
    def tool():
        return "used"

    def node(state):
        ToolNode([tool]).invoke(state)
        return {"messages": [task(lambda: "done", name="work")().result()]}

    graph = StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile()
    with Simulation() as sim:
        assert sim.call(lambda: graph.invoke(calling("tool")))["messages"][-1].content == "done"
