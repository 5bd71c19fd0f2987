"""Writes stubs to fill in, for an application that could not go on with an invented answer."""

import hashlib
import pprint
import re
import sys
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from ..isolation import scope
from ..redaction import SECRETS
from ..report.files import write_text
from ..report.words import command, inert
from ..usercode.specs import split_spec
from .log import Inconclusive, Invention, Log
from .settings import Settings
from .values import grouped
from .wire.messages import document_in

_NAME = "STUBS"
_MARK = "# stepstorm replaces this file only while it is unchanged: {}\n"
_HEAD = f'''"""Answers for `stepstorm chaos --stubs`. Where there is `...`, stepstorm invents one.

In its place, write what the service would answer: JSON data, a function of the request, or a
response such as Response(200, {{"content-type": "text/csv"}}, b"a,b").
"""

from stepstorm.chaos import Response

{_NAME} = {{
'''
_TAIL = '    # All other requests. Without this line, they are refused.\n    "*": ...,\n}\n'


@dataclass(slots=True)
class Inventions:
    """Those of all the trials of a sweep."""

    settings: Settings
    folder: str | Path | None
    _seen: dict[Hashable, Invention] = field(default_factory=dict)
    _told: list[Inconclusive] = field(default_factory=list)

    def take(self, log: Log) -> None:
        for key, invention in log.inventions.items():
            if invention.is_unforeseen:  # The sweep stands without it.
                what = f"Not tested: what follows the invented answer to {invention.pattern}"
                log.notes.update([f"{what} ({invention.problem})."] * bool(invention.problem))
            elif not self._seen.setdefault(key, invention).problem:
                self._seen[key] = invention

    def explained(self, failure: str = "") -> str:
        """What the invented answers led to, if anything, and how to give the real ones."""
        inventions = list(self._seen.values())
        if not (problems := _problems_in(inventions)):
            if not (failure and inventions):
                return failure
            problems = f"{failure} An invented answer may be the cause."
        return f"{problems} {_offer(inventions, self.settings, self.folder)}"

    def tell(self, fault_free: Log) -> None:
        """Of problems that the application swallowed, or met on another path or after a fault."""
        if fault_free.finished and (text := self.explained()):
            others = [it for it in fault_free.inconclusive if it not in self._told]
            self._told = [Inconclusive("effects", text[0].upper() + text[1:])]
            fault_free.inconclusive[:] = [*others, *self._told]


def _problems_in(inventions: Iterable[Invention]) -> str:
    """A sentence without its capital, or nothing."""
    if not (failed := {it.pattern: it for it in inventions if it.problem}):
        return ""
    first, *others = failed.values()
    more = f" The same goes for {', '.join(it.pattern for it in others)}." if others else ""
    return (
        f"the application could not go on with the answer that was invented for {first.pattern} "
        f"({first.problem}), so what comes after that was not tested.{more}"
    )


def _offer(inventions: list[Invention], settings: Settings, folder: str | Path | None) -> str:
    """Writes the file if there is a folder, and says what to do. It ends with the command."""
    if folder is None:
        return "Give the real answer with --stubs."
    source, name = split_spec(settings.stubs) if isinstance(settings.stubs, str) else ("", None)
    if settings.stubs is not None and not source.endswith(".py"):
        return "Add the real answer to your stubs."
    earlier = Path(source).read_text(encoding="utf-8-sig") if source else ""
    new = [it for it in inventions if repr(it.pattern)[1:-1] not in _keys_in(earlier)]
    if source and not any(it.problem for it in new):
        return f"Fill in its answer in {source}, and run {_command(f'{source}:{name}')}"
    entries = "".join(_entries(new))
    text = f"{earlier}\n{name} = {{\n{entries}}} | {name}\n" if source else _HEAD + entries + _TAIL
    stem = re.sub(r"\W+", "_", settings.graph if isinstance(settings.graph, str) else "graph")
    path = _save(Path(folder), f"stubs_{stem.strip('_')[-60:]}", SECRETS.text(text))
    return f"Fill in its answer in {path}, and run {_command(f'{path}:{name or _NAME}')}"


def _keys_in(source: str) -> list[str]:
    return [found[1] for found in re.findall(r"""(["'])([A-Z]+ [/h].*?)\1\s*:""", source)]


def _entries(inventions: list[Invention]) -> Iterator[str]:
    """The first pattern that matches counts, and `*` matches slashes too."""
    endpoints = grouped((it.pattern, it) for it in inventions)
    for pattern in sorted(endpoints, key=len, reverse=True):
        places = dict.fromkeys(it.place for it in endpoints[pattern] if it.place)
        remarks = [f"Read at {', '.join(places) or 'a line of a library'}."]
        for each in [it for it in endpoints[pattern] if it.problem][:1]:
            shown = pprint.pformat(document_in(each.answer.body), width=90, sort_dicts=False)
            remarks += [f"FILL IN: {each.problem}", "It was given:", *shown.splitlines()]
        yield from (f"    # {inert(remark)}\n" for remark in remarks)
        yield f"    {pattern!r}: ...,\n"


def _save(folder: Path, stem: str, text: str) -> str:
    text = re.sub(f"(?m)^{_MARK.format('.*')}", "", text)
    paths = (folder / f"{stem}{f'_{n}' if n > 1 else ''}.py" for n in count(1))
    path = next(it for it in paths if not it.exists() or _is_unchanged(it))
    write_text(path, _mark(text) + text)
    return path.as_posix()


def _is_unchanged(path: Path) -> bool:
    first, newline, rest = path.read_bytes().decode(errors="replace").partition("\n")
    return first + newline == _mark(rest)


def _mark(text: str) -> str:
    return _MARK.format(hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12])


def _command(stubs: str) -> str:
    if not scope.process_is_ours:
        return f"again with stubs={stubs!r}."
    words = sys.argv[1:]
    before = ["", *words]
    kept = [it for it, last in zip(words, before, strict=False) if "--stubs" not in (last, it[:7])]
    return f"this:\n{command(*kept, '--stubs', stubs)}\n"
