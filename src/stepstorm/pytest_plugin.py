"""The pytest plugin. Every pytest run loads it, so it imports nothing of ours until it is used."""

import inspect
import secrets
from collections.abc import Generator
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .harness.sim import Simulation

_DEFAULT_SEED = 1
_PICKED_SEEDS = 1_000_000
_SIMULATION: "pytest.StashKey[Simulation]" = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("stepstorm").addoption(
        "--stepstorm-seed",
        metavar="N|random",
        default=str(_DEFAULT_SEED),
        help=f"The seed of stepstorm's tests and its virtual clock. Default: {_DEFAULT_SEED}.",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "stepstorm: a test that stepstorm.testing made")
    given = getattr(config, "workerinput", {}).get("stepstorm_seed", config.option.stepstorm_seed)
    if given == "random":
        given = secrets.randbelow(_PICKED_SEEDS)
        config.option.stepstorm_seed_was_picked = True
    try:
        config.option.stepstorm_seed = int(given)
    except ValueError:
        raise pytest.UsageError(
            f"--stepstorm-seed takes a number or random, not {given!r}"
        ) from None


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    # A worker of xdist parses the command line anew, and would pick a seed of its own.
    node.workerinput["stepstorm_seed"] = node.config.option.stepstorm_seed


def pytest_report_header(config: pytest.Config) -> list[str]:
    was_picked = getattr(config.option, "stepstorm_seed_was_picked", False)
    return [f"stepstorm: --stepstorm-seed {config.option.stepstorm_seed}"] if was_picked else []


@pytest.fixture
def virtual_clock(request: pytest.FixtureRequest) -> "Simulation":
    """A `stepstorm.faults.Simulation` that is active while the test's body runs."""
    from .harness.sim import Simulation

    if inspect.iscoroutinefunction(request.function):
        pytest.fail(
            "virtual_clock brings its own event loop. "
            "Make the test a plain `def`, and call virtual_clock.run(coroutine).",
            pytrace=False,
        )
    simulation = request.node.stash[_SIMULATION] = Simulation(request.config.option.stepstorm_seed)
    return simulation


@pytest.fixture
def faults() -> ModuleType:
    """`stepstorm.faults`: slow APIs, HTTP errors, aborts, crashes and faulty stores."""
    from . import faults

    faults.preload_clients()
    return faults


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    # Only around the body: pytest's own timing, and other fixtures, need the real clock.
    if _SIMULATION not in item.stash:
        return (yield)
    with item.stash[_SIMULATION]:
        return (yield)
