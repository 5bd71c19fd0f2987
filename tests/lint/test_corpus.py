"""Lint must give each graph of the corpus its label, and a real run must bear the label out."""

import asyncio
import re
from collections import Counter
from pathlib import Path

import pytest

import stepstorm
from stepstorm.harness.usercode.specs import load_module

CORPUS = Path(__file__).parent / "corpus"
CASES = [
    pytest.param(engine, file.name, name, id=f"{engine}-{name}")
    for file in sorted(CORPUS.glob("*.py"))
    for name in re.findall(r"^@case\(.*?^def (\w+)", file.read_text(), re.DOTALL | re.MULTILINE)
    for engine in (["langgraph"] if file.stem == "agents" else ["langgraph", "reference"])
]
ERRORS = {
    "InvalidUpdateError": "concurrent-update",
    "GraphRecursionError": "endless-loop",
    "KeyError": "unknown-destination",
    "ValueError": "unknown-destination",
}


@pytest.fixture(scope="module")
def factory_of(tmp_path_factory):
    """A graph ports to the reference engine by changing its imports."""
    folder = tmp_path_factory.mktemp("corpus")
    for file in CORPUS.glob("*.py"):
        ported = re.sub(r"from langgraph\.[\w.]+ ", "from stepstorm.engine ", file.read_text())
        (folder / f"reference_{file.name}").write_text(ported)
        (folder / f"langgraph_{file.name}").write_text(file.read_text())
    return lambda engine, file, name: getattr(load_module(str(folder / f"{engine}_{file}")), name)


def sampled(every, *engines):
    """The cases, with most of those on these engines marked as long."""
    return [
        case._replace(marks=[pytest.mark.long]) if n % every and case.values[0] in engines else case
        for n, case in enumerate(CASES)
    ]


# The engines differ only in how their structure is read.
@pytest.mark.parametrize(("engine", "file", "name"), sampled(5, "reference"))
def test_lint_gives_the_label(factory_of, engine, file, name):
    factory = factory_of(engine, file, name)
    report = stepstorm.lint(factory)
    assert sorted(finding.id for finding in report.findings) == sorted(factory.label.findings)
    assert sorted(advice.id for advice in report.advice) == sorted(factory.label.advice)
    assert report.exit_code == (1 if factory.label.findings else 0)
    assert report.target.name == engine
    for remark in (*report.findings, *report.advice):
        assert Path(remark.file).name == f"{engine}_{file}"


# It checks the labels, and not lint.
@pytest.mark.parametrize(("engine", "file", "name"), sampled(15, "langgraph", "reference"))
def test_a_real_run_bears_the_label_out(factory_of, engine, file, name):
    factory = factory_of(engine, file, name)
    label = factory.label
    seen = {symptom for given in label.inputs for symptom in symptoms(factory(), given, label)}
    expected = {finding.partition("/")[0] for finding in label.findings if label.inputs}
    assert seen == expected


def symptoms(graph, given, label):
    graph = graph if hasattr(graph, "astream") else graph.compile()
    steps, states = [[]], []

    async def run():
        modes = ["updates", "values"]
        async for mode, chunk in graph.astream(given, {"recursion_limit": 12}, stream_mode=modes):
            if mode == "values":
                states.append(chunk if isinstance(chunk, dict) else vars(chunk))
                steps.append([])
            else:
                steps[-1].extend(chunk)

    try:
        asyncio.run(run())
    except Exception as error:
        # The reference engine has one class for both mistakes.
        yield "unknown-destination" if "path" in str(error) else ERRORS[type(error).__name__]
        return
    runs = Counter(name for step in steps for name in step)
    lists = [states[-1].get(key, []) for key in ("trail", "notes") if states]
    if not label.twice and max(runs.values()) > 1:
        yield "uneven-join"
    elif not label.twice and any(items.count(item) > 1 for items in lists for item in items):
        yield "echoed-update"
    if any(runs[one] and runs[other] for one, other in ALTERNATIVES) or (
        states and states[-1].get("status") == "refused" and runs["ship"]
    ):
        yield "mixed-routing"
    if runs["a"] + runs["b"] and "end" in nodes_of(graph) and not runs["end"]:
        yield "join-never-completes"
    if any("kennwort" in state for state in states):
        yield "private-key-streamed"


ALTERNATIVES = [("ship", "reject"), ("reject", "audit"), ("expert", "close")]


def nodes_of(graph):
    return graph.plan.nodes if hasattr(graph, "plan") else graph.nodes
