"""`run` and `replay` as functions: names in, a report out."""

import secrets
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..fixtures.payloads import payloads
from ..harness.model.profile import Profile
from ..harness.model.replay import Replay
from ..harness.model.report import Report
from ..harness.runner.files import BadReplayFile, load_replay
from ..harness.runner.plan import Plan
from ..harness.runner.replay import run_replay
from ..harness.runner.run import OUTPUT_FOLDER, run_plan
from ..harness.targets.builtin import TARGETS
from ..harness.targets.processes import in_real_processes, obstacle_to_processes
from ..harness.targets.target import Target
from ..properties import registry
from ..properties.features import FEATURES, features_of
from ..properties.profiles import PROFILES
from .targets import opened
from .usage import UsageError, choose

__all__ = ["UsageError", "planned", "replay", "run"]

_PICKED_SEEDS = 1_000_000


def run(
    target: str | Target = "reference",
    *,
    suites: Iterable[str] = (),
    profile: str | Profile | None = None,
    seed: int | None = None,
    examples: int | None = None,
    jobs: int = 1,
    process: bool = False,
    folder: str | Path = OUTPUT_FOLDER,
) -> Report:
    """Run the named suites, or all of them. Replay files go under `folder`."""
    with planned(target, suites, profile, seed, examples, process) as plan:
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
    target = _target_of(saved, file) if target is None else target
    if profile is None and (target == saved.target.name or _option_of(target)):
        profile = saved.profile
    dialect = _profile(target, profile)
    with opened(target) as engine:
        process = saved.process and obstacle_to_processes(engine) is None
        player = _in_processes(engine) if process else engine
        report = run_replay(saved, str(file), player, dialect, registry.CLAUSES)
    return report.model_copy(update={"target_option": _option_of(target), "process": process})


@contextmanager
def planned(
    target: str | Target,
    suites: Iterable[str],
    profile: str | Profile | None,
    seed: int | None,
    examples: int | None,
    process: bool = False,
) -> Iterator[Plan]:
    known = {suite.name: suite for suite in registry.SUITES}
    names = {choose("suite", name, known).name for name in suites} or set(known)
    dialect = _profile(target, profile)
    seed = secrets.randbelow(_PICKED_SEEDS) if seed is None else seed
    with opened(target) as engine:
        yield Plan(
            target=_in_processes(engine) if process else engine,
            process=process,
            target_option=_option_of(target),
            profile=dialect,
            suites=[suite for suite in registry.SUITES if suite.name in names],
            clauses=registry.CLAUSES,
            seed=seed,
            examples=examples,
            texts=payloads(seed),
            features=FEATURES,
            features_of=features_of,
        )


def _in_processes(engine: Target) -> Target:
    if obstacle := obstacle_to_processes(engine):
        raise UsageError(obstacle)
    return in_real_processes(engine)


def _target_of(saved: Replay, file: str | Path) -> str:
    """A file is data from elsewhere, so only a built-in target is loaded on its word."""
    if saved.target_option:
        raise UsageError(
            f"{file} was recorded on a command or module, which a replay never runs unasked. "
            f"Pass --target; the file says --target {shlex.quote(saved.target_option)}"
        )
    if saved.target.name not in TARGETS:
        raise UsageError(
            f"{file} was recorded on the unknown target {saved.target.name!r}. "
            f"Pass --target with a SPEC, 'cmd:COMMAND', or one of: {', '.join(TARGETS)}."
        )
    return saved.target.name


def _option_of(target: str | Target) -> str | None:
    return target if isinstance(target, str) and target not in TARGETS else None


def _profile(target: str | Target, profile: str | Profile | None) -> Profile:
    """Only a built-in target has a profile of its own: no other may choose how it is judged."""
    if isinstance(profile, str):
        return choose("profile", profile, PROFILES)
    builtin = TARGETS.get(target) if isinstance(target, str) else None
    return profile or PROFILES[builtin.profile if builtin else "spec"]
