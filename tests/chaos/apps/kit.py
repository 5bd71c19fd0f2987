"""What the applications share. Each is a function of its variant, which `APP_VARIANT` names."""

import os
from itertools import pairwise

import httpx
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy

URL = os.environ["APP_URL"]
VARIANT = os.environ["APP_VARIANT"]
BUGGY = VARIANT != "fixed"
RETRY = RetryPolicy(max_attempts=2, initial_interval=0.1, retry_on=Exception)


def post(path, body, key=None):
    response = httpx.post(URL + path, json=body, headers={"Idempotency-Key": key} if key else {})
    return response.raise_for_status().json()


def get(path):
    return httpx.get(URL + path).raise_for_status().json()


def chain(schema, *nodes, **options):
    builder = StateGraph(schema)
    for node in nodes:
        builder.add_node(node, **{"retry_policy": RETRY, **options})
    for source, target in pairwise([START, *(node.__name__ for node in nodes)]):
        builder.add_edge(source, target)
    return builder
