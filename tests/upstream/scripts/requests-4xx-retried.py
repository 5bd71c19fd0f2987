"""The default retry policy retries a 404 from requests.

Expected: one attempt, as only a 5xx is retried.
Observed: three.
"""

import os
import sys
from contextlib import suppress
from typing import TypedDict

import requests
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy

os.environ["LANGSMITH_TRACING"] = "false"
attempts = []


class State(TypedDict, total=False):
    page: str


def fetch(state):
    attempts.append("GET")
    response = requests.Response()
    response.status_code = 404
    response.raise_for_status()


def is_a_server_error(error):
    return isinstance(error, requests.HTTPError) and error.response.status_code >= 500


rule = {"retry_on": is_a_server_error} if "--workaround" in sys.argv else {}
retry = RetryPolicy(initial_interval=0.001, jitter=False, **rule)
graph = StateGraph(State).add_node(fetch, retry_policy=retry).add_edge(START, "fetch").compile()
with suppress(requests.HTTPError):
    graph.invoke({})
print("attempts:", len(attempts))
sys.exit(0 if len(attempts) == 1 else 1)
