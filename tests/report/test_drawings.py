"""What the graphs and timelines show. How it looks in a browser is for test_browser.py."""

from dataclasses import replace
from itertools import combinations, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from node_side import needs_node

from stepstorm.harness.conformance.text.lanes import lanes_of
from stepstorm.harness.model.trace import trace_of
from stepstorm.harness.report.diagram import diagrams
from stepstorm.harness.report.layout import layout
from stepstorm.harness.report.page.chart import chart

from .kit import html, plain, played, report, tree, upstream

SLEEP, HEARTBEAT = {"do": "sleep", "ms": 300}, {"do": "signal"}
EVENTFUL = {
    "graph": {
        "entry": ["fetch"],
        "nodes": [
            {
                "name": "fetch",
                "steps": [SLEEP, HEARTBEAT, {"do": "hang", "times": 1}],
                "timeout": {"idle_ms": 500},
                "retry": {"jitter": False, "initial_ms": 200, "retry_on": "always"},
                "next": ["store"],
            },
            {"name": "store", "steps": [SLEEP]},
        ],
    },
    "store": {"writes_ms": [20]},
    "calls": [{"cut": {"at": {"label": "store", "delay_ms": 10}}}],
    "heal": True,
}


def story_of(finding):
    return lanes_of(trace_of(finding.scenario, finding.history), finding.events)


def diagrams_of(finding):
    return list(diagrams(trace_of(finding.scenario, finding.history), finding.events))


def page_of(finding):
    return tree(html([report(findings=(finding,))]))


def test_a_timeline_shows_attempts_waits_deadlines_writes_the_crash_and_the_resume():
    story = story_of(played(EVENTFUL))
    lanes = [(lane.name, lane.is_task) for lane in story.lanes.values()]
    assert lanes == [("client", 0), ("fetch", 1), ("store", 1), ("engine", 0), ("checkpointer", 0)]
    spans = {span.text: (span.first.at / 1000, span.last.at / 1000) for span in story.spans}
    assert spans["fetch#2, attempt 1, timed-out"] == (0, 800)
    assert spans["backoff 200ms"] == (800, 1000)
    assert spans["fetch#3, attempt 2, succeeded"] == (1000, 1300)
    assert spans["a write that never lands"] == (1300, 1310)
    assert [text for text in spans if ": " in text] == ["start: crashed", "resume: returned"]
    first = [(beat.glyph, beat.at / 1000) for beat in story.events if beat.owner and beat.glyph]
    assert first[:3] == [("heartbeat", 300), ("deadline", 800), ("stop", 800)]
    assert [(beat.banner, beat.at) for beat in story.events if beat.banner] == [
        ("crash", 1_310_000)
    ]
    assert {"checkpoint", "writes"} <= {beat.glyph for beat in story.events}


def test_only_heartbeats_move_the_deadline_in_heartbeat_mode():
    def deadline(refresh_on):
        steps = [SLEEP, {"do": "signal", "kind": "stream"}, {"do": "hang"}]
        node = {"name": "a", "steps": steps, "timeout": {"idle_ms": 500, "refresh_on": refresh_on}}
        story = story_of(played({"graph": {"nodes": [node], "entry": ["a"]}}))
        return [beat.at for beat in story.events if beat.glyph == "deadline"]

    assert (deadline("auto"), deadline("heartbeat")) == ([800_000], [500_000])


@pytest.mark.parametrize("engine", ["langgraph", pytest.param("langgraph-js", marks=needs_node)])
def test_every_known_finding_is_drawn_with_its_events_marked_and_apart(engine):
    assert len(upstream(engine)) > 30
    for finding in upstream(engine):
        drawn = chart(story_of(finding))
        xs = [point.x for point in drawn.points]
        assert min((b - a for a, b in pairwise(xs)), default=9) >= 7, finding.id
        assert sum(bool(point.number) for point in drawn.points) == len({*finding.events})
        starts = sum(event.event in ("began", "call-began") for event in finding.history)
        solid = [b for b in drawn.bars if b.span.style not in ("backoff", "saving", "unsaved")]
        assert len(solid) == starts
        for one, other in combinations(solid, 2):
            apart = one.x + one.width < other.x or other.x + other.width < one.x
            assert apart or one.y != other.y, finding.id
        for bar in solid:
            if bar.span.style == "timed-out":
                assert story_of(finding).lanes[bar.span.first.lane].note, "it has no limit"
        assert all(diagram.boxes for diagram in diagrams_of(finding))


