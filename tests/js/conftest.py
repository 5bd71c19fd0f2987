from contextlib import chdir, closing

import pytest
from node_side import JS_FOLDER

from stepstorm.harness.targets import langgraph_js

from ..targets.conftest import folder, stepstorm_cli  # noqa: F401


@pytest.fixture(scope="session")
def js():
    """One Node process for all the tests, as for all the scenarios of a run."""
    with chdir(JS_FOLDER):
        target = langgraph_js.load()
    with closing(target):
        yield target
