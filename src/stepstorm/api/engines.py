"""`run` and `replay` as functions: names in, a report out."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..fixtures.payloads import payloads
from ..harness.conformance.plan import Plan
from ..harness.conformance.report import RunReport, Shard
from ..harness.conformance.run import run_plan, run_replay
from ..harness.errors import UsageError, choose, seconds_in
from ..harness.model.profile import Profile
from ..harness.model.replay import Replay
from ..harness.redaction import HIDDEN, SECRETS
from ..harness.report.files import OUTPUT_FOLDER, load_replay
from ..harness.sim import real_monotonic
from ..harness.targets.builtin import TARGETS
from ..harness.targets.processes import in_real_processes, obstacle_to_processes
from ..harness.targets.target import Target
from ..properties import registry
from ..properties.bugs.catalogue import catalogue_for
from ..properties.bugs.versions import has_bug
from ..properties.profiles import PROFILES
from ..properties.withdrawn import why_withdrawn
from .gating import Gate, open_gate
from .seeds import is_left_to_chance, seed_of
from .targets import opened

_MAX_SHARDS = 1000


def run(
    target: str | Target = "reference",
    *,
    suites: Iterable[str] = (),
    profile: str | Profile | None = None,
    seed: int | None = None,
    examples: int | None = None,
    jobs: int = 1,
    process: bool = False,
    baseline: str | Path | None = None,
    folder: str | Path = OUTPUT_FOLDER,
) -> RunReport:
    """Run the named suites, or all of them. Replay files go under `folder`."""
    gate = open_gate("run", baseline)
    with planned(target, suites, profile, seed, examples, process, gate=gate) as plan:
        return SECRETS.document(run_plan(plan, folder=Path(folder), jobs=jobs))


def replay(
    file: str | Path, target: str | Target | None = None, *, profile: str | Profile | None = None
) -> RunReport:
    """Replay a saved finding, by default on the target and profile that it was found with."""
    return replay_saved(load_replay(Path(file)), file, target, profile)


def replay_saved(
    saved: Replay, file: str | Path, target: str | Target | None, profile: str | Profile | None
) -> RunReport:
    if saved.check is not None:
        choose("clause", saved.check, {clause.id: clause for clause in registry.CLAUSES})
    target = _target_of(saved, file) if target is None else target
    if profile is None and (target == saved.target.name or _option_of(target)):
        profile = saved.profile
    dialect = profile_for(target, profile)
    with opened(target) as engine:
        process = saved.process and obstacle_to_processes(engine) is None
        plan = Plan(
            target=_in_processes(engine) if process else engine,
            process=process,
            target_option=_option_of(target),
            profile=dialect,
            suites=(),
            clauses=registry.CLAUSES,
            catalogue=catalogue_for(engine.name, dialect.name, version=engine.version),
            why_withdrawn=why_withdrawn,
        )
        return SECRETS.document(run_replay(plan, saved, str(file)))


@contextmanager
def planned(
    target: str | Target,
    suites: Iterable[str],
    profile: str | Profile | None,
    seed: int | str | None,
    examples: int | None,
    process: bool = False,
    *,
    shard: str | None = None,
    time_budget: str | None = None,
    gate: Gate | None = None,
) -> Iterator[Plan]:
    known = {suite.name: suite for suite in registry.SUITES}
    names = {choose("suite", name, known).name for name in suites}
    dialect = profile_for(target, profile)
    if shard and is_left_to_chance(seed):
        raise UsageError("the shards of a run must share a seed. Add --seed N.")
    if time_budget is not None and examples is not None:
        raise UsageError("--time-budget and --examples both set a run's length. Give only one.")
    seed = seed_of(seed)
    part = None if shard is None else _shard(shard)
    seconds = None if time_budget is None else seconds_in(time_budget)
    made_on, _, release = (gate.baseline.made_on if gate else "").rpartition(" ")
    with opened(target) as engine:
        catalogue = catalogue_for(engine.name, dialect.name, made_on, version=engine.version)
        yield Plan(
            target=_in_processes(engine) if process else engine,
            process=process,
            target_option=_option_of(target),
            profile=dialect,
            suites=[suite for suite in registry.SUITES if not names or suite.name in names],
            named=bool(names),
            clauses=registry.CLAUSES,
            catalogue=catalogue,
            seed=seed,
            examples=examples,
            texts=payloads(seed),
            shard=part,
            time_is_up=None if seconds is None else _timer(seconds),
            regressions=gate.regressions(engine.name, engine.version, dialect.name) if gate else (),
            baseline=gate.path.as_posix() if gate else None,
            bugs_then={bug.id for bug in catalogue.bugs if has_bug(bug, made_on, release)},
            why_withdrawn=why_withdrawn,
        )


def _shard(text: str) -> Shard:
    parts = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]) <= _MAX_SHARDS:
        raise UsageError(
            f"{text!r} is no shard. Give --shard I/N, as in 1/4, "
            f"with I from 1 to N, and N at most {_MAX_SHARDS}."
        )
    return Shard(index=int(parts[1]), count=int(parts[2]))


def _timer(seconds: float) -> Callable[[], bool]:
    deadline = real_monotonic() + seconds
    return lambda: real_monotonic() >= deadline


def _in_processes(engine: Target) -> Target:
    if obstacle := obstacle_to_processes(engine):
        raise UsageError(obstacle)
    return in_real_processes(engine)


def _target_of(saved: Replay, file: str | Path) -> str:
    """A file is data from elsewhere, so only a built-in target is loaded on its word."""
    if saved.target_option:
        option = shlex.quote(SECRETS.data(saved.target_option))
        raise UsageError(
            f"{file} was recorded on a command or module, which a replay never runs unasked. "
            f"Pass --target; the file says --target {option}"
            + (f", with a secret in place of {HIDDEN}" if HIDDEN in option else "")
        )
    if saved.target.name not in TARGETS:
        raise UsageError(
            f"{file} was recorded on the unknown target {saved.target.name!r}. "
            f"Pass --target with a SPEC, 'cmd:COMMAND', or one of: {', '.join(TARGETS)}."
        )
    return saved.target.name


def _option_of(target: str | Target) -> str | None:
    return SECRETS.data(target) if isinstance(target, str) and target not in TARGETS else None


def profile_for(target: str | Target, profile: str | Profile | None) -> Profile:
    """Only a built-in target has a profile of its own: no other may choose how it is judged."""
    if isinstance(profile, str):
        return choose("profile", profile, PROFILES)
    builtin = TARGETS.get(target) if isinstance(target, str) else None
    return profile or PROFILES[builtin.profile if builtin else "spec"]
