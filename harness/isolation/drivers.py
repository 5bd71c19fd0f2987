"""Well-known functions that write, connect or start a program with no audit event.

The kernel would catch these too, but it guards only stepstorm's own commands, and only on Linux.
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from wrapt import register_post_import_hook, wrap_function_wrapper

from .addresses import Address
from .allowed import Refusal, real_path
from .scope import current

Argument = Callable[[int, str], Any]
"""Gives a call's argument by its position or its name, or None."""


def install() -> None:
    for (module, name), check in _CHECKS.items():
        register_post_import_hook(partial(_wrap, name, check), module)


def _wrap(name: str, check: Callable[[Argument], None], module: Any) -> None:
    def checked(real: Callable[..., Any], _: Any, args: Any, options: Any) -> Any:
        check(lambda place, key: args[place] if place < len(args) else options.get(key))
        return real(*args, **options)

    if hasattr(module, name.partition(".")[0]):
        wrap_function_wrapper(module, name, checked)


def _file(place: int, key: str, argument: Argument) -> None:
    """Otherwise it is given an open file, or nothing."""
    path = argument(place, key)
    if isinstance(path, str | os.PathLike):
        sys.audit("stepstorm.write", path)


def _database_file(path: Any) -> None:
    if guard := current():
        guard.check_unseen_write(real_path(os.fsdecode(path)))


def _dbm(argument: Argument) -> None:
    if not (argument(1, "flags") or "r").startswith("r"):
        _database_file(argument(0, "filename"))


def _duckdb(argument: Argument) -> None:
    name = os.fsdecode(argument(0, "database") or ":memory:")
    if not name.startswith(":") and not argument(1, "read_only"):
        _database_file(name)


def _host(address: Address) -> None:
    if (guard := current(for_host=True)) and (named := guard.check_host(address)) and current():
        guard.note_unseen(Refusal.of_host(named))


def _mysql(argument: Argument) -> None:
    _host(Address.of(argument(0, "host") or "localhost", int(argument(4, "port") or 3306)))


def _grpc(argument: Argument) -> None:
    target = str(argument(0, "target")).removeprefix("dns:").lstrip("/")
    if target.startswith("unix:"):
        _host(Address(urlsplit(target).path, 0))
    else:
        _host(Address.in_url(f"https://{target}"))


_CHECKS: dict[tuple[str, str], Callable[[Argument], None]] = {
    ("os", "mkfifo"): lambda argument: sys.audit("stepstorm.create", argument(0, "path")),
    ("os", "mknod"): lambda argument: sys.audit("stepstorm.create", argument(0, "path")),
    ("multiprocessing.util", "spawnv_passfds"): lambda argument: sys.audit(
        "stepstorm.start", argument(0, "path"), argument(1, "args")
    ),
    ("dbm.gnu", "open"): _dbm,
    ("dbm.ndbm", "open"): _dbm,
    ("duckdb", "connect"): _duckdb,
    ("MySQLdb.connections", "Connection.__init__"): _mysql,
    **{
        (module, f"{kind}_channel"): _grpc
        for module in ("grpc", "grpc.aio")
        for kind in ("secure", "insecure")
    },
    **{
        ("polars", f"DataFrame.write_{kind}"): partial(_file, 0, "file")
        for kind in ("csv", "ipc", "json", "ndjson", "parquet")
    },
    **{
        ("pandas", f"DataFrame.to_{kind}"): partial(_file, 0, "path")
        for kind in ("feather", "orc", "parquet")
    },
    ("pyarrow.parquet", "ParquetWriter.__init__"): partial(_file, 0, "where"),
}
