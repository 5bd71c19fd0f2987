"""Which seed a search gets. It imports little, so that `--help` is quick."""

import os
import secrets

from ..harness.errors import UsageError

CI_SEED = 1
_PICKED_SEEDS = 1_000_000


def is_left_to_chance(seed: int | str | None) -> bool:
    """Under CI the default is fixed, so that a gate cannot turn red by chance."""
    under_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    return seed == "random" or (seed is None and not under_ci)


def seed_of(given: int | str | None) -> int:
    if is_left_to_chance(given):
        return secrets.randbelow(_PICKED_SEEDS)
    try:
        return CI_SEED if given is None else int(given)
    except ValueError:
        raise UsageError(f"{given!r} is no seed. Give --seed a whole number, or random.") from None
