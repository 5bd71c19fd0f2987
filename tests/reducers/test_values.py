"""Results are compared by content, and shown without addresses."""

from array import array
from decimal import Decimal

import pytest

from stepstorm.harness.reducers.calls.values import form_of, same, shown


class Box:
    def __init__(self, content):
        self.content = content


@pytest.mark.parametrize(
    ("one", "other", "are_same"),
    [
        (Box([1]), Box([1]), True),
        (Box([1]), Box((1,)), False),
        (Decimal("0.3"), 0.1 + 0.2, True),
        (array("i", [1]), array("i", [2]), False),
        (KeyError("a"), KeyError("b"), False),
        (int, float, False),
    ],
)
def test_content_decides(one, other, are_same):
    assert same(form_of(one), form_of(other)) is are_same


def test_an_object_without_a_repr_is_shown_by_its_content():
    assert shown([Box({"a": (1, 2)})]) == "[Box(content={'a': (1, 2)})]"
