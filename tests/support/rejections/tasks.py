from judging import Rejection, change, drop, find

from stepstorm.harness.model.graph import Ask, Fail, Graph, Handler, Node, Sleep, Spawn, Task
from stepstorm.harness.model.history import Began, CallEnded, ErrorView, Received
from stepstorm.harness.model.policies import Retry, Timeout
from stepstorm.harness.model.scenario import Scenario, Store

FAILS, SLOW, SHORT = (Fail(),), (Sleep(ms=900),), Timeout(run_ms=450)


def calling(task, *then, catch=False, **policies):
    node = Node(name="a", steps=(Spawn(tasks=(task,), catch=catch), *then), **policies)
    graph = Graph(nodes=(node,), entry=("a",))
    return Scenario(graph=graph, store=Store(), heal=any(isinstance(step, Ask) for step in then))


def raised_by_the_call(events):
    error = events[find(events, Received)].error
    return change(CallEnded, {"how": "raised", "error": error})(events)


TIMED = calling(Task(steps=SLOW, timeout=SHORT))
FAILING = calling(Task(steps=FAILS))

CASES = [
    Rejection("func.timeout", "limit", TIMED, played=calling(Task(steps=SLOW))),
    Rejection(
        "func.timeout", "error", TIMED, (change(Received, {"error": ErrorView(type="Other")}),)
    ),
    Rejection("func.retry", "ignored", calling(Task(steps=FAILS, retry=Retry())), played=FAILING),
    Rejection("task.result", "wrong-value", calling(Task()), (change(Received, {"value": None}),)),
    Rejection(
        "task.result",
        "wrong-saved-value",
        calling(Task(), Ask()),
        (change(Received, {"value": None}, nth=1),),
    ),
    Rejection(
        "task.reuse-on-retry",
        "reused",
        calling(Task(), Fail(times=1), retry=Retry()),
        (drop(Began, nth=1, label="a:task1"),),
    ),
    Rejection(
        "task.fails-in-node",
        "bypassed",
        calling(Task(steps=FAILS), handler=Handler()),
        played=FAILING,
    ),
    Rejection("task.catch", "error", calling(Task(steps=FAILS), catch=True), (raised_by_the_call,)),
    Rejection(
        "task.catch",
        "timeout",
        calling(Task(steps=SLOW, timeout=SHORT), catch=True),
        (raised_by_the_call,),
    ),
]
