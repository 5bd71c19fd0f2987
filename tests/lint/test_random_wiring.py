"""On random wiring, lint is compared with what real runs do on every input."""

import operator
import os
from collections import Counter
from itertools import product
from random import Random
from typing import Annotated, TypedDict

from langgraph.errors import InvalidUpdateError
from langgraph.graph import END, START, StateGraph

import stepstorm

GRAPHS = int(os.environ.get("STEPSTORM_LINT_GRAPHS", "40"))
SWITCHES = ("p", "q")
SEEN_IN_RUNS = {"concurrent-update", "uneven-join"}


class State(TypedDict, total=False):
    p: bool
    q: bool
    plain: str
    trail: Annotated[list, operator.add]


def node(name, writes):
    return lambda state: {"trail": [name], "plain": name} if writes else {"trail": [name]}


def router(switch, yes, no):
    return lambda state: yes if state[switch] else no


def random_graph(rng):
    """Without loops, so that a node that runs twice is a mistake."""
    names = [f"n{number}" for number in range(rng.randint(3, 7))]
    builder = StateGraph(State)
    for name in names:
        builder.add_node(name, node(name, rng.random() < 0.3), defer=rng.random() < 0.1)
    for position, name in enumerate([START, *names[:-1]]):
        later = names[position:]

        def some(later=later):
            return rng.sample(later, min(len(later), rng.choice([1, 1, 2])))

        kind = rng.choice(["edges", "edges", "router", "join" if position > 1 else "edges"])
        if kind == "router":
            route = router(rng.choice(SWITCHES), some(), rng.choice([some(), [END]]))
            builder.add_conditional_edges(name, route)
        elif kind == "join":
            builder.add_edge([rng.choice(names[: position - 1]), name], rng.choice(later))
        else:
            for target in some():
                builder.add_edge(name, target)
    return builder.compile()


def symptoms(graph):
    for values in product([False, True], repeat=len(SWITCHES)):
        runs = Counter()
        try:
            for update in graph.stream(dict(zip(SWITCHES, values, strict=True))):
                runs.update(update.keys())
        except InvalidUpdateError:
            yield "concurrent-update"
        if any(count > 1 for count in runs.values()):
            yield "uneven-join"


def test_findings_show_in_runs_and_what_shows_is_reported():
    totals = Counter()
    for seed in range(GRAPHS):
        graph = random_graph(Random(seed))
        report, seen = stepstorm.lint(graph), set(symptoms(graph))
        found = {finding.check for finding in report.findings} & SEEN_IN_RUNS
        advised = {advice.check for advice in report.advice} & SEEN_IN_RUNS
        # One mistake can hide another: a run stops at its first clash.
        assert seen or not found, f"a false alarm on seed {seed}"
        assert report.findings or advised or not seen, f"a miss on seed {seed}"
        totals[bool(seen), bool(found)] += 1
    assert min(totals[True, True], totals[False, False]) >= GRAPHS // 5
