"""The result of `check-adapter` as text."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from rich.text import Text

from ...model.capabilities import CAPABILITIES
from ...report.words import joined, line
from ..adapter_checks import AdapterCheckResult

_STYLES = {"ok": "green", "wrong": "bold red", "unsupported": "yellow", "error": "bold magenta"}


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
