"""Reading users' JSON and YAML files."""

import json
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import BadSetting

_MAX_FILE_BYTES = 64 * 2**20
_MAX_ALIASED_VALUES = 100_000
_TAG = "tag:yaml.org,2002:"
# Section 10.3.2 of YAML 1.2. The merge key is no part of it, but people who use aliases rely on it.
_CORE_SCHEMA = {
    "null": r"null|Null|NULL|~|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+",
    "float": r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"
    r"|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
    "merge": r"<<",
}


class TooLarge(ValueError):
    """Its text ends a sentence about the file, and gives the remedy."""


def load_yaml(data: bytes) -> Any:
    """As YAML 1.2, unless the file starts with `%YAML 1.1`."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    reader = YAML(typ="safe", pure=True)
    reader.Resolver = _core_resolver()
    reader.composer.warn_double_anchors = False
    try:
        root = reader.compose(data)
        check_aliases(root)
        return root and reader.constructor.construct_document(root)
    except (YAMLError, AssertionError, LookupError, TypeError) as error:  # Its own, for odd tags.
        raise ValueError from error


@cache
def _core_resolver() -> Any:
    from ruamel.yaml.resolver import VersionedResolver

    patterns = [(_TAG + name, re.compile(rf"(?:{form})\Z")) for name, form in _CORE_SCHEMA.items()]

    class CoreResolver(VersionedResolver):
        """ruamel's own still reads dates, `1_000` and `0b1` as YAML 1.1 does."""

        @property
        def versioned_resolver(self) -> Any:
            return (
                super().versioned_resolver
                if self.processing_version == (1, 1)
                else {None: patterns}
            )

    return CoreResolver


def check_aliases(root: Any) -> None:
    """Measures what a graph of YAML nodes would expand to, without expanding it."""
    sizes: dict[int, tuple[int, int]] = {}

    def size(node: Any) -> tuple[int, int]:
        """In values, and in characters."""
        if id(node) not in sizes:
            sizes[id(node)] = (_MAX_FILE_BYTES, _MAX_FILE_BYTES + 1)  # If it holds itself.
            if node.id == "scalar":
                sizes[id(node)] = (1, len(node.value))
            else:
                pairs = node.value if node.id == "mapping" else [node.value]
                parts = [size(part) for pair in pairs for part in pair]
                sizes[id(node)] = (1 + sum(n for n, _ in parts), sum(n for _, n in parts))
        return sizes[id(node)]

    values, characters = size(root) if root else (0, 0)
    if values - len(sizes) > _MAX_ALIASED_VALUES or characters > _MAX_FILE_BYTES:
        raise TooLarge(
            f"has aliases that add over {_MAX_ALIASED_VALUES:,} values, or that take it past "
            f"{_MAX_FILE_BYTES >> 20} MiB. Use fewer."
        )


def read_document(path: Path, flag: str, from_yaml: Callable[[bytes], Any] = load_yaml) -> Any:
    """YAML if its name says so, and else JSON."""
    language = "YAML" if path.suffix.lower() in (".yaml", ".yml") else "JSON"
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise TooLarge(f"is over {_MAX_FILE_BYTES >> 20} MiB. Trim it.")
        parse = from_yaml if language == "YAML" else json.loads
        return parse(path.read_bytes())
    except OSError as error:
        raise BadSetting(f"{flag}: cannot read {path}: {error.strerror}. Check the path.") from None
    except TooLarge as error:
        raise BadSetting(f"{flag}: {path} {error}") from None
    except (ValueError, RecursionError) as error:
        cause: Any = error.__cause__ or error
        mark = getattr(cause, "problem_mark", None)
        line = mark.line + 1 if mark else getattr(cause, "lineno", None)
        where = f" (see line {line})" if line else ""
        raise BadSetting(
            f"{flag}: {path} is not plain {language}{where}{_reason(cause)}. Mend it."
        ) from None


def _reason(error: Any) -> str:
    """Never words that quote more of the file than a character: it may hold a credential."""
    match type(error).__name__:
        case "JSONDecodeError":
            return f": {error.msg.removesuffix(' at')}"
        case "ScannerError" | "ParserError":
            return f": {error.problem}"
        case "DuplicateKeyError":
            return ": a key is given twice"
        case "RecursionError":
            return ": it is nested too deeply"
    return ""


def names_a_document(given: str) -> bool:
    """As opposed to a SPEC."""
    return given.lower().endswith((".json", ".yaml", ".yml"))
