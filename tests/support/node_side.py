"""Where the tests' LangGraph JS is installed, and whether they can run on it."""

import os
from pathlib import Path

import pytest

from stepstorm.harness.targets.langgraph_js import find_node
from stepstorm.harness.targets.target import TargetUnavailable

JS_FOLDER = Path(__file__).parents[1] / "js"


def _lack():
    try:
        find_node()
    except TargetUnavailable as error:
        return str(error)
    installed = (JS_FOLDER / "node_modules/@langchain/langgraph").exists()
    return None if installed else "LangGraph JS is not installed; run: make setup-js"


_LACK = _lack()

# CI sets the variable, so that there these tests fail where they would skip.
needs_node = pytest.mark.skipif(
    bool(_LACK) and not os.environ.get("STEPSTORM_REQUIRE_NODE"), reason=str(_LACK)
)
