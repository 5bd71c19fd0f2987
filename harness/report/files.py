"""Read and write replay files, reports and baselines."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import ValidationError

from ..errors import UsageError
from ..isolation.scope import unguarded
from ..model.record import Record
from ..redaction import SECRETS

if TYPE_CHECKING:
    from ..model.replay import Replay

M = TypeVar("M", bound=Record)

FORMAT = 1
"""The newest version of replay files, scenarios, reports and baselines."""
OUTPUT_FOLDER = Path(".stepstorm")
MAX_REPLAY_BYTES = 8 * 2**20
MAX_REPLAY_DEPTH = 100
"""Levels of JSON. Much deeper graphs would overflow an engine's stack, and look like its fault."""
_MAX_STEM = 120
_REMEDY = "Give a file that `stepstorm run` saved in .stepstorm/findings."


class BadFile(UsageError):
    lacks_keys = False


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


def save_replay(folder: Path, replay: "Replay", *subject: str) -> str:
    """One file for each subject, target, version and profile. Returns its path."""
    identity = (replay.target.name, replay.target.version, replay.profile, *subject)
    identity += (replay.target_option,) if replay.target_option else ()
    identity += ("process",) if replay.process else ()
    stem = re.sub(r"[^A-Za-z0-9.]+", "-", "-".join((replay.target.name, *subject[:2])))
    return save_as(folder, stem.strip("-.")[:_MAX_STEM], identity, SECRETS.document(replay))


def save_as(folder: Path, stem: str, identity: tuple[str, ...], replay: Record) -> str:
    """A later replay file with the same identity replaces this one. Returns its path."""
    mark = hashlib.blake2b(ascii(identity).encode(), digest_size=3).hexdigest()
    write_json(path := folder / f"{stem}-{mark}.json", replay.model_dump(mode="json"))
    return path.as_posix()


def load_replay(path: Path) -> "Replay":
    """A finding of `run`."""
    from ..model.replay import Replay  # It is slow to import, and helper processes never need it.

    return load_any_replay(path, {"run": Replay})


def load_any_replay(path: Path, models: Mapping[str, type[M]]) -> M:
    """With the model of the command that saved it."""
    document = read_json(path, _REMEDY)
    if not isinstance(document, dict):
        raise BadFile(f"{path} is JSON but no replay file. {_REMEDY}")
    if "command" in document and "findings" in document:
        raise BadFile(
            f"{path} is a report, not a replay file. Give the `replay` path of one of its findings."
        )
    made_by = "chaos" if document.get("kind") == "chaos" else "run"
    made_by = "reducers" if document.get("command") == "reducers" else made_by
    if made_by not in models:
        raise BadFile(f"{path} is a finding of `{made_by}`. Play it with `stepstorm replay`.")
    _refuse_newer_format(path, document.get("scenario"))
    remedy = f"Give one that `stepstorm {made_by}` saved."
    return validated(path, document, models[made_by], "replay file", remedy)


def validated(
    path: Path, document: object, model: type[M], noun: str, remedy: str, *, strict: bool = True
) -> M:
    """Unless it is `strict`, keys that the model lacks are kept as they are."""
    _refuse_newer_format(path, document)
    try:
        return model.model_validate(document, extra=None if strict else "allow")
    except ValidationError as error:
        bad = BadFile(f"{path} is not a valid {noun} ({first_problem(error)}). {remedy}")
        bad.lacks_keys = any(problem["type"] == "missing" for problem in error.errors())
        raise bad from None


def _refuse_newer_format(path: Path, document: object) -> None:
    found = document.get("format") if isinstance(document, dict) else None
    if isinstance(found, int) and found > FORMAT:
        raise BadFile(
            f"{path} has format {found}, and this stepstorm reads format {FORMAT}. "
            "Upgrade stepstorm."
        )


def read_json(path: Path, remedy: str, max_bytes: int = MAX_REPLAY_BYTES) -> object:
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
    place = ".".join(map(str, problem["loc"]))
    return f"{place}: {problem['msg']}" if place else problem["msg"].removeprefix("Value error, ")
