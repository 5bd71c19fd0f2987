"""`run` and `replay` as functions: names in, a report out."""

import secrets
from collections.abc import Iterable
from pathlib import Path

from ..fixtures.payloads import payloads
from ..harness.model.profile import Profile
from ..harness.model.report import Report
from ..harness.runner.files import BadReplayFile, load_replay
from ..harness.runner.plan import Plan
from ..harness.runner.replay import run_replay
from ..harness.runner.run import OUTPUT_FOLDER, run_plan
from ..harness.targets.builtin import TARGETS
from ..harness.targets.target import Target, TargetUnavailable
from ..properties import registry
from ..properties.features import FEATURES, features_of
from ..properties.profiles import PROFILES
from .usage import UsageError, choose

__all__ = ["UsageError", "plan_of", "replay", "run"]

_PICKED_SEEDS = 1_000_000


def run(
    target: str | Target = "reference",
    *,
    suites: Iterable[str] = (),
    profile: str | Profile | None = None,
    seed: int | None = None,
    examples: int | None = None,
    jobs: int = 1,
    folder: str | Path = OUTPUT_FOLDER,
) -> Report:
    """Run the named suites, or all of them. Replay files go under `folder`."""
    plan = plan_of(target, suites, profile, seed, examples)
    return run_plan(plan, folder=Path(folder), jobs=jobs)


def replay(
    file: str | Path, target: str | Target | None = None, *, profile: str | Profile | None = None
) -> Report:
    """Replay a saved finding, by default on the target and profile that it was found with."""
    try:
        saved = load_replay(Path(file))
    except BadReplayFile as error:
        raise UsageError(str(error)) from None
    if saved.check is not None:
        choose("clause", saved.check, {clause.id: clause for clause in registry.CLAUSES})
    if target is None and saved.target.name not in TARGETS:
        raise UsageError(
            f"{file} was recorded on the unknown target {saved.target.name!r}. "
            f"Pass --target with one of: {', '.join(TARGETS)}."
        )
    if target is None or target == saved.target.name:
        target, profile = saved.target.name, saved.profile if profile is None else profile
    return run_replay(saved, str(file), *_loaded(target, profile), registry.CLAUSES)


def plan_of(
    target: str | Target,
    suites: Iterable[str],
    profile: str | Profile | None,
    seed: int | None,
    examples: int | None,
) -> Plan:
    known = {suite.name: suite for suite in registry.SUITES}
    names = {choose("suite", name, known).name for name in suites} or set(known)
    engine, dialect = _loaded(target, profile)
    seed = secrets.randbelow(_PICKED_SEEDS) if seed is None else seed
    return Plan(
        target=engine,
        profile=dialect,
        suites=[suite for suite in registry.SUITES if suite.name in names],
        clauses=registry.CLAUSES,
        seed=seed,
        examples=examples,
        texts=payloads(seed),
        features=FEATURES,
        features_of=features_of,
    )


def _loaded(target: str | Target, profile: str | Profile | None) -> tuple[Target, Profile]:
    if isinstance(profile, str):
        profile = choose("profile", profile, PROFILES)
    if not isinstance(target, str):
        return target, profile or PROFILES["spec"]
    builtin = choose("target", target, TARGETS)
    try:
        return builtin.load(), profile or PROFILES[builtin.profile]
    except TargetUnavailable as error:
        raise UsageError(str(error)) from None
