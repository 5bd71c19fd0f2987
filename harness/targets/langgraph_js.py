"""LangGraph JS: the adapter in `js/`, run by the user's Node on the user's packages."""

import re
import shutil
from pathlib import Path
from subprocess import TimeoutExpired

from ..isolation.child import Ended, Program
from .js import table_argument
from .stdio import StdioTarget
from .target import TargetUnavailable

ADAPTER = Path(__file__).parent / "js" / "adapter.mjs"

_OLDEST_NODE = 20
_PATIENCE_SECONDS = 30


def load() -> StdioTarget:
    """Packages are resolved from the current folder."""
    return StdioTarget([find_node(), str(ADAPTER), table_argument()])


def find_node() -> str:
    needs = f"the target 'langgraph-js' needs Node {_OLDEST_NODE} or later"
    remedy = "install it from nodejs.org or with your package manager"
    node = shutil.which("node")
    if node is None:
        raise TargetUnavailable(f"{needs}, and there is no 'node' on the PATH; {remedy}")
    try:
        with Program([node, "--version"]) as program:
            said = program.process.communicate(timeout=_PATIENCE_SECONDS)[0]
        if code := program.process.returncode:
            raise Ended(code)
    except (OSError, TimeoutExpired, Ended) as error:
        raise TargetUnavailable(f"{needs}, and {node} does not run ({error}); {remedy}") from None
    version = re.match(rb"v(\d+)[.\d]*", said)
    if version is None or int(version[1]) < _OLDEST_NODE:
        found = version[0].decode() if version else "of no known version"
        raise TargetUnavailable(f"{needs}, and {node} is {found}; {remedy}")
    return node
