"""Read and write replay files, reports and baselines."""

import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from ..isolation.scope import unguarded
from ..model.replay import REPLAY_FORMAT, Replay
from ..model.scenario import SCENARIO_FORMAT
from ..redaction import SECRETS, RedactedError

OUTPUT_FOLDER = Path(".stepstorm")
MAX_REPLAY_BYTES = 8 * 2**20
MAX_REPLAY_DEPTH = 100
"""Levels of JSON. Much deeper graphs would overflow an engine's stack, and look like its fault."""
_MAX_STEM = 120
_REMEDY = "Give a file that `stepstorm run` saved in .stepstorm/findings."


class BadFile(RedactedError):
    """The message is one line with the cause and the remedy."""


def write_json(path: Path, document: object) -> None:
    write_text(path, json_text(document))


def json_text(document: object) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


@unguarded()
def write_text(path: Path, text: str) -> None:
    """A reader sees the old file or the new one, never a part. A stream is added to."""
    # For a lone surrogate, Python's escape is also JSON's.
    data = text.encode("utf-8", "backslashreplace")
    if (descriptor := _descriptor_of(path)) is not None:
        with open(descriptor, "wb", closefd=False) as stream:
            stream.write(data)
        return
    if is_stream(path):
        with path.open("ab") as stream:
            stream.write(data)
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".stepstorm-{os.getpid()}.tmp")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def is_stream(path: Path) -> bool:
    """Whether others write there too, so that it must be neither replaced nor emptied."""
    is_special = path.exists() and not path.is_file()
    return is_special or is_step_summary(path) or _descriptor_of(path) is not None


def is_step_summary(path: Path) -> bool:
    """GitHub makes one file for each step, and each command in the step appends to it."""
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    return bool(summary and os.path.realpath(summary) == os.path.realpath(path))


def _descriptor_of(path: Path) -> int | None:
    """If the shell has opened this file for us, a second opening would write over the first."""
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d{1,6})", path.as_posix())
    for descriptor in (int(numbered[1]),) if numbered else (1, 2):
        with suppress(OSError):
            if path.is_file() and os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def save_replay(folder: Path, replay: Replay, *subject: str) -> str:
    """One file for each subject, target, version and profile. Returns its path."""
    identity = (replay.target.name, replay.target.version, replay.profile, *subject)
    identity += (replay.target_option,) if replay.target_option else ()
    identity += ("process",) if replay.process else ()
    mark = hashlib.blake2b(ascii(identity).encode(), digest_size=3).hexdigest()
    stem = re.sub(r"[^A-Za-z0-9.]+", "-", "-".join((replay.target.name, *subject[:2])))
    path = folder / f"{stem.strip('-.')[:_MAX_STEM]}-{mark}.json"
    write_json(path, SECRETS.document(replay).model_dump(mode="json"))
    return path.as_posix()


def maker_of(document: object) -> Literal["run", "reducers", "chaos"]:
    """The command that saved this finding. What is wrong with any other file, `replay_in` says."""
    if isinstance(document, dict):
        if document.get("kind") == "chaos":
            return "chaos"
        if document.get("command") == "reducers" and "findings" not in document:
            return "reducers"
    return "run"


def load_replay(path: Path) -> Replay:
    return replay_in(path, read_json(path))


def replay_in(path: Path, document: object) -> Replay:
    if not isinstance(document, dict):
        raise BadFile(f"{path} is JSON but no replay file. {_REMEDY}")
    if "command" in document and "findings" in document:
        raise BadFile(
            f"{path} is a report, not a replay file. Give the `replay` path of one of its findings."
        )
    if (maker := maker_of(document)) != "run":
        raise BadFile(f"{path} is a finding of `{maker}`. Play it with `stepstorm replay`.")
    refuse_newer_format(path, document, REPLAY_FORMAT)
    refuse_newer_format(path, document.get("scenario"), SCENARIO_FORMAT)
    try:
        return Replay.model_validate(document)
    except ValidationError as error:
        problem = first_problem(error)
        raise BadFile(f"{path} is not a valid replay file ({problem}). {_REMEDY}") from None


def refuse_newer_format(path: Path, document: object, known: int) -> None:
    found = document.get("format") if isinstance(document, dict) else None
    if isinstance(found, int) and found > known:
        raise BadFile(
            f"{path} has format {found}, and this stepstorm reads format {known}. "
            "Upgrade stepstorm."
        )


def read_json(path: Path, remedy: str = _REMEDY, max_bytes: int = MAX_REPLAY_BYTES) -> object:
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise BadFile(f"cannot read {path}: {error.strerror}. {remedy}") from None
    if len(data) > max_bytes:
        raise BadFile(f"{path} is larger than {max_bytes >> 20} MiB. {remedy}")
    try:
        document = json.loads(data)
        if not _deeper_than(MAX_REPLAY_DEPTH, document):
            return document
    except RecursionError:
        pass
    except ValueError as error:
        raise BadFile(f"{path} is truncated or is not JSON ({error}). {remedy}") from None
    raise BadFile(f"{path} is nested too deeply (over {MAX_REPLAY_DEPTH} levels). {remedy}")


def _deeper_than(levels: int, value: object) -> bool:
    if not isinstance(value, dict | list):
        return False
    parts = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_deeper_than(levels - 1, part) for part in parts)


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
