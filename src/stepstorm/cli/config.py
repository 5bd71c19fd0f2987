"""`[tool.stepstorm]` in pyproject.toml, as defaults for the flags of a command."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

from ..fixtures.baselines import SHIPPED
from ..harness.errors import UsageError

CONFIGURED = ("run", "reducers", "chaos", "lint")
MAX_CONFIG_BYTES = 2**20

_FLAGS_ONLY = ("update-baseline", "list", "fault")
"""Left on by mistake, each would make a gate pass on anything."""
_RIVALS = (("examples", "time_budget"), ("time_budget", "examples"))
"""Each sets the length of `run`, which refuses the two together."""
_FILE_IN = re.compile(r"(@?)(.+?)(:[\w. -]+)?", re.DOTALL)


def configured_defaults(folder: Path, name: str, context: Any) -> dict[str, Any]:
    """By parameter, for the command `name`. The other commands' tables are checked too."""
    if name not in CONFIGURED or not (found := _nearest_table(folder)):
        return {}
    path, table = found
    tables = {command: table.pop(command, {}) for command in CONFIGURED}
    defaults = {"run": _defaults(table, path, "[tool.stepstorm]", "run", context)}
    for command, own in tables.items():
        title = f"[tool.stepstorm.{command}]"
        if not isinstance(own, dict):
            raise UsageError(f"in {path}, {command} must be a table. Put its keys under {title}.")
        defaults.setdefault(command, {}).update(_defaults(own, path, title, command, context))
    for parameter in context.command.commands[name].params:
        for own, rival in _RIVALS:
            if parameter.name == own and own in defaults[name] and rival not in defaults[name]:
                parameter.callback = partial(_unless_given, rival)
    return defaults[name]


def _unless_given(rival: str, context: Any, parameter: Any, value: Any) -> Any:
    """A flag also wins over its rival in the file. Typed flags are read first."""
    is_typed = context.get_parameter_source(parameter.name).name == "COMMANDLINE"
    return value if is_typed or context.params.get(rival) is None else None


def _nearest_table(folder: Path) -> tuple[Path, dict[str, Any]] | None:
    for parent in (folder, *folder.parents):
        path = Path(os.path.relpath(parent / "pyproject.toml"))
        if not path.is_file():
            continue
        tools = _read(path).get("tool")
        table = tools.get("stepstorm") if isinstance(tools, dict) else None
        if isinstance(table, dict):
            return path, table
        if table is not None:
            raise UsageError(f"in {path}, tool.stepstorm must be a table. Write [tool.stepstorm].")
    return None


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise UsageError(f"{path} is larger than {MAX_CONFIG_BYTES >> 20} MiB. Shorten it.")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}. Make it readable.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not in UTF-8, as TOML must be. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML ({error}). Mend it there.") from None


def _defaults(
    table: Mapping[str, Any], path: Path, title: str, name: str, context: Any
) -> dict[str, Any]:
    commands = context.command.commands
    known, defaults = _keys(commands[name]), {}
    for key, value in table.items():
        parameter = known.get(key.replace("_", "-"))
        if parameter is None:
            raise UsageError(f"in {path}, {title} {_unknown(key, name, commands)}")
        try:
            defaults[parameter.name] = _setting(parameter, value, path.parent)
            parameter.process_value(context, defaults[parameter.name])
        except Exception as error:  # Typer exports its class under no name that all versions share.
            raise UsageError(f"in {path}, {key} under {title} is wrong: {error}") from None
    return defaults


def _keys(command: Any) -> dict[str, Any]:
    named = {p.opts[0].lstrip("-").replace("_", "-").lower(): p for p in command.params}
    return {key: parameter for key, parameter in named.items() if key not in _FLAGS_ONLY}


def _unknown(key: str, name: str, commands: Mapping[str, Any]) -> str:
    spelled, known = key.replace("_", "-"), list(_keys(commands[name]))
    if spelled in _FLAGS_ONLY:
        return f"cannot set {key}. Pass --{spelled} on the command line."
    if owner := next((other for other in CONFIGURED if spelled in _keys(commands[other])), None):
        return f"has the key {key!r}, which `{name}` lacks. Put it under [tool.stepstorm.{owner}]."
    choices = [*known, *(CONFIGURED[1:] if name == "run" else ())]
    nearest = get_close_matches(spelled.lower(), choices, n=1, cutoff=0)[0]
    return f"has the unknown key {key!r}. Did you mean {nearest!r}? Keys: {', '.join(known)}."


def _setting(parameter: Any, value: Any, folder: Path) -> Any:
    if parameter.multiple or parameter.nargs == -1:
        is_several = isinstance(value, list) and (parameter.name != "input" or _are_turns(value))
        values = value if is_several else [value]
        return [_word(parameter, each, folder) for each in values]
    return _word(parameter, value, folder)


def _are_turns(inputs: list[Any]) -> bool:
    """A graph's one input may itself be a list."""
    return bool(inputs) and all(isinstance(it, str) and it[:1] in ("@", "{", "[") for it in inputs)


def _word(parameter: Any, value: Any, folder: Path) -> str:
    """The value as it would be typed after its flag."""
    metavar = parameter.metavar or ""
    if "JSON" in metavar or metavar == "VALUE":
        word = value if isinstance(value, str) else json.dumps(value, default=str)
    elif isinstance(value, list | dict):
        raise ValueError("give one value, and no list or table.")
    elif isinstance(value, bool) and not getattr(parameter, "is_flag", False):
        raise ValueError(f"give {metavar}, and not true or false.")
    else:
        word = str(value)
    return _rebased(word, metavar, folder)


def _rebased(word: str, metavar: str, folder: Path) -> str:
    """A path in the file starts from the file's folder, wherever the command is run."""
    if metavar == "FILE" and word not in SHIPPED:
        return str(folder / word)
    if metavar == "PATH" and word.strip():
        return str(folder / os.path.expanduser(word))
    parts = _FILE_IN.fullmatch(word)
    may_be_file = metavar == "T" or "FILE" in metavar or "SPEC" in metavar
    if parts and may_be_file and os.path.isfile(folder / parts[2]):
        return f"{parts[1]}{folder / parts[2]}{parts[3] or ''}"
    return word
