"""Add entries to the table in `model/calls.py`, and to no other file. Then play and export.

A program, because the model's classes are made from the table as it is imported. It takes
scenarios on stdin, and prints for each engine what their calls did and their scripts.
"""

import json
import sys
from importlib.util import find_spec, module_from_spec
from pathlib import Path

ENTRIES = {
    "ACTIONS = {\n": """\
    "history": ClientAction(
        "lists the thread's checkpoints.", "lists the checkpoints", "nothing", needs="edit",
        python="get_state_history", js="getStateHistory", reads_states=True,
    ),
""",
    "class Call(Record):\n": """\
    stop_before: Annotated[
        tuple[Name, ...],
        Option("keyword", "interrupt_before", "interruptBefore", needs="breakpoints"),
    ] = ()
""",
    "class Options(Record):\n": """\
    step_ms: Annotated[Millis | None, Option("attribute", "step_timeout", "stepTimeout")] = None
    stop_after: Annotated[
        tuple[Name, ...], Option("attribute", "interrupt_after_nodes", "interruptAfter")
    ] = ()
""",
}


def extend_the_table():
    spec = find_spec("stepstorm.harness.model.calls")
    source = Path(spec.origin).read_text(encoding="utf-8")
    for line, entry in ENTRIES.items():
        source = source.replace(line, line + entry)
    sys.modules[spec.name] = module = module_from_spec(spec)
    exec(source, vars(module))


def outcome(engine, document):
    from reproducing import reproduction

    from stepstorm.harness.conformance.export import js_script, python_script
    from stepstorm.harness.model.capabilities import needs
    from stepstorm.harness.model.scenario import Scenario

    scenario = Scenario.model_validate(document)
    repro = reproduction(engine, scenario)
    calls = repro.comparison.faulty.trace.calls
    return {
        "needs": sorted(needs(scenario)),
        "calls": [
            {"how": call.ended.how, "asks": bool(call.ended.questions), "values": call.ended.values}
            for call in calls
        ],
        "script": (js_script if engine.name == "langgraph-js" else python_script)(repro),
    }


if __name__ == "__main__":
    extend_the_table()
    from stepstorm.harness.targets.builtin import TARGETS

    engine, scenarios = TARGETS[sys.argv[1]].load(), json.load(sys.stdin)
    print(json.dumps([outcome(engine, scenario) for scenario in scenarios]))
