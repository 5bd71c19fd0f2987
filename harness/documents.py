"""The reports of all the commands: as one type, from a file, and as text."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from rich.text import Text

from .chaos import text as chaos_text
from .chaos.report import ChaosReport
from .conformance.text.report import report_lines
from .lint.report import LintReport
from .lint.text import lint_lines
from .model.report import REPORT_FORMAT, Report
from .reducers.report import ReducersReport
from .reducers.text import reducers_lines
from .report.bare import BareReport, bare_lines
from .report.baseline_text import baseline_lines
from .report.files import BadFile, first_problem, read_json, refuse_newer_format

AnyReport = Report | ReducersReport | LintReport | ChaosReport
M = TypeVar("M", bound=BaseModel)

MAX_REPORT_BYTES = 64 * 2**20
_REMEDY = "Give a file that --json wrote."


def load_report(path: Path) -> AnyReport:
    document = _report_in(path)
    try:
        return _model_of(document).model_validate(document)
    except ValidationError as error:
        lacks_keys = any(problem["type"] == "missing" for problem in error.errors())
        if lacks_keys and not document.get("shard"):  # Shards can be merged only whole.
            with suppress(ValidationError):
                return BareReport.model_validate(document)
        raise _invalid(path, error) from None


def load_report_as(model: type[M], path: Path) -> M:
    try:
        return model.model_validate(_report_in(path))
    except ValidationError as error:
        raise _invalid(path, error) from None


def lines_of(report: AnyReport, width: int) -> Iterator[Text]:
    match report:
        case BareReport():
            yield from bare_lines(report, width)
        case Report():
            yield from report_lines(report, width)
        case ReducersReport():
            yield from reducers_lines(report, width)
        case LintReport():
            yield from lint_lines(report, width)
        case ChaosReport():
            yield from chaos_text.report_lines(report, width)
    yield from baseline_lines(report.baseline, width)


def _report_in(path: Path) -> dict[str, Any]:
    document = read_json(path, _REMEDY, MAX_REPORT_BYTES)
    if not isinstance(document, dict) or not {"command", "findings"} <= document.keys():
        raise BadFile(f"{path} is JSON but no report. {_REMEDY}")
    refuse_newer_format(path, document, REPORT_FORMAT)
    return document


def _model_of(document: dict[str, Any]) -> type[AnyReport]:
    if "reducers" in document:
        return ReducersReport
    if "trials" in document:
        return ChaosReport
    return LintReport if document["command"] == "lint" else Report


def _invalid(path: Path, error: ValidationError) -> BadFile:
    return BadFile(f"{path} is not a valid report ({first_problem(error)}). {_REMEDY}")
