"""The reports of all the commands, as one type."""

from .chaos.report import ChaosReport
from .lint.report import LintReport
from .model.report import Report
from .reducers.report import ReducersReport

AnyReport = Report | ReducersReport | LintReport | ChaosReport
