"""Pick a script's helpers from a text that has them all, for any script.

A line of that text may end in conditions, such as `?crashes ?!sync`. Unless they all hold, it is
left out with its block. `$name` is filled in.
"""

import re
from collections.abc import Iterator, Mapping
from string import Template

from .layout import names_in
from .reproduction import Reproduction

_CONDITION = re.compile(r" +\?(!?)(\w+)(?=(?: \?!?\w+)*$)")
_HELPER = re.compile(r"^(?:(?://|@).*\n)*(?:async )?(?:\w+ )?(\w+).*(?:\n+[ }].*)*", re.MULTILINE)


def facts_of(repro: Reproduction) -> dict[str, object]:
    """The conditions that both languages use."""
    scenario = repro.scenario
    return {
        "crashes": repro.has_fault("crash"),
        "writes_fail": repro.has_fault("store-error", "store-outage"),
        "at_write": any(call.cut and call.cut.at.saves for call in scenario.calls),
        "slow": scenario.store and not scenario.store.instant,
        "stored": repro.watches("stored", "had"),
        "late": repro.watches("late"),
    }


def wraps_checkpointer(repro: Reproduction) -> bool:
    return any(facts_of(repro).values())


def helpers_in(text: str, facts: Mapping[str, object]) -> dict[str, str]:
    """By name. Of two with one name, the later counts."""
    kept = re.sub(r"(?<=[:{])\n+|(?<=\n)\n+", "\n", "\n".join(_kept(text, facts)))
    source = Template(kept).safe_substitute(facts)
    return {helper[1]: helper[0] for helper in _HELPER.finditer(source)}


def _kept(text: str, facts: Mapping[str, object]) -> Iterator[str]:
    block: tuple[str, ...] = ()
    """How the lines begin that belong to one that was left out."""
    for line in text.split("\n"):
        if line.startswith(block):
            continue
        margin, block = line.removesuffix(line.lstrip()), ()
        if all(bool(facts[name]) != bool(negated) for negated, name in _CONDITION.findall(line)):
            yield _CONDITION.sub("", line)
        else:
            block = (f"{margin} ", f"{margin}}}")


def needed(code: str, helpers: Mapping[str, str]) -> dict[str, str]:
    """The helpers that `code` needs, and those that they need, in the table's order."""
    names: set[str] = set()
    while more := (names_in(code) & helpers.keys()) - names:
        names |= more
        code = "\n".join(helpers[name] for name in more)
    return {name: text for name, text in helpers.items() if name in names}
