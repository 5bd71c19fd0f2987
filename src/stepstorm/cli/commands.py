"""`run`, `replay`, `export`, `clauses`, `bugs` and `explain`, once their arguments are parsed.

Each returns its exit code. The other commands have modules of their own, and import less.
"""

import sys
from pathlib import Path
from typing import Any

from ..api import engines, reports
from ..api.seeds import seed_of
from ..api.writing import write
from ..harness.chaos.report import ChaosReplay
from ..harness.conformance.report import RunReport
from ..harness.conformance.run import run_plan
from ..harness.conformance.text import bugs as known_bugs
from ..harness.conformance.text import clauses as reference
from ..harness.conformance.text.report import target_words
from ..harness.errors import EXIT_CLEAN, UsageError, choose
from ..harness.model.bug import Bug
from ..harness.model.clause import Clause, Omission
from ..harness.model.replay import Replay, TargetId, brief
from ..harness.redaction import SECRETS
from ..harness.reducers.report import ReducerReplay
from ..harness.report.files import json_text, load_any_replay
from ..harness.report.words import line
from ..properties import registry
from ..properties.bugs.catalogue import BUGS
from ..properties.bugs.releases import RELEASES
from .outputs import Outputs
from .progress import watching
from .terminal import Terminal

_FORK_HINT = "For a fork of LangGraph, pass --profile langgraph-python or langgraph-js."


def run(choices: dict[str, Any], jobs: int, outputs: Outputs) -> int:
    """`choices` are the arguments of `planned`."""
    outputs.check()
    keys = {"seed": seed_of(choices["seed"]), "profile": choices["profile"] or "unknown"}
    outputs.begin_work(RunReport, choices["target"], command="run", digest="", **keys)
    terminal, gate = Terminal(), outputs.gate
    with engines.planned(**choices, gate=gate) as plan:
        engine = target_words(
            TargetId(name=plan.target.name, version=plan.target.version), plan.profile.name
        )
        terminal.show([line((f"Testing {engine} with --seed {plan.seed}", "bold"))])
        if plan.target_option and choices["profile"] is None:
            terminal.show([line((_FORK_HINT, "dim"))])
        with watching(plan, terminal) as watcher:
            report = SECRETS.document(run_plan(plan, jobs=jobs, watcher=watcher))
    terminal.show([line()])
    if gate:
        report = gate.updated(report, lambda finding: brief(finding.scenario))
    return outputs.deliver(report)


def replay(
    file: Path,
    target: str | None,
    profile: str | None,
    outputs: Outputs,
    settings: dict[str, Any],
    trust: bool,
) -> int:
    outputs.check(file)
    saved = load_any_replay(file, reports.REPLAYS)
    if profile and not isinstance(saved, Replay):
        raise UsageError(
            f"{file} is no finding of `run`, so it has no profile. Leave out --profile."
        )
    if isinstance(saved, ChaosReplay):
        from . import chaos_commands

        return chaos_commands.replay(saved, file, {"graph": target, **settings}, trust, outputs)
    if trust or any(settings.values()):
        raise UsageError(
            "--input, --allow-*, --trust and the like are for `chaos` only. Leave them out."
        )
    if isinstance(saved, ReducerReplay):
        from . import reducers_commands

        return reducers_commands.replay(saved, file, target, outputs)
    assert isinstance(saved, Replay)
    return outputs.deliver(engines.replay_saved(saved, file, target, profile))


def export(file: Path) -> int:
    from ..api.exporting import script_for

    script = script_for(file)
    try:
        # Source files are UTF-8 whatever the terminal is.
        sys.stdout.buffer.write(script.encode("utf-8"))
        sys.stdout.flush()
    except BrokenPipeError:
        Terminal().on_broken_pipe()
    return EXIT_CLEAN


def clauses(json: Path | None, markdown: bool) -> int:
    catalogue, terminal = _catalogue(), Terminal()
    if json:
        Outputs({"json": json}).check()
        write(json, json_text(reference.as_json(catalogue)), "Give --json another path.")
    if markdown:
        terminal.show(reference.markdown_lines(catalogue))
    else:
        terminal.show(reference.listing_lines(catalogue, terminal.text_width))
    return EXIT_CLEAN


def bugs() -> int:
    terminal = Terminal()
    terminal.show(known_bugs.listing_lines(BUGS, terminal.text_width))
    return EXIT_CLEAN


def explain(name: str) -> int:
    catalogue, terminal = _catalogue(), Terminal()
    entries: list[Clause | Omission | Bug] = [*catalogue.omissions, *catalogue.clauses, *BUGS]
    by_id = {entry.id: entry for entry in entries}
    # A finding's id, pasted whole, names its clause, and may end in its bug.
    first, *rest = name.strip().split("/")
    entry = choose("clause or bug", first, by_id, "`stepstorm clauses` and `stepstorm bugs` list")
    if not isinstance(entry, Bug):
        terminal.show(reference.explanation_lines(entry, catalogue, terminal.text_width))
    if isinstance(bug := by_id.get(rest[1]) if rest[1:] else entry, Bug):
        terminal.show([] if bug is entry else [""])
        terminal.show(known_bugs.explanation_lines(bug, RELEASES, terminal.text_width))
    return EXIT_CLEAN


def _catalogue() -> reference.Catalogue:
    return reference.Catalogue(registry.CLAUSES, registry.SUITES, registry.OMISSIONS)
