"""Turn a finding into a script that shows it with nothing but its engine.

`planning`, `choice` and `timing` decide what the script says, as a `Reproduction`. `wording`,
`functions`, `graphs`, `client` and `observing` write it in either language, from `phrases`.
`python/` and `js/` hold what is left.
"""

from .choice import CannotExport
from .js.script import js_script
from .plainer import plainer_scenarios
from .planning import reproduction_of, sighting_in
from .python.script import python_script
from .reproduction import Reproduction

__all__ = [
    "CannotExport",
    "Reproduction",
    "js_script",
    "plainer_scenarios",
    "python_script",
    "reproduction_of",
    "sighting_in",
]
