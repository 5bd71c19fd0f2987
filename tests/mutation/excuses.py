"""Survivors that no test could kill, read from a TOML file of entries like this one:

    [[excuse]]
    kind = "equivalent"
    reason = "None is as false as False, and only its truth is read."
    "retry.should_retry" = ['return False => return None']

Every other key is a module and function, with changes as the results spell them.
"""

import tomllib
from dataclasses import dataclass

KINDS = ("equivalent", "out of contract")
"""It behaves as the original does; or it differs only where nothing is promised."""


@dataclass(frozen=True)
class Excuse:
    kind: str
    reason: str


def read_excuses(path):
    """By `Mutant.key`."""
    excuses = {}
    for entry in tomllib.loads(path.read_text(encoding="utf-8")).get("excuse", ()):
        excuse = Excuse(entry.pop("kind"), entry.pop("reason"))
        if excuse.kind not in KINDS:
            raise ValueError(f"{path}: the kind {excuse.kind!r} is not one of {KINDS}")
        for function, changes in entry.items():
            excuses |= {(function, change): excuse for change in changes}
    return excuses
