import gc
import os
import re
import signal
import sys
import sysconfig
from types import FunctionType, SimpleNamespace
from unittest.mock import patch

import pytest
from coverage import Coverage
from hypothesis import settings
from postgres import postgres_server, postgres_url  # noqa: F401

from stepstorm.harness.chaos.app.application import Application
from stepstorm.harness.isolation import handles
from stepstorm.harness.isolation.child import Child
from stepstorm.harness.reducers.calls import hash_seeds
from stepstorm.harness.reducers.checks import causes, laws

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
# The default seed depends on it.
os.environ.pop("CI", None)
# A shell starts a background job with SIGINT ignored, and some tests press Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)
# With the agent libraries loaded, each full collection takes half a second.
gc.set_threshold(20_000, 20, 50)

if measuring := Coverage.current():
    os.register_at_fork(
        # Or each fork would save all that its parent has measured so far. A switch writes that out.
        before=lambda: measuring.switch_context(""),
        # Or it would list the files that never ran, which is nine tenths of the cost of saving.
        # The process that `coverage run` started lists them.
        after_in_child=lambda: setattr(measuring, "_post_save_work", lambda: None),
    )

settings.register_profile("project", derandomize=True, deadline=None, database=None)
settings.load_profile("project")


def pytest_sessionfinish():
    """Now, because xdist kills a worker that is slow to exit, as on a busy machine."""
    if measuring:
        measuring.save()


@pytest.fixture(scope="module", autouse=True)
def other_test_files_are_not_loaded(request):
    """They would count as the user's code, which is searched for clocks, secrets and answers."""
    defined = (it for it in vars(request.module).values() if isinstance(it, type | FunctionType))
    used = {request.module.__name__, *(it.__module__ for it in defined)}
    others = [name for name in sys.modules if re.fullmatch(r"tests\..*\btest_\w+", name)]
    hidden = {name: sys.modules.pop(name) for name in others if name not in used}
    yield
    sys.modules.update(hidden)


@pytest.fixture(scope="session", autouse=True)
def libraries_are_passed_over():
    """Each `Chaos` would ask of thousands of modules whether they are the application's."""
    folders = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib"))
    files = {name: getattr(it, "__dict__", {}).get("__file__") for name, it in sys.modules.items()}
    libraries = {name for name, file in files.items() if str(file).startswith(folders)}
    real = Application._users_modules
    with patch.object(Application, "_users_modules", lambda it, names: real(it, names - libraries)):
        yield


@pytest.fixture
def unmeasured_programs(monkeypatch):
    """Programs start much faster without coverage. For those that other tests already measure."""
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)


@pytest.fixture(autouse=True)
def one_helper_for_reducers(request, monkeypatch):
    """Three new interpreters cost more than most searches, so one fork stands in for them."""
    if not {"other_hash_seeds", "real_helper"} & {*request.fixturenames}:
        forking = SimpleNamespace(python=lambda work, seed: Child.fork(work))
        monkeypatch.setattr(hash_seeds, "Child", forking)
    if "other_hash_seeds" not in request.fixturenames:
        for module in (hash_seeds, laws, causes):
            monkeypatch.setattr(module, "SEEDS", (1,))


@pytest.fixture
def other_hash_seeds():
    """For a test that needs real helpers, with their own hash seeds and their own imports."""


@pytest.fixture
def real_helper():
    """For a test that needs a helper's own imports, and no second hash seed."""


@pytest.fixture(autouse=True)
def runners_files_are_not_watched(monkeypatch):
    """A log or a coverage database that is open makes each guard search all objects."""
    if sys.platform != "win32":
        # The listing's own descriptor is closed by now, and the test's first file will get it.
        held = {int(it) for it in os.listdir("/dev/fd") if os.path.isfile(f"/dev/fd/{it}")}
        standard = handles._standard_descriptors
        monkeypatch.setattr(handles, "_standard_descriptors", lambda: standard() | held)


@pytest.fixture(autouse=True)
def forget_scratch_modules(tmp_path_factory):
    """Two tests may each write a module of one name."""
    known = set(sys.modules)
    yield
    scratch = str(tmp_path_factory.getbasetemp())
    for name in sys.modules.keys() - known:
        if str(getattr(sys.modules[name], "__file__", "")).startswith(scratch):
            del sys.modules[name]
