"""The default retry rule takes only 5xx responses from requests, so a 404 is tried once.

LangGraph tests the response's truth before reading its status, and an error response is falsy.
"""

import os
import sys
from typing import TypedDict

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"

import requests
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy


class State(TypedDict, total=False):
    page: str


attempts = 0


def fetch(state):
    global attempts
    attempts += 1
    response = requests.Response()
    response.status_code = 404
    response.raise_for_status()


builder = StateGraph(State)
builder.add_node("fetch", fetch, retry_policy=RetryPolicy(initial_interval=0.01, jitter=False))
builder.add_edge(START, "fetch")
try:
    builder.compile().invoke({})
except requests.HTTPError as error:
    print(f"status {error.response.status_code} was tried {attempts} times")
sys.exit(1 if attempts > 1 else 0)
