"""The keys of a saved state that are not as the new graph would have them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..values import Path, path_text
from .harm import Comparison, done_in, keys_written, record_of

_PLAIN = ("None", "dict", "list", "str", "number", "bool")


@dataclass(frozen=True, slots=True)
class Suspect:
    cause: str
    path: Path
    words: str
    is_named: bool = False
    """By the error."""
    is_lost: bool = False
    may_be_invented: bool = False


def suspects(it: Comparison) -> list[Suspect]:
    """The likeliest first. They are no harm by themselves, since the new code may cope."""
    words = set(re.findall(r"\w+", it.error))
    found = (replace(each, is_named=each.path[-1] in words) for each in _suspects(it))
    differing = {each.path[0] for each in it.divergences}
    return sorted(found, key=lambda each: (not each.is_named, each.path[0] not in differing))


def _suspects(it: Comparison) -> Iterator[Suspect]:
    saved, loaded, due = it.record.saved, it.record.loaded or {}, record_of(it.new.log).saved
    old, new = (it.outlines[side].reducers for side in ("old", "new"))
    damaged = [path for path in saved if loaded.get(path, saved[path]) != saved[path]]
    for path in (each for each in damaged if each[0] in new):
        words = f"The saved {path_text(path)} was {saved[path]}, and is loaded as {loaded[path]}."
        yield Suspect("class-changed", path, words, is_lost=loaded[path] == "None")
    gone = [key for key in old if key not in new and (key,) in saved]
    passed = done_in(it.trial.log).keys() - {each.node for each in it.after}
    given = it.new.log.input if isinstance(it.new.log.input, dict) else {}
    expected = {*keys_written(it.new.log, passed), *given, *it.new.log.began_with}
    absent = [key for key in new if (key,) in due and (key,) not in loaded and key in expected]
    for key in dict.fromkeys([*absent, *it.renamed]):
        is_only = len(gone) == len(absent) == 1 and key not in old
        if (was := it.renamed.get(key) or (is_only and gone[0])) in gone:
            words = f"The key {was} is now called {key}, so its saved value is lost."
            yield Suspect("key-renamed", (key,), words)
    retyped = [path for path in loaded if due.get(path, loaded[path]) != loaded[path]]
    for path in retyped:
        if path not in damaged and "None" not in (loaded[path], due[path]):
            words = (
                f"{path_text(path)} was saved as {loaded[path]}, "
                f"and the new graph has {due[path]} there."
            )
            yield Suspect("key-retyped", path, words)
    for key in (key for key in new if old.get(key, new[key]) != new[key] and (key,) in loaded):
        words = f"The reducer of {key} was {old[key] or 'none'}, and is {new[key] or 'none'}."
        yield Suspect("key-retyped", (key,), words)
    named = set(re.findall(r"\w+", it.error))
    for key in (key for key in new if key in absent or (key in named and (key,) not in loaded)):
        yield Suspect("key-missing", (key,), f"The new graph needs {key}, which was never saved.")
    for path in due:
        if path[-1] in named and path not in loaded and loaded.get(path[:-1]) in _PLAIN:
            words = f"The new graph needs {path_text(path)}, which was never saved."
            is_invented = any(each.is_usual for each in it.old.log.inventions.values())
            yield Suspect("key-missing", path, words, may_be_invented=is_invented)
