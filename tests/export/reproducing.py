"""A script that takes a target's own history for the bug, and notes nearly everything."""

from stepstorm.harness.conformance.export import Reproduction
from stepstorm.harness.conformance.export.choice import Comparison
from stepstorm.harness.conformance.export.notes import Note
from stepstorm.harness.conformance.export.timeline import Timeline
from stepstorm.harness.model.replay import Replay, TargetId


def reproduction(target, scenario, extra=(), numbered=False):
    timeline = Timeline(scenario, target.run(scenario), numbered)
    stands_alone = any(note.topic in ("build", "wait") for note in extra)
    notes = extra if stands_alone else (*everything(timeline), *extra)
    engine = TargetId(name=target.name, version=target.version)
    replay = Replay(
        target=engine, profile="spec", check="a.b", kind="c", summary="", scenario=scenario
    )
    return Reproduction(replay, "A rule.", "A run.", Comparison(timeline, timeline), notes)


def everything(timeline):
    for site in dict.fromkeys(timeline.sites.values()):
        yield from (Note(topic, site) for topic in ("runs", "finishes", "answers", "got"))
    for number, call in enumerate(timeline.trace.calls, 1):
        yield Note("outcome", call=number)
        if not timeline.trace.scenario.options.stream:
            yield from (Note("result", call=number, detail=key) for key in call.ended.values or ())
        if call.after:
            yield Note("state", call=number, detail="log")
            yield Note("open", call=number)
