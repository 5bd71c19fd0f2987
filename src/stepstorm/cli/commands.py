"""What each command does, once its arguments are parsed. Each returns its exit code."""

from pathlib import Path
from typing import Any

from ..api import engines as api
from ..api.gating import Gate, bad_file_as_usage
from ..harness.conformance.run import run_plan
from ..harness.conformance.text import clauses as reference
from ..harness.conformance.text.report import target_words
from ..harness.errors import UsageError, choose
from ..harness.model.clause import Clause, Omission
from ..harness.model.replay import TargetId
from ..harness.model.report import EXIT_CLEAN
from ..harness.redaction import SECRETS
from ..harness.report.baselines import scenario_of
from ..harness.report.files import OUTPUT_FOLDER, json_text, maker_of, read_json, replay_in
from ..harness.report.words import line
from ..properties import registry
from .outputs import Outputs, check_findings_folder, write
from .progress import watching
from .terminal import Terminal
from .unfinished import begin_work

_FORK_HINT = "For a fork of LangGraph, pass --profile langgraph-python or langgraph-js."


def run(choices: dict[str, Any], jobs: int, outputs: Outputs, gate: Gate | None) -> int:
    """`choices` are the arguments of `planned`."""
    outputs.check(gate.path if gate else None)
    check_findings_folder(OUTPUT_FOLDER)
    begin_work("run", choices, outputs)
    terminal = Terminal()
    with api.planned(**choices, gate=gate) as plan:
        engine = target_words(
            TargetId(name=plan.target.name, version=plan.target.version), plan.profile.name
        )
        terminal.show([line((f"Testing {engine} with --seed {plan.seed}", "bold"))])
        if plan.target_option and choices["profile"] is None:
            terminal.show([line((_FORK_HINT, "dim"))])
        with watching(plan, terminal) as watcher:
            report = SECRETS.document(run_plan(plan, jobs=jobs, watcher=watcher))
    terminal.show([line()])
    return outputs.deliver(gate.updated(report, scenario_of) if gate else report)


def replay(
    file: Path,
    target: str | None,
    profile: str | None,
    outputs: Outputs,
    settings: dict[str, Any],
    trust: bool,
) -> int:
    outputs.check(file)
    with bad_file_as_usage():
        document = read_json(file)
    maker = maker_of(document)
    if maker == "chaos":
        from .sweeping import replay_command

        if profile:
            raise UsageError("--profile has no meaning for a finding of `chaos`. Leave it out.")
        return replay_command(file, document, {"graph": target, **settings}, trust, outputs)
    if trust or any(settings.values()):
        raise UsageError(
            "--input, --allow-*, --trust and the like are for `chaos` only. Leave them out."
        )
    if maker == "reducers":
        from . import reducers_commands

        return reducers_commands.replay(file, document, target, profile, outputs)
    with bad_file_as_usage():
        saved = replay_in(file, document)
    return outputs.deliver(api.replay_saved(saved, file, target, profile))


def clauses(json: Path | None, markdown: bool) -> int:
    Outputs(json).check()
    catalogue, terminal = _catalogue(), Terminal()
    if json:
        write(json, json_text(reference.as_json(catalogue)), "Give --json another path.")
    if markdown:
        terminal.show(reference.markdown_lines(catalogue))
    else:
        terminal.show(reference.listing_lines(catalogue, terminal.text_width))
    return EXIT_CLEAN


def explain(name: str) -> int:
    catalogue, terminal = _catalogue(), Terminal()
    entries: list[Clause | Omission] = [*catalogue.omissions, *catalogue.clauses]
    # A finding's id, pasted whole, names its clause.
    entry = choose("clause", name.partition("/")[0], {entry.id: entry for entry in entries})
    terminal.show(reference.explanation_lines(entry, catalogue, terminal.text_width))
    return EXIT_CLEAN


def _catalogue() -> reference.Catalogue:
    return reference.Catalogue(registry.CLAUSES, registry.SUITES, registry.OMISSIONS)
