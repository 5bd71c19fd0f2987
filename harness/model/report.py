from ..report.records import HarnessError as HarnessError
