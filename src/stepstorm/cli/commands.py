"""What each command does, once its arguments are parsed. Each returns its exit code."""

import os
import tempfile
from pathlib import Path
from typing import Any

from ..harness.model.clause import Clause, Omission
from ..harness.model.replay import TargetId
from ..harness.model.report import EXIT_CLEAN, Report
from ..harness.render import clauses as reference
from ..harness.render.report import report_lines, target_words
from ..harness.render.words import line
from ..harness.runner.files import chaos_replay_in, write_json
from ..harness.runner.run import OUTPUT_FOLDER, run_plan
from ..properties import registry
from . import api
from .progress import watching
from .terminal import Terminal
from .usage import UsageError, choose

_OTHER_PATH = "Give --json another path."
_FORK_HINT = "For a fork of LangGraph, pass --profile langgraph-python or langgraph-js."


def run(
    target: str,
    suites: list[str],
    profile: str | None,
    seed: int | None,
    examples: int | None,
    jobs: int,
    json: Path | None,
    process: bool = False,
) -> int:
    _check_writable(json, _OTHER_PATH)
    _check_writable(OUTPUT_FOLDER / "findings" / "*.json", "Run from a folder that you can write.")
    terminal = Terminal()
    with api.planned(target, suites, profile, seed, examples, process) as plan:
        engine = target_words(
            TargetId(name=plan.target.name, version=plan.target.version), plan.profile.name
        )
        terminal.show([line((f"Testing {engine} with --seed {plan.seed}", "bold"))])
        if plan.target_option and profile is None:
            terminal.show([line((_FORK_HINT, "dim"))])
        with watching(plan, terminal) as watcher:
            report = run_plan(plan, jobs=jobs, watcher=watcher)
    terminal.show([line()])
    return _deliver(report, json, terminal)


def replay(
    file: Path,
    target: str | None,
    profile: str | None,
    json: Path | None,
    services: dict[str, Any],
    trust: bool,
) -> int:
    _check_writable(json, _OTHER_PATH)
    if json and os.path.realpath(json) == os.path.realpath(file):
        raise UsageError(f"the report would overwrite the replay file {file}. {_OTHER_PATH}")
    if document := chaos_replay_in(file):
        from .sweeping import replay_command

        if profile:
            raise UsageError("--profile has no meaning for a finding of `chaos`. Leave it out.")
        return replay_command(file, document, {"graph": target, **services}, trust, json)
    if trust or any(services.values()):
        raise UsageError("--allow-host, --reset and --trust are for `chaos` only. Leave them out.")
    return _deliver(api.replay(file, target, profile=profile), json, Terminal())


def clauses(json: Path | None, markdown: bool) -> int:
    _check_writable(json, _OTHER_PATH)
    catalogue, terminal = _catalogue(), Terminal()
    if json:
        _write(json, reference.as_json(catalogue))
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


def _deliver(report: Report, json: Path | None, terminal: Terminal) -> int:
    try:
        if json:
            _write(json, report.model_dump(mode="json"))
    finally:
        terminal.show(report_lines(report, terminal.text_width))
    return report.exit_code


def _write(path: Path, document: object) -> None:
    try:
        write_json(path, document)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}. {_OTHER_PATH}") from None


def _check_writable(path: Path | None, remedy: str) -> None:
    """Find out before a long run, and leave nothing behind."""
    try:
        obstacle = path and _obstacle(path)
    except OSError as error:
        obstacle = error.strerror
    if obstacle:
        raise UsageError(f"cannot write {path}: {obstacle}. {remedy}")


def _obstacle(path: Path) -> str | None:
    if path.is_dir():
        return "it is a folder"
    if path.exists() and not os.access(path, os.W_OK):
        return "it is read-only"
    if path.exists() and not path.is_file():
        return None
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not folder.is_dir():
        return f"{folder} is not a folder"
    tempfile.TemporaryFile(dir=folder).close()
    return None
