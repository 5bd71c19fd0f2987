"""Turn a finding into a script that shows it with nothing but its engine."""

from .choice import CannotExport
from .js.script import js_script
from .plan import Plan
from .planning import plan_for
from .python.script import python_script

__all__ = ["CannotExport", "Plan", "js_script", "plan_for", "python_script"]
