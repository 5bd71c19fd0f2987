"""`stepstorm.strategies`, as a user's own `@given` tests meet it."""

from random import Random

import pytest
from hypothesis import HealthCheck, Phase, find, given, seed, settings

import stepstorm
from stepstorm.adapters import Scenario, Unsupported, events
from stepstorm.harness.model.graph import Fail, Node
from stepstorm.harness.model.policies import ErrorSpec, Retry
from stepstorm.harness.model.profile import Profile
from stepstorm.properties.registry import SUITES
from stepstorm.strategies import player, scenarios

from .toys import Toy, chain

DEFAULTS = settings(settings.get_profile("default"), database=None)
# How long a draw takes is up to the machine. Hypothesis makes its other checks in ten examples.
BRIEF = settings(
    DEFAULTS, max_examples=10, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
EACH_SUITE = pytest.mark.parametrize("suite", [suite.name for suite in SUITES])
VALUE_ERROR = Fail(error=ErrorSpec(type="ValueError"), times=1)
FLAKY = Scenario(graph=chain(Node(name="a", steps=(VALUE_ERROR,), retry=Retry())))


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def play():
    with player() as play:
        yield play


def drawn(suite, chosen):
    found = []
    seed(1)(chosen(given(scenarios(suite))(lambda scenario: found.append(scenario))))()
    return found


@EACH_SUITE
def test_a_suite_passes_the_health_checks_and_gives_valid_scenarios(suite):
    found = drawn(suite, BRIEF)
    assert len({scenario.model_dump_json() for scenario in found}) > 4
    assert all(Scenario.model_validate(each.model_dump()) == each for each in found)


@pytest.mark.campaign
@EACH_SUITE
def test_the_reference_engine_passes_what_each_suite_draws(suite, play):
    for scenario in drawn(suite, settings(BRIEF, max_examples=15)):
        played = play(scenario)
        assert played.history
        assert played.findings == {}, scenario


def test_resume_holds_crashes_that_fire(play):
    def crashes(scenario):
        history = play(scenario).history
        return any(isinstance(e, events.Struck) and e.kind == "crash" for e in history)

    assert any(map(crashes, drawn("resume", settings(BRIEF, max_examples=20))))


def test_a_scenario_shrinks():
    def has_two_tools(scenario):
        return len(scenario.graph.nodes[0].steps[0].tools) > 1

    shrinking = settings(DEFAULTS, phases=[Phase.generate, Phase.shrink])
    smallest = find(scenarios("tools"), has_two_tools, settings=shrinking, random=Random(1))
    [node] = smallest.graph.nodes
    assert smallest == Scenario(graph=chain(Node(name="a", steps=node.steps)))
    assert len(node.steps[0].tools) == 2


def test_an_unknown_suite_is_refused_with_the_known_ones():
    with pytest.raises(stepstorm.UsageError, match=r"'retries'.*retry, idle-timeout"):
        scenarios("retries")


def test_a_played_scenario_is_judged_under_the_profile(play):
    played = play(FLAKY)
    assert [e.claims.attempt for e in played.history if isinstance(e, events.Began)] == [1, 2]
    assert (played.findings, "retry.default-other" in played.exercised) == ({}, True)
    with player(profile=Profile(name="other", default_retry="by-class")) as by_class:
        assert by_class(FLAKY).findings == {
            "retry.default-other/retried": "expected ValueError in a is final by default; "
            "observed attempt 2 followed"
        }


@pytest.mark.parametrize(
    ("error", "raised", "text"),
    [
        (Unsupported("no retries"), Unsupported, "no retries"),
        (KeyError("slip"), RuntimeError, "could not test: target raised KeyError: 'slip'"),
    ],
)
def test_a_scenario_that_was_not_played_never_passes(error, raised, text):
    class Raising(Toy):
        def run(self, scenario):
            raise error

    with player(Raising()) as play, pytest.raises(raised, match=text):
        play(FLAKY)


def test_a_scenario_prints_without_its_defaults():
    scenario = Scenario(graph=chain(Node(name="a")), seed=3)
    assert repr(scenario) == "Scenario(graph=Graph(nodes=(Node(name='a'),), entry=('a',)), seed=3)"


def test_a_player_that_is_misused_says_so_and_does_not_pass():
    with pytest.raises(TypeError, match="not callable"):
        player("reference")("a scenario")
    with player() as play, pytest.raises(stepstorm.UsageError, match="is no scenario"):
        play(stepstorm.strategies.scenarios("retry"))
