"""What the user has named, what needs no naming, and what a refusal says."""

import os
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from typing import Literal

from .addresses import Address

Kind = Literal["write", "program", "host"]

_FLAGS = {"write": "--allow-write", "program": "--allow-program", "host": "--allow-host"}
COMPANIONS = ("-journal", "-wal", "-shm", "-claims", ".wal", ".lock", ".tmp")
"""Databases and careful writers keep these beside a file."""
_MADE_UP = re.compile(r"(?=[a-f]*\d)[0-9a-f]{8}|^tmp\w{8}\b|\d{4}-\d\d-\d\d")
_CACHE_FOLDERS = {"__pycache__", ".hypothesis", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
# matplotlib makes its folder on import, and keeps a list of fonts there on some systems.
_USERS_CACHES = ("~/.cache", "~/Library/Caches", "~/.config/matplotlib", "~/.matplotlib")
_CACHE_VARIABLES = ("XDG_CACHE_HOME", "HF_HOME", "TIKTOKEN_CACHE_DIR")
_OF_THE_PROCESS = re.compile(
    r"/dev/(null|zero|u?random|tty|ptmx|std(out|err)|(fd|pts)/\d+|nvidia.*|dri/.*)"
    r"|/dev/shm/(sem\.|psm_|torch_|__KMP).*|/proc/(self|thread-self|\d+)/(task/\d+/)?comm"
    r"|(?i:(.*\\)?nul)"
)


@dataclass(frozen=True, slots=True)
class Allowed:
    hosts: frozenset[Address] = frozenset()
    paths: frozenset[str] = frozenset()
    """Real paths of files and folders."""
    programs: frozenset[str] = frozenset()

    def has_path(self, path: str) -> bool:
        return any(
            is_within(path, named) or (path.startswith(named) and path[len(named) :] in COMPANIONS)
            for named in self.paths
        )

    def has_program(self, program: str) -> bool:
        if self.programs & {program, os.path.basename(program)}:
            return True
        found = _located(program)
        return found is not None and any(_located(named) == found for named in self.programs)


@dataclass(frozen=True, slots=True)
class Refusal:
    kind: Kind
    target: str
    """As the flag that allows it would take it."""
    attempt: str
    """Such as `write notes.log`."""

    @property
    def flag(self) -> str:
        return f"{_FLAGS[self.kind]} {shlex.quote(self.target)}"

    @classmethod
    def of_write(cls, verb: str, path: str) -> "Refusal":
        is_made_up = _MADE_UP.search(os.path.basename(path))  # The next would have another name.
        return cls(
            "write",
            shown_path(os.path.dirname(path) if is_made_up else path),
            f"{verb} {shown_path(path)}",
        )

    @classmethod
    def of_host(cls, address: Address) -> "Refusal":
        return cls("host", str(address), f"reach {address}")


def cache_folders() -> list[str]:
    named = (
        *map(os.path.expanduser, _USERS_CACHES),
        sys.pycache_prefix,
        *map(os.environ.get, _CACHE_VARIABLES),
    )
    folders = [os.path.realpath(folder) for folder in named if folder]
    # A project that is checked out in a cache is not itself one.
    return [folder for folder in folders if not is_within(os.path.realpath("."), folder)]


def needs_no_flag(path: str, folders: list[str]) -> bool:
    return (
        is_of_the_process(path)
        or not _CACHE_FOLDERS.isdisjoint(path.split(os.sep))
        or any(is_within(path, folder) for folder in folders)
    )


def is_of_the_process(path: str) -> bool:
    """Such as /dev/null, or the memory that a lock is kept in."""
    return bool(_OF_THE_PROCESS.fullmatch(path))


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


def real_path(path: str, follow: bool = True) -> str:
    """Without `follow`, a link stands for itself, as it does when it is removed or renamed."""
    folder, name = os.path.split(path.rstrip(os.sep))
    if follow or name in ("", ".", ".."):
        return os.path.realpath(path)
    return os.path.join(os.path.realpath(folder), name)


def shown_path(path: str) -> str:
    here = os.path.realpath(".")
    return os.path.relpath(path, here) if is_within(path, here) else path


def _located(program: str) -> str | None:
    found = shutil.which(program)
    return found and os.path.realpath(found)
