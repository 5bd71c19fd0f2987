"""`chaos`, and `replay` of its findings, as commands."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from shlex import quote
from typing import Any

from ..api.sweeping import Chaos
from ..harness.chaos.closing import untested_line
from ..harness.chaos.errors import Untestable
from ..harness.chaos.graphs import points_of
from ..harness.chaos.replay import replay as replay_sweep
from ..harness.chaos.report import ChaosReplay, ChaosReport
from ..harness.chaos.text import point_lines
from ..harness.chaos.wire.documents import read_document
from ..harness.errors import EXIT_CLEAN, EXIT_UNTESTED, UsageError
from ..harness.report.words import line
from ..harness.usercode.project import default_spec
from ..harness.usercode.specs import split_spec
from .outputs import Outputs
from .progress import sweep_progress
from .terminal import Terminal

_JSON_OPTIONS = ("context", "config")
_FILE_OPTIONS = ("graph", "old_graph", "stubs", "cassette", "reset", "ledger", "checkpointer")


def chaos(
    options: Mapping[str, Any], sweep: Mapping[str, Any], listing: bool, outputs: Outputs
) -> int:
    options = {**options, "graph": default_spec() if options["graph"] is None else options["graph"]}
    outputs.check(*_input_files(options))
    outputs.begin_work(ChaosReport, seed=options["seed"], graph=options["graph"])
    terminal, application = Terminal(), Chaos(**_settings(options))
    if listing:
        return _list(application, terminal)
    with sweep_progress(sweep["time_budget"]) as progress:
        report = application.sweep(**sweep, progress=progress)
    if outputs.gate:
        is_partial = bool(sweep["only"])
        report = outputs.gate.judged_sweep(report, is_partial, application).with_bugs(report.bugs)
    return outputs.deliver(report)


def replay(
    saved: ChaosReplay, file: Path, overrides: Mapping[str, Any], trusted: bool, outputs: Outputs
) -> int:
    outputs.check(*_input_files(overrides))
    given = _settings({name: value for name, value in overrides.items() if value})
    return outputs.deliver(replay_sweep(Chaos, saved, file, given, trusted))


def _settings(options: Mapping[str, Any]) -> dict[str, Any]:
    settings = {name: value for name, value in options.items() if value is not None}
    for name in settings.keys() & _JSON_OPTIONS:
        settings[name] = _document(settings[name], f"--{name}")
    if "input" in settings:
        settings["input"], *later = (_document(text, "--input") for text in settings["input"])
        settings |= {"later_inputs": later} if later else {}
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
    files += [text[1:] for text in options.get("input") or ()]
    for name in _FILE_OPTIONS:
        if (given := options.get(name)) and "://" not in given:
            files.append(split_spec(given)[0] if ".py" in given or "graph" in name else given)
    return files


def _list(chaos: Chaos, terminal: Terminal) -> int:
    points, troubles = [], []
    try:
        for point in points_of(chaos.graphs, revealed=False) if chaos.graphs else chaos.points():
            points.append(point)
    except Untestable as trouble:
        troubles = [untested_line(str(trouble))]
    terminal.show(point_lines(points) if points else [])
    made_up = [] if chaos.made_up_input is None else [json.dumps(chaos.made_up_input)]
    Terminal(stderr=True).show(
        [*(line(f"Made-up --input {quote(it)}") for it in made_up), *troubles]
    )
    return EXIT_UNTESTED if troubles else EXIT_CLEAN
