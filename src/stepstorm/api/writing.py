"""Writing the files that the user has named, with an error that says what to change."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from ..harness.errors import UsageError
from ..harness.report.files import OUTPUT_FOLDER, is_stream, write_text


def check_findings_folder() -> None:
    check_writable(OUTPUT_FOLDER / "findings" / "*.json", "Run from a folder that you can write.")


def write(path: Path, text: str, remedy: str) -> None:
    try:
        write_text(path, text)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}. {remedy}") from None


def check_writable(path: Path, remedy: str) -> None:
    """Leaves nothing behind."""
    try:
        obstacle = _obstacle(path)
    except OSError as error:
        obstacle = error.strerror
    if obstacle:
        raise UsageError(f"cannot write {path}: {obstacle}. {remedy}")


def _obstacle(path: Path) -> str | None:
    # From Python 3.14 on, the questions below take any error, such as too long a name, for a no.
    with suppress(FileNotFoundError, NotADirectoryError):
        path.stat()
    if path.is_dir():
        return "it is a folder"
    if path.exists() and not os.access(path, os.W_OK):
        return "it is read-only"
    if path.exists() and is_stream(path):
        return None
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not folder.is_dir():
        return f"{folder} is not a folder"
    tempfile.TemporaryFile(dir=folder).close()
    return None
