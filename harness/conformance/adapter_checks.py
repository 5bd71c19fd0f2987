"""Check an adapter against fixed scenarios. No clause is involved, and no engine is judged."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Literal

from pydantic_core import to_jsonable_python
from rich.text import Text

from ..errors import EXIT_CLEAN, EXIT_FINDINGS, EXIT_UNTESTED
from ..model.capabilities import CAPABILITIES
from ..model.coherence import incoherence
from ..model.history import Began, History, Snapshot, Stored, Values
from ..model.scenario import Scenario
from ..report.words import joined, line
from ..sim import frozen_wall_clock
from ..targets.target import AdapterAbandoned, Target, Unsupported, refuse_if_lacking

_STYLES = {"ok": "green", "wrong": "bold red", "unsupported": "yellow", "error": "bold magenta"}
_INVOCATION_FIELDS = ("id", "parent", "owner", "origin")
_CLIENT_TOKEN = re.compile(r"(input|answer|update|edit)#\d+")


@dataclass(frozen=True, slots=True)
class AdapterCheck:
    name: str
    duty: str
    """What the adapter must do to pass."""
    scenario: Scenario
    expected: tuple[Values, ...]
    """In order, every event of the kinds that appear here, by the fields that matter.

    Invocation numbers are the adapter's choice, so `a#2` here is the second invocation of `a`,
    in ids and in tokens alike. The client's tokens have no number: `input`, `answer`.
    """


@dataclass(frozen=True, slots=True)
class AdapterCheckResult:
    check: AdapterCheck
    outcome: Literal["ok", "wrong", "unsupported", "error"]
    details: tuple[str, ...] = ()


def run_checks(target: Target, checks: Iterable[AdapterCheck]) -> list[AdapterCheckResult]:
    results = []
    with frozen_wall_clock():
        for check in checks:
            try:
                flaws = _flaws(target, check)
                results.append(AdapterCheckResult(check, "wrong" if flaws else "ok", flaws))
            except Unsupported as refusal:
                results.append(AdapterCheckResult(check, "unsupported", (str(refusal),)))
            except Exception as error:
                account = f"{type(error).__name__}: {error}".split("\n")
                results.append(AdapterCheckResult(check, "error", tuple(account)))
                if isinstance(error, AdapterAbandoned):
                    break
    return results


def exit_code(results: Sequence[AdapterCheckResult]) -> int:
    outcomes = {result.outcome for result in results}
    if "error" in outcomes or outcomes <= {"unsupported"}:
        return EXIT_UNTESTED
    return EXIT_FINDINGS if "wrong" in outcomes else EXIT_CLEAN


def _flaws(target: Target, check: AdapterCheck) -> tuple[str, ...]:
    refuse_if_lacking(target, check.scenario)
    history = target.run(check.scenario)
    if flaw := incoherence(check.scenario, history):
        return (f"the history is incoherent: {flaw[1]}",)
    kinds = {pattern["event"] for pattern in check.expected}
    events = (event for event in _readable(history) if event["event"] in kinds)
    for pattern, event in zip_longest(check.expected, events):
        if (alike := _like(pattern, event)) != pattern:
            return f"expected {_shown(pattern)}", f"observed {_shown(alike)}"
    if unreported := _unreported_writes(history):
        return (unreported,)
    if _outline(target.run(check.scenario)) != _outline(history):
        return ("a second play gave another history: nothing may carry over, or rest on chance",)
    return ()


def _unreported_writes(history: History) -> str | None:
    """How many writes there are is up to the engine, but what it read back must be among them."""
    applied = (e for e in history if isinstance(e, Stored) and e.phase == "applied")
    reported = {token for event in applied for token in event.tokens}
    snapshots = (event for event in history if isinstance(event, Snapshot))
    saved = {token for snapshot in snapshots for token in snapshot.values.get("log", ())}
    if missing := sorted(saved - reported):
        return (
            f"the checkpointer holds {missing[0]}, but no applied `stored` event lists that token"
        )
    return None


def _outline(history: History) -> list[tuple[object, ...]]:
    return [(event.event, event.at, getattr(event, "id", None)) for event in history]


def _readable(history: History) -> Any:
    """The events as JSON, in the notation of `AdapterCheck.expected`."""
    counts: Counter[str] = Counter()
    names: dict[int | str, str] = {}
    for event in history:
        if isinstance(event, Began):
            counts[event.label] += 1
            name = f"{event.label}#{counts[event.label]}"
            names[event.id] = names[f"{event.label}#{event.id}"] = name

    def renamed(value: Any, field: str = "") -> Any:
        if isinstance(value, dict):
            return {key: renamed(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [renamed(item) for item in value]
        if isinstance(value, str):
            key, equals, token = value.rpartition("=")
            client = _CLIENT_TOKEN.fullmatch(token)
            stranger = f"{token} (of no invocation)" if re.search(r"#\d+$", token) else token
            return key + equals + (client[1] if client else names.get(token, stranger))
        return names.get(value, value) if field in _INVOCATION_FIELDS else value

    return renamed(to_jsonable_python(history, serialize_unknown=True))


def _like(pattern: Any, value: Any) -> Any:
    """The value, cut down to the fields that the pattern has."""
    if isinstance(pattern, dict) and isinstance(value, dict):
        return {key: _like(part, value.get(key)) for key, part in pattern.items()}
    if isinstance(pattern, list) and isinstance(value, list) and len(pattern) == len(value):
        return [_like(*pair) for pair in zip(pattern, value, strict=True)]
    return value


def _shown(event: Values | None) -> str:
    return "no further event" if event is None else json.dumps(event, ensure_ascii=False)


def check_lines(
    subject: str, capabilities: Collection[str], results: Sequence[AdapterCheckResult]
) -> Iterator[Text]:
    yield line((f"Checking the adapter of {subject}", "bold"))
    if missing := [name for name in CAPABILITIES if name not in capabilities]:
        yield line(f"It lacks: {', '.join(missing)}")
    yield line()
    for result in results:
        yield line((f"{result.outcome:12}", _STYLES[result.outcome]), result.check.name)
        duty = (result.check.duty,) if result.outcome == "wrong" else ()
        yield from (line(f"{'':14}{text}") for text in (*duty, *result.details))
    yield line()
    counts: Counter[str] = Counter(result.outcome for result in results)
    if counts["wrong"] or counts["error"]:
        headline = ("Mend the adapter before you trust a verdict", "bold red")
    elif counts["ok"]:
        headline = ("The adapter passed", "bold green")
    else:
        headline = ("Could not check the adapter", "bold magenta")
    yield line(headline, ": ", joined(f"{counts[o]} {o}" for o in _STYLES if counts[o]))
