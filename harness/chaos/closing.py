"""What `chaos` says after the findings: what was tested, what was not, and the verdict."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from rich.text import Text

from ..report.bugs import counted
from ..report.words import clipped, joined, line, listed, plural, some_of, wrapped
from .report import NOT_TESTED, ChaosReport, Endpoint, Outcome
from .values import grouped, leaves

# It gets a line of its own, and is not wrapped, so that it can be copied.
_COMMAND = re.compile(r"\n(stepstorm .*)\n ?")
_OUTCOMES: dict[Outcome, str] = {
    "recovered": "recovered",
    "compensated": "compensated",
    "degraded": "degraded",
    "failed-loudly": "failed loudly",
    "given-up": "given up",
    "hung": "hung",
    "inconclusive": "inconclusive",
    "not-fired": "never fired",
    "finding": "with a finding",
}
# How much one screen has room for.
_ITEMS = 6
_NOTES = 4
_INPUT_LENGTH = 300
_MESSAGE_LENGTH = 40
_ALL = 10**6


def opening_of(report: ChaosReport) -> str:
    if not _has_coverage(report) or not report.reached_few:
        return ""
    return (
        f"Only {_reach(report)} ran, so this says little about the whole graph. "
        f"To reach {listed(report.unreached, 'and', _ITEMS)}, try another --input, or --stubs."
    )


def caveat_of(report: ChaosReport) -> str:
    if not _has_coverage(report):
        return ""
    gaps = (
        report.unreached and report.nodes and f"only {_reach(report)} ran",
        report.uncalled_tools and f"{plural(len(report.uncalled_tools), 'tool')} never ran",
        report.left_out and f"the time budget left out {plural(len(report.left_out), 'trial')}",
    )
    return joined(gaps, ", and ") or ("some of its work was not tested" if report.gaps else "")


def closing_lines(report: ChaosReport, width: int, is_brief: bool = False) -> Iterator[Text]:
    if report.replayed:
        yield from map(line, report.notes)
    else:
        has_coverage = _has_coverage(report)
        for text in _tested(report, is_brief) if has_coverage else ():
            yield from wrapped(line(), text, width)
        yield from map(line, _inputs(report, is_brief))
        for text in (
            *_made_up(report, is_brief),
            *(_notes(report, is_brief) if has_coverage else ()),
        ):
            yield from wrapped(line(), text, width)
    reasons = report.inconclusive[: _NOTES if is_brief else _ALL]
    for reason in reasons:
        first, *rest = _COMMAND.split(reason)
        yield from wrapped(line(("INCONCLUSIVE ", "bold yellow")), first, width)
        yield from (line(part) for part in rest if part)
    if more := len(report.inconclusive) - len(reasons):
        yield line(("INCONCLUSIVE ", "bold yellow"), f"for {plural(more, 'more reason')}.")
    if report.untested:
        yield untested_line(report.untested)
    else:
        yield _verdict(report) + line((" --verbose shows more." * is_brief, "dim"))


def untested_line(reason: str) -> Text:
    first, *rest = _COMMAND.split(reason)
    lines = [line(("Could not test: ", "bold red"), first), *(line(it) for it in rest if it)]
    return Text("\n").join(lines)


def _verdict(report: ChaosReport) -> Text:
    if report.findings:
        own = sum(not finding.bug for finding in report.findings)
        bugs = counted(len(report.failing_bugs), len(report.findings) - own, "engine bug")
        return line((f"{joined((own and plural(own, 'finding'), bugs))}.", "bold red"))
    if report.inconclusive:
        unsure = [_name(graph) for graph in report.graphs if graph.untested]
        unsure += [check.id for check in report.clauses if check.verdict == "inconclusive"]
        return line((f"No findings, but no verdict on {joined(unsure)}.", "bold yellow"))
    if caveat := caveat_of(report):
        return line((f"No findings, but {caveat}.", "bold yellow"))
    return line(("No findings.", "bold green"))


def _has_coverage(report: ChaosReport) -> bool:
    return not report.replayed and (len(report.trials) > 1 or not report.untested)


def _reach(report: ChaosReport) -> str:
    return f"{len(report.nodes) - len(report.unreached)} of {plural(len(report.nodes), 'node')}"


def _listed(label: str, items: Sequence[str], is_brief: bool) -> list[str]:
    return [f"{label}: {some_of(items, _ITEMS if is_brief else _ALL)}."] if items else []


def _tested(report: ChaosReport, is_brief: bool) -> Iterator[str]:
    trials = [trial for trial in report.trials if not trial.is_fault_free]
    outcomes = Counter(trial.outcome for trial in trials)
    counts = joined(f"{outcomes[key]} {word}" for key, word in _OUTCOMES.items() if outcomes[key])
    usual = {id for trial in report.trials if trial.is_fault_free for id in trial.findings}
    if inherited := sum(bool(it.findings) and usual.issuperset(it.findings) for it in trials):
        counts += f" (in {inherited}, it shows with no fault too)"
    tried = joined(
        (f"{plural(len(trials), 'fault')} tried", report.nodes and _reach(report)), " on "
    )
    yield f"{joined((tried, counts), ': ')}."
    if not is_brief:
        virtual, real = plural(round(report.virtual_seconds), "virtual second"), report.real_seconds
        yield f"They covered {virtual} in {real:.1f} real ones."
    each = (f"{_name(it)} ({_extent(it)})" for it in report.graphs)
    yield from _listed("Graphs", list(each), is_brief)
    paths = [
        joined((_name(it) * (it is not report), path.replace(" + with ", " and ")), " ")
        for it in report.graphs or [report]
        for path in it.paths
    ]
    if turns := _turns(report, is_brief):
        yield turns
    if paths:
        yield f"Other paths: {some_of(paths, 3 if is_brief else _ALL)}."
    # On one screen, the line that names the built-in model stands for its endpoints.
    endpoints = [it for it in report.endpoints if not is_brief or it.answered_by != "model"]
    accesses = [
        text
        for label, writes in (("Writes", True), ("Reads", False))
        for text in _listed(
            label, [_access(it, is_brief) for it in endpoints if it.writes == writes], is_brief
        )
    ]
    if not any(it.writes for it in report.endpoints) and _lacks_effects(report):
        accesses.insert(0, "No write was seen, so none could repeat (see --effect).")
    yield from [joined(accesses, " ")] if is_brief and accesses else accesses
    if not is_brief:
        unexercised = [check.id for check in report.clauses if check.verdict == "not-exercised"]
        yield from _listed("Nothing to check for", unexercised, is_brief)
        yield from _listed("Masked, since it varies by itself", report.masked, is_brief)


def _turns(report: ChaosReport, is_brief: bool) -> str:
    longest = max(report.graphs or [report], key=lambda it: it.turns)
    if longest.turns == 1:
        return ""
    played = f"Threads had up to {longest.turns} turns."
    if longest.next_input is None:
        return played
    texts = [it for path, it in leaves(longest.next_input) if path[-1:] == ("content",)]
    if not texts:
        return f"{played} The last one was made up: it sent the last input again."
    said = clipped(str(texts[-1]), _MESSAGE_LENGTH if is_brief else _ALL)
    return f"{played} Made-up next message: {json.dumps(said, ensure_ascii=False)}."


def _lacks_effects(report: ChaosReport) -> bool:
    return any(it.id == "duplicate-effect" and not it.exercised for it in report.clauses)


def _name(graph: ChaosReport) -> str:
    return graph.graph.rpartition(":")[2]


def _extent(graph: ChaosReport) -> str:
    return (
        "not tested" if graph.untested else f"{plural(graph.scenarios, 'trial')}, {_reach(graph)}"
    )


def _access(endpoint: Endpoint, is_brief: bool) -> str:
    is_plain = is_brief or endpoint.layer == "its method" or endpoint.layer.startswith("status")
    return endpoint.name + ("" if is_plain else f" (by {endpoint.layer})")


def _inputs(report: ChaosReport, is_brief: bool) -> Iterator[str]:
    """Each as an option that can be copied."""
    made = (it for it in report.graphs or [report] if it.made_up_input is not None)
    alike = grouped((json.dumps(it.made_up_input, ensure_ascii=False), _name(it)) for it in made)
    for given, names in list(alike.items())[: _NOTES if is_brief else _ALL]:
        whose = f" of {some_of(names, _ITEMS)}" * bool(report.graphs)
        option = clipped(shlex.quote(given), _INPUT_LENGTH if is_brief else _ALL)
        yield f"Made-up input{whose}: --input {option}"


def _made_up(report: ChaosReport, is_brief: bool) -> Iterator[str]:
    """It is told even if there is no verdict, since it may be the reason."""
    by = grouped((it.answered_by, it) for it in report.endpoints)
    hosts = list(dict.fromkeys(it.host for it in by.get("model", ())))
    model = hosts and f"The built-in model answered for {some_of(hosts, _ITEMS)}."
    if said := joined((model, *_listed("Placeholder keys", report.placeholders, is_brief)), " "):
        yield said
    invented = by.get("stand-in", [])
    shown = invented[: _ITEMS if is_brief else _ALL]
    at_hosts = grouped((it.host, it.name) for it in shown).items()
    if rows := joined((f"{joined(names)} at {host}" for host, names in at_hosts), "; "):
        more = f", and {len(invented) - len(shown)} more" * (invented != shown)
        yield f"Invented answers: {rows}{more} (see --stubs)."


def _notes(report: ChaosReport, is_brief: bool) -> Iterator[str]:
    """The other things that were assumed, and then all that was not tested."""
    assumed = [note for note in report.notes if not note.startswith(NOT_TESTED)]
    untested = [note for note in report.notes if note.startswith(NOT_TESTED)]
    yield from _first(assumed, is_brief)
    yield from _listed("Nodes never reached", report.unreached, is_brief)
    yield from _listed("Tools never called", report.uncalled_tools, is_brief)
    if report.left_out:
        count = plural(len(report.left_out), "trial")
        yield f"{NOT_TESTED}{count} that the time budget left out. Raise --time-budget."
    if not is_brief:
        unfired = [trial.id for trial in report.trials if trial.outcome == "not-fired"]
        yield from (f"Never fired: {some_of(unfired, 8)}.",) if unfired else ()
    yield from _first(untested, is_brief)


def _first(notes: list[str], is_brief: bool) -> list[str]:
    if not is_brief or len(notes) <= _NOTES + 1:
        return notes
    return [*notes[:_NOTES], f"And {len(notes) - _NOTES} more notes."]
