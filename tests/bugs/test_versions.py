"""Which releases are taken to have a bug."""

import pytest

from stepstorm.harness.model.bug import Bug, Seen
from stepstorm.properties.bugs import versions


@pytest.mark.parametrize(
    ("version", "nearest", "old", "new"),
    [
        ("1.1.8", ("1.2.0",), True, False),
        ("1.2.0", ("1.2.0",), True, False),
        ("1.2", ("1.2.0",), True, False),
        ("1.2.2", ("1.2.0", "1.2.11"), True, False),
        ("1.2.11+local", ("1.2.11",), False, False),
        ("1.3.0rc1", ("1.2.11", "1.3.6"), False, True),
        ("1.10.0", ("1.3.6",), False, True),
        ("unknown", ("1.3.6",), False, True),
    ],
)
def test_a_release_has_the_bugs_of_its_tried_neighbours(monkeypatch, version, nearest, old, new):
    monkeypatch.setattr(versions, "RELEASES", {"engine": ("1.2.0", "1.2.11", "1.3.6")})
    words = dict.fromkeys(("id", "title", "trigger", "cause", "workaround"), "")
    assert versions.nearest_tried("engine", version) == nearest
    for seen_on, expected in (("1.2.0", old), ("1.3.6", new)):
        bug = Bug(**words, harm="noise", seen=(Seen("engine", (seen_on,)),), matches=bool)
        assert versions.has_bug(bug, "engine", version) is expected
        assert not versions.has_bug(bug, "other", version)
