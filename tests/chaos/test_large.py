"""Large values are worked through once."""

from stepstorm.harness.chaos import large
from stepstorm.harness.chaos.values import plain


def rows():
    return [{"id": number} for number in range(2000)]


def test_a_large_part_is_copied_once_and_a_change_to_it_is_still_seen():
    state = {"run": 1, "rows": rows()}
    first = plain(state)
    assert plain({"run": 2, "rows": rows()})["rows"] is first["rows"]
    state["rows"][1000]["id"] = "changed"
    assert plain(state) == state
    assert first["rows"] == rows()


def test_what_is_not_json_is_worked_through_each_time():
    looped = [*rows(), {1}]
    looped.append(looped)
    assert plain(looped)[-2:] == [[1], "<nested>"]


def test_the_results_that_are_kept_are_bounded(monkeypatch):
    monkeypatch.setattr(large, "_KEPT_BYTES", 25_000)
    seen = []
    note = large.once_if_large(lambda text: seen.append(text[0]))
    for letter in "abacab":
        note(letter * 10_000)
    assert seen == list("abcb")
