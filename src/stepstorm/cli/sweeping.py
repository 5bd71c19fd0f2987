"""`chaos`, and `replay` of its findings, as commands."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.progress import BarColumn, MofNCompleteColumn, Progress

from ..api.gating import Gate, bad_file_as_usage
from ..harness.chaos import replay
from ..harness.chaos.api import Chaos
from ..harness.chaos.errors import Untestable
from ..harness.chaos.sweep import Progress as OnProgress
from ..harness.chaos.text import point_lines, untested_line
from ..harness.chaos.wire.recordings import read_document
from ..harness.errors import UsageError
from ..harness.model.report import EXIT_CLEAN, EXIT_UNTESTED
from ..harness.report.files import OUTPUT_FOLDER
from ..harness.report.words import line, plural
from ..harness.sim import real_monotonic
from ..harness.usercode.specs import BadSpec, split_spec
from .outputs import Outputs, check_findings_folder
from .terminal import Terminal
from .unfinished import begin_work

_JSON_OPTIONS = ("input", "context", "config")
_FILE_OPTIONS = ("graph", "stubs", "cassette", "reset", "ledger", "checkpointer")


def chaos_command(
    options: Mapping[str, Any],
    only: Sequence[str],
    listing: bool,
    outputs: Outputs,
    gate: Gate | None,
) -> int:
    outputs.check(gate.path if gate else None, *_input_files(options))
    check_findings_folder(OUTPUT_FOLDER)
    begin_work("chaos", options, outputs)
    terminal = Terminal()
    with _bad_input_as_usage():
        chaos = Chaos(**_settings(options))
        if listing:
            return _list(chaos, terminal)
        with _progress(terminal) as progress:
            report = chaos.sweep(only, progress=progress)
    if gate:
        report = gate.judged_sweep(report, is_partial=bool(only), chaos=chaos)
    return outputs.deliver(report)


def replay_command(
    file: Path, document: object, overrides: Mapping[str, Any], trusted: bool, outputs: Outputs
) -> int:
    outputs.check(*_input_files(overrides))
    with _bad_input_as_usage(), bad_file_as_usage():
        given = _settings({name: value for name, value in overrides.items() if value})
        report = replay.replay(document, file, given, trusted=trusted)
    return outputs.deliver(report)


@contextmanager
def _bad_input_as_usage() -> Iterator[None]:
    try:
        yield
    except BadSpec as error:
        raise UsageError(str(error)) from None


def _settings(options: Mapping[str, Any]) -> dict[str, Any]:
    settings = {name: value for name, value in options.items() if value is not None}
    for name in settings.keys() & _JSON_OPTIONS:
        settings[name] = _document(settings[name], f"--{name}")
    if "resume" in settings:
        settings["resume"] = [_answer(text) for text in settings["resume"]]
    return settings


def _document(text: str, flag: str) -> Any:
    if text.startswith("@"):
        return read_document(Path(text[1:]).expanduser(), flag)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        # The text itself is not repeated: it may hold a credential.
        remedy = f"For a file, write {flag} @{text}." if os.path.isfile(text) else _QUOTING
        raise UsageError(f"{flag} is not JSON ({error}). {remedy}") from None


_QUOTING = """Write it as '{"key": "value"}', with double quotes inside, or as @FILE."""


def _answer(text: str) -> Any:
    """`--resume yes` means the text, and `--resume true` the boolean."""
    try:
        return _document(text, "--resume")
    except UsageError:
        if text.lstrip().startswith(("{", "[")):
            raise
        return text


def _input_files(options: Mapping[str, Any]) -> list[str]:
    files = [options[name][1:] for name in _JSON_OPTIONS if options.get(name)]
    for name in _FILE_OPTIONS:
        if (given := options.get(name)) and "://" not in given:
            with _bad_input_as_usage():
                files.append(split_spec(given)[0] if ".py" in given else given)
    return files


def _list(chaos: Chaos, terminal: Terminal) -> int:
    try:
        terminal.show(point_lines(chaos.points()))
    except Untestable as trouble:
        Terminal(stderr=True).show([untested_line(str(trouble))])
        return EXIT_UNTESTED
    return EXIT_CLEAN


@contextmanager
def _progress(terminal: Terminal) -> Iterator[OnProgress]:
    # No drawing thread: it would write while the application's output is being discarded.
    bar = Progress(
        BarColumn(),
        MofNCompleteColumn(),
        console=terminal,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        get_time=real_monotonic,
        disable=not terminal.is_interactive,
    )
    task = bar.add_task("", total=None)

    def show(done: int, planned: int) -> None:
        if done == 0 and planned:
            text = f"{plural(planned, 'trial')} planned, and more if a fault reveals a new path."
            terminal.show([line((text, "bold")), line()])
        bar.update(task, completed=done, total=planned, refresh=True)

    with bar:
        yield show
