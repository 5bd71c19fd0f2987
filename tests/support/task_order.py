"""From Python 3.12 on LangGraph starts tasks eagerly, and a few findings need the old order."""

import sys

_IS_EAGER = sys.version_info >= (3, 12)
_NEED_LAZY_TASKS = (
    "durability.async/late-write",
    "durability.sync/late-write",
    "run.no-skipped-work/node-unfinished",
)
OUT_OF_REACH = _NEED_LAZY_TASKS if _IS_EAGER else ()
BUGS_OUT_OF_REACH = ("task-saved-after-call-ends",) if _IS_EAGER else ()