def test_a_clock_that_steps_back_does_not_reorder_the_events():
    first, second, *rest = plain().history
    bent = plain().model_copy(update={"history": (first, replace(second, at=900), *rest)})
    assert all(bar.width > 0 for bar in chart(story_of(bent)).bars)


def test_a_graph_shows_its_edges_its_subgraphs_and_who_is_blamed():
    inner = {"nodes": [{"name": "a", "steps": [{"do": "fail"}], "handler": {}}], "entry": ["a"]}
    nodes = [
        {"name": "a", "router": {"routes": [{"sends": [{"node": "b"}]}, {"to": ["a", "c"]}]}},
        {"name": "b", "steps": [{"do": "nest", "graph": inner}], "next": ["__end__"]},
        {"name": "c", "retry": {}},
    ]
    outer, nested = diagrams_of(played({"graph": {"nodes": nodes, "entry": ["a"]}}))
    assert [(box.label, box.note, box.style) for box in outer.boxes] == [
        ("START", "", "terminal"),
        ("a", "", "ran"),
        ("b", "subgraph", "ran"),
        ("c", "retry", "idle"),
        ("END", "", "terminal"),
    ]
    assert [arrow.label for arrow in outer.arrows] == ["", "Send", "route", "route", ""]
    assert nested.caption == "Subgraph in b"
    assert [box.label for box in nested.boxes if box.style == "blamed"] == ["a:handler"]


@settings(max_examples=40)
@given(st.sets(st.permutations("abcdef").map(lambda names: (names[0], names[1])), max_size=12))
def test_boxes_never_overlap_and_no_edge_runs_through_one(links):
    links = sorted(link for link in links if link[1] != "a")
    placed = layout(dict.fromkeys("abcdef", 60), links)
    for one, other in combinations(placed.spots.values(), 2):
        assert one.layer != other.layer or abs(one.x - other.x) > 60
    for (source, target), route in placed.routes.items():
        assert (route[0], route[-1]) == (placed.spots[source], placed.spots[target])
        assert len(route) == abs(route[0].layer - route[-1].layer) + 1
        for point in route[1:-1]:
            assert all(
                abs(s.x - point.x) > 30 for s in placed.spots.values() if s.layer == point.layer
            )


def test_what_is_too_large_to_draw_is_still_told(monkeypatch):
    monkeypatch.setattr("stepstorm.harness.report.page.chart.MAX_EVENTS", 100)
    names = [f"n{number}" for number in range(41)]
    wide = played({"graph": {"nodes": [{"name": name} for name in names], "entry": names}})
    assert "too large to draw" in page_of(wide).all(".diagram")[0].text
    chatty = {"name": "a", "steps": [HEARTBEAT] * 100}
    long = page_of(played({"graph": {"nodes": [chatty], "entry": ["a"]}}))
    assert (long.all(".timeline"), "too long to draw" in long.text) == ([], True)
    assert "starts (#2)" in long.all("tr.marked")[0].text


def test_a_history_that_does_not_fit_its_scenario_costs_only_the_drawings():
    page = page_of(plain().model_copy(update={"history": plain().history[2:]}))
    assert "Nothing is drawn" in page.text
    assert "The rule." in page.all(".lead")[0].text


def test_a_history_that_stops_anywhere_is_drawn():
    whole = played(EVENTFUL)
    for length in range(1, len(whole.history)):
        assert chart(story_of(whole.model_copy(update={"history": whole.history[:length]}))).points


def test_a_chaos_finding_has_a_timeline_and_the_others_a_remedy(real):
    for command in ("reducers", "lint", "chaos"):
        [finding] = real[command].findings
        [card] = tree(html([real[command]])).all(".finding.bad")
        assert (getattr(finding, "fix", None) or finding.remedy) in card.all(".facts")[0].text
    [timeline] = card.all(".timeline")
    assert len(timeline.all("circle.badge")) == sum(event.marked for event in finding.timeline) > 0
    assert "#start-shape" in [use.attributes["href"] for use in timeline.all("use")]
