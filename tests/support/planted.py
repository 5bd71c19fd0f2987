"""LangGraph with one new bug each. Most break a clause that a known bug breaks too, in its way.

They replace private parts of the pinned release, and fail at once if one has moved.
"""

from dataclasses import dataclass, replace
from functools import cache
from pkgutil import resolve_name
from typing import Any
from unittest import mock

from stepstorm.harness.targets.builtin import TARGETS

PLANTED = {}
_LOOP = "_loop.PregelLoop"


@cache
def _langgraph():
    return TARGETS["langgraph"].load()


@dataclass(frozen=True)
class Planted:
    suite: str
    """One whose search meets it."""
    part: str
    replacement: Any
    """Takes the real part, and then the real part's arguments."""
    name = "langgraph"

    @property
    def version(self):
        return _langgraph().version

    def run(self, scenario):
        real = resolve_name(path := f"langgraph.pregel.{self.part}")
        with mock.patch(path, lambda *args, **kwargs: self.replacement(real, *args, **kwargs)):
            return _langgraph().run(scenario)


def planted(suite, part):
    return lambda bug: PLANTED.setdefault(bug.__name__, Planted(suite, part, bug))


@planted("resume", f"{_LOOP}._reapply_writes_to_succeeded_nodes")
def resume_takes_a_failed_node_for_done(real, loop, tasks):
    real(loop, tasks)
    for task, channel, _ in loop.checkpoint_pending_writes:
        if channel == "__error__" and task in tasks and not tasks[task].writes:
            handled = loop.nodes[tasks[task].name].error_handler_node
            tasks[task].writes.extend([] if handled else [("__no_writes__", None)])


@planted("resume", f"{_LOOP}._reapply_writes_to_succeeded_nodes")
def resume_applies_saved_writes_twice(real, loop, tasks):
    real(loop, tasks)
    real(loop, tasks)


@planted("resume", f"{_LOOP}._reapply_writes_to_succeeded_nodes")
def resume_drops_saved_updates(real, loop, tasks):
    real(loop, tasks)
    for task in tasks.values():
        if any(channel == "log" for channel, _ in task.writes):
            kept = [write for write in task.writes if write[0] != "log"]
            task.writes.clear()
            task.writes.extend([*kept, ("__no_writes__", None)])


@planted("collisions", f"{_LOOP}._reapply_writes_to_succeeded_nodes")
def resume_under_exit_drops_saved_routes(real, loop, tasks):
    real(loop, tasks)
    for task in tasks.values() if loop.durability == "exit" else ():
        for write in [it for it in task.writes if it[0].startswith("branch:")]:
            task.writes.remove(write)


@planted("collisions", f"{_LOOP}._reapply_writes_to_succeeded_nodes")
def subgraph_reruns_saved_nodes(real, loop, tasks):
    if not loop.is_nested:
        real(loop, tasks)


@planted("resume", "_loop.prepare_node_error_handler_task")
def resumed_handler_gets_another_error(real, *args, **kwargs):
    if isinstance(kwargs["failed_error"], str):
        kwargs["failed_error"] = RuntimeError("the error was lost")
    return real(*args, **kwargs)


@planted("routing", "_loop.prepare_next_tasks")
def second_send_is_dropped(real, *args, **kwargs):
    tasks = real(*args, **kwargs)
    return {id: it for id, it in tasks.items() if it.path[:2] != ("__pregel_push", 1)}


@planted("routing", "_loop.apply_writes")
def third_parallel_update_is_lost(real, checkpoint, channels, tasks, *args):
    tasks = list(tasks)
    for task in tasks[2:3]:
        for write in [it for it in task.writes if it[0] == "log"]:
            task.writes.remove(write)
    return real(checkpoint, channels, tasks, *args)


@planted("retry", "_retry._should_retry_on")
def httpx_4xx_is_retried(real, policy, error):
    is_default = getattr(policy.retry_on, "__name__", "") == "default_retry_on"
    return real(policy, error) or (is_default and type(error).__name__ == "HTTPStatusError")


@planted("retry", "_retry._reset_interrupt_counter")
def retry_keeps_the_interrupt_counter(real, config):
    return config


@planted("state", f"{_LOOP}.put_writes")
def untracked_writes_are_saved(real, loop, *args, **kwargs):
    loop._has_untracked_channels = False
    return real(loop, *args, **kwargs)


@planted("collisions", f"{_LOOP}._pending_interrupts")
def lone_answer_is_refused_in_a_fan_out(real, loop):
    tasks = {task for task, _, _ in loop.checkpoint_pending_writes if task.strip("0-")}
    return real(loop) and tasks


@planted("collisions", "debug.read_task_statuses")
def get_state_hides_a_second_question(real, writes):
    statuses = real(writes)
    asking = [id for id, status in statuses.items() if status.pending_interrupts]
    return statuses | {id: replace(statuses[id], interrupts=()) for id in asking[1:]}


@planted("collisions", "_runner.PregelRunner.commit")
def pause_forgets_the_answers(real, runner, task, error):
    if type(error).__name__ == "GraphInterrupt":
        for write in [it for it in task.writes if it[0] == "__resume__"]:
            task.writes.remove(write)
    return real(runner, task, error)


@planted("handlers", "_runner.PregelRunner.commit")
def handlers_update_is_dropped(real, runner, task, error):
    if "error_handler" in task.name and not error:
        for write in [it for it in task.writes if it[0] == "log"]:
            task.writes.remove(write)
    return real(runner, task, error)


@planted("tasks", "_runner.PregelRunner.commit")
def task_result_is_not_saved(real, runner, task, error):
    if error or not any(channel == "__return__" for channel, _ in task.writes):
        real(runner, task, error)


@planted("collisions", "_runner.PregelRunner._should_route_to_error_handler")
def router_error_bypasses_the_handler(real, runner, task):
    return real(runner, task) and all(channel != "log" for channel, _ in task.writes)


@planted("collisions", f"{_LOOP}._put_pending_writes")
def exit_forgets_the_answers(real, loop):
    kept = [it for it in loop.checkpoint_pending_writes if it[1] != "__resume__"]
    loop.checkpoint_pending_writes = kept
    return real(loop)


@planted("drain", "_runner.PregelRunner.commit")
def drained_subgraph_counts_as_done(real, runner, task, error):
    return real(runner, task, None if type(error).__name__ == "GraphDrained" else error)


@planted("collisions", "_runner.PregelRunner.commit")
def caller_with_a_retry_policy_is_not_saved(real, runner, task, error):
    scratchpad = task.config["configurable"]["__pregel_scratchpad"]
    if error or not (task.retry_policy and task.writes and scratchpad.subgraph_counter()):
        real(runner, task, error)


@planted("retry", "_retry._reset_interrupt_counter")
def retry_drops_the_answers(real, config):
    config["configurable"]["__pregel_scratchpad"].resume.clear()
    return real(config)
