"""Labels for the graphs in tests/lint/corpus. They are model-labelled, and checked by real runs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Label:
    findings: tuple[str, ...]
    advice: tuple[str, ...]
    inputs: tuple[dict, ...]
    twice: bool
    """The graph is correct, though a node runs twice or a list holds an item twice."""


def case(*findings, advice=(), inputs=({},), twice=False):
    """The ids that lint must give, and inputs on which each mistake that is there shows."""

    def labelled(factory):
        factory.label = Label(findings, tuple(advice), tuple(inputs), twice)
        return factory

    return labelled


def meets(**nodes_by_bug):
    """The bugs of the newest LangGraph that a graph can meet, each with its nodes in one string."""

    def labelled(factory):
        factory.bugs = {k.replace("_", "-"): sorted(v.split()) for k, v in nodes_by_bug.items()}
        return factory

    return labelled
