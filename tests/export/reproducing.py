"""A script that takes a target's own history for the bug, and asserts on nearly everything."""

from stepstorm.harness.conformance.export import Reproduction
from stepstorm.harness.conformance.export.choice import Comparison
from stepstorm.harness.conformance.export.notes import Note, outcome_of
from stepstorm.harness.conformance.export.planning import until
from stepstorm.harness.conformance.export.timeline import Timeline
from stepstorm.harness.model.replay import Replay, TargetId


def reproduction(target, scenario, extra=(), numbered=False):
    played = Timeline(scenario, target.run(scenario))
    spelled_out = until(played, len(played.trace.calls))
    timeline = Timeline(spelled_out.scenario, spelled_out.history, numbered)
    stands_alone = any(note.topic in ("build", "wait") for note in extra)
    notes = extra if stands_alone else (*everything(timeline), *extra)
    engine = TargetId(name=target.name, version=target.version)
    replay = Replay(
        target=engine, profile="spec", check="a.b", kind="c", summary="", scenario=scenario
    )
    return Reproduction(replay, "A rule.", Comparison(timeline, timeline), notes)


def everything(timeline):
    for site in dict.fromkeys(timeline.sites.values()):
        yield from (Note(topic, site) for topic in ("runs", "finishes", "answers", "got"))
    for number, call in enumerate(timeline.trace.calls, 1):
        if call.how != "crashed":
            yield Note("outcome", call=number, detail=outcome_of(timeline, number))
        if not timeline.trace.scenario.options.stream:
            yield from (Note("result", call=number, detail=key) for key in call.ended.values or ())
        if call.after:
            yield Note("state", call=number, detail="log")
            yield Note("open", call=number)
