"""How much of LangGraph's own retry, runner and loop code the default search executes."""

import json
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import typer
from coverage import Coverage

from benchmarks import results
from benchmarks.detection import search

MODULES = ("_retry", "_runner", "_loop")


def reach(seed, suites=(), examples=None):
    """By module. Tracing starts before LangGraph is imported, so definitions count as run."""
    [root] = find_spec("langgraph").submodule_search_locations
    paths = [str(Path(root, "pregel", f"{name}.py")) for name in MODULES]
    tracer = Coverage(data_file=None, config_file=False, branch=True, include=paths)
    with tracer.collect():
        search("langgraph", seed, suites, examples)
    with TemporaryDirectory() as scratch:
        report = Path(scratch, "coverage.json")
        tracer.json_report(paths, outfile=str(report))
        files = json.loads(report.read_bytes())["files"]
    return {Path(path).stem: _figures(file) for path, file in files.items()}


def _figures(file):
    counts = ("covered_lines", "num_statements", "covered_branches", "num_branches")
    missed = {name: part["missing_lines"] for name, part in file["functions"].items()}
    return {
        **{count: file["summary"][count] for count in counts},
        "missed_lines": {name: " ".join(map(str, at)) for name, at in missed.items() if at},
    }


def main(seed: int = 1):
    modules = reach(seed)
    results.save("langgraph-reach", {"seed": seed, "modules": modules})
    for name, figures in modules.items():
        lines = figures["covered_lines"] / figures["num_statements"]
        branches = figures["covered_branches"] / figures["num_branches"]
        print(f"pregel/{name}.py: {lines:.0%} of lines, {branches:.0%} of branches")


if __name__ == "__main__":
    typer.run(main)
