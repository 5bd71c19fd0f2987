"""From Python 3.12 on LangGraph starts tasks eagerly, and a few findings need the old order."""

import sys

_NEED_LAZY_TASKS = (
    "durability.async/late-write",
    "durability.sync/late-write",
    "run.no-skipped-work/node-unfinished",
)
OUT_OF_REACH = _NEED_LAZY_TASKS if sys.version_info >= (3, 12) else ()
