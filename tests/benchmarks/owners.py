"""Who pays for a sample of a run's CPU time: LangGraph, or a part of the harness.

The innermost frame that has an owner decides, and any other library works for its caller. asyncio's
own code for stepping tasks, and for the tasks, futures and timers that LangGraph asks for, is the
engine's, which needs a loop anywhere. All that the simulator adds to the loop is the harness's,
and so is garbage collection, whoever made the garbage.
"""

from fnmatch import fnmatch
from functools import cache

from .sampling import COLLECTOR

LANGGRAPH = "LangGraph and the libraries that it calls"
LANGGRAPH_IMPORTS = "importing LangGraph"
EVENT_LOOP = "asyncio, working for LangGraph"
ENGINE = (LANGGRAPH, EVENT_LOOP, LANGGRAPH_IMPORTS)

SIMULATOR = "simulator"
GARBAGE = "garbage collection"
ELSEWHERE = "imports, set-up and report"

_HARNESS = "stepstorm.harness"
_PROPERTIES = "stepstorm.properties"
PACKAGES = {
    LANGGRAPH: ("langgraph", "langchain_core"),
    "generating": (
        *(f"{_PROPERTIES}.{name}" for name in ("*.strategy", "collisions", "shared.generators")),
        *("stepstorm.fixtures.payloads", f"{_HARNESS}.model.draw"),
        f"{_HARNESS}.conformance.derive",
    ),
    SIMULATOR: (f"{_HARNESS}.sim", "freezegun"),
    "nodes, checkpointer and recording": (f"{_HARNESS}.targets", f"{_HARNESS}.faults"),
    "trace": (f"{_HARNESS}.model.trace",),
    "totals and digest": (f"{_HARNESS}.conformance.totals", f"{_PROPERTIES}.swarm.features"),
    "clauses": (_PROPERTIES, f"{_HARNESS}.conformance.runner"),
}
"""Globs for each owner's packages and modules. The first that fits decides."""
_LOOP_SUBCLASSES = (f"{_HARNESS}.sim.loop", f"{_HARNESS}.sim.futures")
_DISPATCH = (f"{_HARNESS}.sim.loop", "VirtualLoop.run_ready")
_IMPORT = "importlib._bootstrap"


def owner_of(stack):
    """`stack` has a (module, function) for each frame, innermost first."""
    modules = [module for module, _ in stack]
    owners = [_owner_of_module(module) for module in modules]
    position = next((n for n, owner in enumerate(owners) if owner), None)
    if position is None:
        return ELSEWHERE
    if _IMPORT in modules:
        return LANGGRAPH_IMPORTS if owners[position] == LANGGRAPH else ELSEWHERE
    if stack[0] == COLLECTOR:
        return GARBAGE
    in_asyncio = any(module.startswith("asyncio.") for module in modules[:position])
    if in_asyncio and owners[position] == SIMULATOR and _serves_the_engine(stack[position:]):
        return EVENT_LOOP
    return owners[position]


@cache
def _owner_of_module(module):
    for owner, packages in PACKAGES.items():
        if any(fnmatch(f"{module}.", f"{package}.*") for package in packages):
            return owner
    return None


def _serves_the_engine(stack):
    for module, function in stack:
        if (module, function) == _DISPATCH:
            return True
        if module not in _LOOP_SUBCLASSES and (owner := _owner_of_module(module)):
            return owner == LANGGRAPH
    return False
