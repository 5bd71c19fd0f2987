"""Sync nodes on real threads."""

import threading

import pytest
from engine_kit import THREAD, saved, single

from stepstorm.engine import START, RetryPolicy


def test_a_sync_sibling_of_a_failed_node_is_saved_and_not_run_again():
    judged, runs = threading.Event(), []

    def fails_once(state):
        if not judged.is_set():
            raise ValueError("once")
        return {"log": ["n"]}

    def sibling(state):
        runs.append(judged.wait(60))
        threading.Event().wait(0.05)  # Lets the failure arrive first; passing does not need it.
        return {"log": ["sibling"]}

    builder = single(fails_once, retry_policy=RetryPolicy(retry_on=lambda _: bool(judged.set())))
    graph = saved(builder.add_node(sibling).add_edge(START, "sibling"))
    with pytest.raises(ValueError, match="once"):
        graph.invoke({}, THREAD)
    assert graph.get_state(THREAD).next == ("n",)
    assert graph.invoke(None, THREAD) == {"log": ["n", "sibling"]}
    assert runs == [True]
