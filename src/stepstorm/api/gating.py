"""`--baseline` and `--update-baseline`, for every command that takes them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..cli.interruption import INTERRUPTION
from ..cli.outputs import check_writable, write
from ..cli.terminal import Terminal
from ..fixtures.baselines import SHIPPED
from ..harness.chaos import gating as sweeps
from ..harness.chaos.report import ChaosReport
from ..harness.conformance.plan import RegressionCase
from ..harness.errors import UsageError
from ..harness.lint.report import LintReport
from ..harness.model.baseline import Baseline, Command
from ..harness.model.report import EXIT_UNTESTED
from ..harness.redaction import SECRETS
from ..harness.report import baselines, parts
from ..harness.report.baselines import R, StillShows, WitnessShows
from ..harness.report.files import BadFile
from ..harness.report.words import line

if TYPE_CHECKING:  # The other commands start sooner without it.
    from ..harness.chaos.api import Chaos

WitnessOf = Callable[[Any], dict[str, Any] | None]

_OTHER_PATH = "Give --baseline another path."


@dataclass(frozen=True, slots=True)
class Gate:
    path: Path
    """As it was given: a file, or the name of a baseline that ships with stepstorm."""
    baseline: Baseline
    update: bool

    def regressions(self, target: str, version: str, profile: str) -> list[RegressionCase]:
        """The entries' witnesses, then those known upstream for this engine or its profile's.

        No one seed meets all the rare findings. Without these, a baseline would lack some, and
        another seed would report them as new.
        """
        with bad_file_as_usage():
            regressions = baselines.leads_of(self.baseline, self.path)
        if self.path.as_posix() == f"{target}-{version}" and not self.path.exists():
            # Some witnesses need one Python's order of tasks, and nobody can drop a shipped entry.
            regressions = [replace(case, unmended=True) for case in regressions]
        for name, path in SHIPPED.items():
            if name.rpartition("-")[0] in (target, profile.removesuffix("-python")):
                shipped = baselines.leads_of(baselines.load_baseline(path, "run"), path)
                regressions += (
                    RegressionCase(case.check, case.kind, case.scenario) for case in shipped
                )
        return regressions

    @property
    def redacted(self) -> Baseline:
        """An entry may hold a secret that the finding's id no longer does."""
        return self.baseline if self.baseline.command == "run" else SECRETS.document(self.baseline)

    def judged(
        self,
        report: R,
        still_shows: StillShows,
        witness_of: WitnessOf,
        witness_shows: WitnessShows | None = None,
    ) -> R:
        file = self.path.as_posix()
        excused = baselines.excused(report, self.redacted, file, still_shows, witness_shows)
        return self.updated(excused, witness_of)

    def judged_sweep(
        self, report: ChaosReport, is_partial: bool, chaos: "Chaos | None" = None
    ) -> ChaosReport:
        """`chaos` plays the witnesses that a part of a sweep has left out."""
        played = self.witnessed(chaos, report) if chaos and is_partial else report
        still_shows = partial(sweeps.entry_shows, report, is_partial)
        file = self.path.as_posix()
        gate = replace(self, baseline=sweeps.in_todays_names(self.redacted, report))
        excused = sweeps.excused_sweep(report, gate.baseline, file, still_shows, played)
        earlier = {entry.id: entry for entry in gate.baseline.entries if is_partial}
        witnesses = {it.id: sweeps.witness_of(it, earlier.get(it.id)) for it in report.findings}
        return gate.updated(excused, lambda it: witnesses[it.id], {} if is_partial else witnesses)

    def witnessed(self, chaos: "Chaos", report: ChaosReport) -> ChaosReport:
        """The report of the trials that tell what the coarse entries excuse."""
        coarse = [entry for entry in self.redacted.entries if sweeps.is_coarse(entry)]
        if not coarse or report.untested:
            return report
        points = chaos.points()
        first = [it for entry in coarse for it in sweeps.first_faults(entry, points) if it.faults]
        if not first:
            return report
        return chaos.sweep(first, folder=None, follow=True)

    def judged_lint(self, report: LintReport) -> LintReport:
        unsure = {advice.id for advice in report.advice}
        excused = baselines.excused(
            report,
            self.redacted,
            self.path.as_posix(),
            lambda entry: False if report.scenarios and entry.id not in unsure else None,
            covers=lambda entry, finding: not parts.has_spread(entry, finding),
        )
        witnesses = {it.id: {"parts": list(it.parts)} for it in report.findings if it.parts}
        told = parts.with_spread_told(excused, self.redacted)
        return self.updated(told, lambda it: witnesses.get(it.id), witnesses)

    def updated(
        self, report: R, witness_of: WitnessOf, renewals: Mapping[str, dict[str, Any]] | None = None
    ) -> R:
        if not self.update:
            return report
        report = INTERRUPTION.settled(report)
        settled, baseline = baselines.accepted(report, self.redacted, witness_of)
        baseline = parts.renewed(baseline, renewals or {})
        if settled.exit_code == EXIT_UNTESTED:
            left = f"{self.path} is left as it was, because the run could not test everything."
            Terminal(stderr=True).show([line(("stepstorm: ", "bold red"), left)])
            return report
        write(self.path, baselines.baseline_text(baseline), _OTHER_PATH)
        return settled


def open_gate(command: Command, given: str | Path | None, update: bool = False) -> Gate | None:
    if given is None:
        if update:
            raise UsageError("--update-baseline needs a file. Add --baseline FILE.")
        return None
    path = source = Path(given)
    if not path.exists() and path.as_posix() in SHIPPED:
        if update:
            raise UsageError(f"the baseline {path} ships with stepstorm. {_OTHER_PATH}")
        source = SHIPPED[path.as_posix()]
    if update:
        check_writable(path, _OTHER_PATH)
        if not path.exists() or (path.is_file() and not path.stat().st_size):
            return Gate(path, Baseline(command=command), update)
    if not source.exists():
        others = f" These ship with stepstorm: {', '.join(SHIPPED)}." if command == "run" else ""
        raise UsageError(f"there is no baseline {path}. Make it with --update-baseline.{others}")
    with bad_file_as_usage():
        return Gate(path, baselines.load_baseline(source, command), update)


@contextmanager
def bad_file_as_usage() -> Iterator[None]:
    try:
        yield
    except BadFile as error:
        raise UsageError(str(error)) from None
