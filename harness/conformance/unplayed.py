"""The suites that a run owed a verdict on, and could not play."""

from ..model.report import Report, SuiteResult


def unplayed(report: Report) -> dict[str, str]:
    """By suite, what kept it from being played."""
    reasons = {suite.name: _obstacle(report, suite) for suite in report.suites}
    return {name: reason for name, reason in reasons.items() if reason}


def with_untested(report: Report) -> Report:
    parts = (f"{name} was not played: {why}" for name, why in unplayed(report).items())
    return report.model_copy(update={"untested": "; ".join(parts) or None})


def _obstacle(report: Report, suite: SuiteResult) -> str | None:
    if not suite.scenarios:
        # A shard may have no share in it, and a run that broke off tells of that itself.
        if (report.shard and not report.shard.timed) or report.interrupted or report.errors:
            return None
        return "the budget ran out before its turn"
    if not (suite.named and suite.unsupported):
        return None
    own = [clause for clause in report.clauses if clause.suite == suite.name]
    if suite.unsupported == suite.scenarios:
        return "the target refused every scenario"
    if own and not any(clause.exercised for clause in own):
        return "the target refused scenarios, and the rest exercised none of its clauses"
    return None
