"""Gets a fault-free run past a failure that stepstorm's own choices may have caused.

A tool that raises on a made-up order id must not cost the other tools their test.
"""

import inspect
import linecache
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from types import ModuleType
from typing import Any

from .choices import Taken, ToolUse, argument_of, arguments_of, departures, leaving_out
from .judge.violation import shown
from .log import Attempt, Log

_MOST_STEPS = 12
_MOST_ARGUMENTS = 6
_MOST_DEPARTURES = 12
_KEY = re.compile(r"\w[\w .@-]{0,39}")

Play = Callable[[Taken], Log]


def avoiding_tool_errors(
    first: Log, play: Play, modules: Sequence[ModuleType]
) -> tuple[Taken, Log] | None:
    """Gives a failing tool other arguments, or else leaves it out."""
    taken: Taken = ()
    log, notes = first, set()
    for _ in range(_MOST_STEPS):
        for change, left_out in _changes(log, modules):
            other = play(taken + change)
            # The same error about the new value is no progress.
            is_other_error = other.calls[-1].detail != log.calls[-1].detail and (
                left_out or change[0][1] not in other.calls[-1].detail
            )
            if other.finished or is_other_error or _work(other) > _work(log):
                calls = " and ".join(f"{use.name}({shown(use.arguments)})" for use in left_out)
                if calls:
                    notes.add(f"Not tested: the call {calls}, with which {_failure(log)}")
                taken, log = taken + change, other
                break
        else:
            break
        if log.finished:
            log.notes |= notes
            return taken, log
    return None


def with_other_options(first: Log, play: Play) -> tuple[Taken, Log] | None:
    for choice in islice(departures(first.choices), _MOST_DEPARTURES):
        if (log := play((choice,))).finished:
            only = f"The graph finished only with {'='.join(choice)}."
            log.notes.add(f"{only} Otherwise {_failure(first)}")
            return (choice,), log
    return None


def offer_known_arguments(log: Log, modules: Sequence[ModuleType]) -> None:
    """A tool that answers "not found" to a made-up id may do its work for one that it knows."""
    choices = log.choices
    for name, value in _known_arguments([use for it in choices.rounds for use in it], modules):
        if name not in choices.taken:
            choices.choose(name, ["(made up)", value])


def culprit(log: Log) -> Attempt | None:
    """The innermost node whose error ended the run."""
    failed = [] if log.finished else log.attempts_that("raised")
    last = failed[-len(failed[-1].lineage()) :] if failed else []
    return min(last, key=lambda attempt: attempt.ended_seq, default=None)


def _failure(log: Log) -> str:
    where = f" in {attempt.where}" if (attempt := culprit(log)) else ""
    return f"the graph fails{where}: {log.calls[-1].detail.rstrip('.')}."


def _work(log: Log) -> int:
    return len(log.attempts_that("returned"))


def _changes(log: Log, modules: Sequence[ModuleType]) -> Iterator[tuple[Taken, Sequence[ToolUse]]]:
    """For the model's last calls. Each comes with those that it leaves out."""
    choices = log.choices
    uses = choices.rounds[-1] if choices.rounds else ()
    own = tuple(f"{use.name}." for use in uses)
    options = [it for it in departures(choices) if it[0].startswith(own)]
    untried = (
        it for it in (*_known_arguments(uses, modules), *options) if it[0] not in choices.taken
    )
    yield from (((choice,), ()) for choice in islice(untried, _MOST_ARGUMENTS))
    groups = [*([use] for use in uses), *[uses] * (len(uses) > 1)]
    yield from (((*(leaving_out(use.name) for use in group),), group) for group in groups)


def _known_arguments(
    uses: Sequence[ToolUse], modules: Sequence[ModuleType]
) -> list[tuple[str, str]]:
    """Values for them from the tables that each tool looks things up in."""
    found = []
    for use in uses:
        given = use.arguments if isinstance(use.arguments, dict) else {}
        names = [name for name, value in given.items() if type(value) in (str, int)]
        names.sort(key=lambda name: not name.lower().endswith("id"))
        functions = list(_functions(use.name, modules)) if names else []
        unknown = {
            name: keys[0]
            for function in functions
            for name in names
            for table in _searched_for(name, function)
            if (keys := _keys(table, name)) and str(given[name]) not in keys
        }
        found += [arguments_of(unknown)] if unknown else []
        for table in (it for function in functions for it in _named_by(function)):
            columns = {name: _keys(table, name) for name in names}
            if not any(str(given[name]) in keys for name, keys in columns.items()):
                known = [(argument_of(name), keys[0]) for name, keys in columns.items() if keys]
                found += known[:2]
    return list(dict.fromkeys(found))


def _functions(tool: str, modules: Sequence[ModuleType]) -> Iterator[Any]:
    """Its own, and those of its module that it calls."""
    members = (it for module in modules for name, it in vars(module).items() if name == tool)
    for member in members:  # Several modules may use the name.
        parts = (inspect.getattr_static(member, name, None) for name in ("func", "coroutine"))
        function = inspect.unwrap(next(filter(None, parts), member))
        named = _named_by(function)
        helpers = [
            it for it in named if inspect.isfunction(it) and it.__module__ == function.__module__
        ]
        yield from filter(inspect.isfunction, (function, *helpers))


def _searched_for(name: str, function: Any) -> list[Any]:
    """The tables in `TABLE[name]`, `TABLE.get(name)` and `name in TABLE`."""
    code, word = function.__code__, re.escape(name)
    numbers = sorted({number for *_, number in code.co_lines() if number})
    text = "".join(linecache.getline(code.co_filename, number) for number in numbers)
    uses = re.findall(
        rf"(\w+)(?:\[|\.get\(){word}\b|\b{word}(?:\.\w+\(\))* (?:not )?in (\w+)", text
    )
    return [function.__globals__.get(one or other) for one, other in uses]


def _named_by(function: Any) -> list[Any]:
    if not inspect.isfunction(function):
        return []
    codes = [function.__code__, *filter(inspect.iscode, function.__code__.co_consts)]
    names = (name for code in codes for name in code.co_names if name in function.__globals__)
    return [function.__globals__[name] for name in names]


def _keys(table: Any, name: str) -> list[str]:
    if type(table) not in (dict, list, tuple, set, frozenset):
        return []
    rows = islice(sorted(table, key=str) if isinstance(table, set | frozenset) else table, 1000)
    keys = (row.get(name, row.get("id")) if isinstance(row, Mapping) else row for row in rows)
    return [str(key) for key in keys if type(key) in (str, int) and _KEY.fullmatch(str(key))]
