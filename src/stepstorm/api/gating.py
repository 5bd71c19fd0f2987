"""`--baseline` and `--update-baseline`, for every command that takes them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..fixtures.baselines import SHIPPED
from ..harness.chaos import gating as sweeps
from ..harness.chaos.report import ChaosReport
from ..harness.conformance.plan import RegressionCase
from ..harness.conformance.regressions import regressions_in
from ..harness.errors import EXIT_UNTESTED, UsageError
from ..harness.lint.report import LintReport
from ..harness.model.baseline import Baseline, Command, Entry
from ..harness.redaction import SECRETS
from ..harness.report import baselines
from ..harness.report.baselines import R
from ..harness.report.parts import unnamed
from ..harness.usercode.project import graph_name
from .writing import check_writable, write

if TYPE_CHECKING:  # The other commands start sooner without it.
    from ..harness.chaos.api import Chaos

ExampleOf = Callable[[Any], dict[str, Any] | None]

_OTHER_PATH = "Give --baseline another path."


@dataclass(frozen=True, slots=True)
class Gate:
    path: Path
    """As it was given: a file, or the name of a baseline that ships with stepstorm."""
    baseline: Baseline
    update: bool
    settle: Callable[[Any], Any] = lambda report: report
    """Before an update, marks the report if the run was interrupted."""
    warn: Callable[[str], object] = lambda message: None

    def regressions(self, target: str, version: str, profile: str) -> list[RegressionCase]:
        """The entries' examples, then those known upstream for this engine or its profile's.

        No one seed meets all the rare findings. Without these, a baseline would lack some, and
        another seed would report them as new.
        """
        regressions = list(regressions_in(self.baseline, self.path))
        if self.path.as_posix() == f"{target}-{version}" and not self.path.exists():
            # Some examples need one Python's order of tasks, and nobody can drop a shipped entry.
            regressions = [replace(case, unmended=True) for case in regressions]
        for name, path in SHIPPED.items():
            if name.rpartition("-")[0] in (target, profile.removesuffix("-python")):
                shipped = regressions_in(baselines.load_baseline(path, "run"), path)
                regressions += (replace(case, entry=None) for case in shipped)
        return regressions

    @property
    def redacted(self) -> Baseline:
        """An entry may hold a secret that the finding's id no longer does."""
        return self.baseline if self.baseline.command == "run" else SECRETS.document(self.baseline)

    def judged_sweep(
        self, report: ChaosReport, is_partial: bool, chaos: "Chaos | None" = None
    ) -> ChaosReport:
        """`chaos` plays the examples that a part of a sweep has left out."""
        played = self.with_examples_played(chaos, report) if chaos and is_partial else report
        still_shows = partial(sweeps.entry_shows, report, is_partial)
        file = self.path.as_posix()
        gate = replace(self, baseline=sweeps.in_todays_names(self.redacted, report))
        excused = sweeps.excused_sweep(report, gate.baseline, file, still_shows, played)
        is_partial = is_partial or bool(report.left_out)
        earlier = {entry.id: entry for entry in gate.baseline.entries if is_partial}
        examples = {it.id: sweeps.example_of(it, earlier.get(it.id)) for it in report.findings}
        return gate.updated(excused, lambda it: examples[it.id], {} if is_partial else examples)

    def with_examples_played(self, chaos: "Chaos", report: ChaosReport) -> ChaosReport:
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
        is_whole = report.scenarios and not report.unloaded

        def still_shows(entry: Entry) -> bool | None:
            is_own = unnamed(entry.id, graph_name(report.spec))
            return False if is_whole and is_own and entry.id not in unsure else None

        excused = baselines.excused(
            report,
            self.redacted,
            self.path.as_posix(),
            still_shows,
            covers=lambda entry, finding: not baselines.uncovered(entry, finding),
        )
        examples = {it.id: {"parts": list(it.parts)} for it in report.findings if it.parts}
        return self.updated(excused, lambda it: examples.get(it.id), examples)

    def updated(
        self, report: R, example_of: ExampleOf, renewals: Mapping[str, dict[str, Any]] | None = None
    ) -> R:
        """`renewals` are today's examples for entries that are there already."""
        if not self.update:
            return report
        report = self.settle(report)
        settled, baseline = baselines.accepted(report, self.redacted, example_of)
        if settled.exit_code == EXIT_UNTESTED:
            self.warn(f"{self.path} is left as it was, because the run could not test everything.")
            return report
        entries = tuple(
            entry.model_copy(update={"witness": (renewals or {}).get(entry.id, entry.witness)})
            for entry in baseline.entries
        )
        baseline = baseline.model_copy(update={"entries": entries})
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
    return Gate(path, baselines.load_baseline(source, command), update)
