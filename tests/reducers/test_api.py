from dataclasses import dataclass

import pytest
from hypothesis import strategies as st

from stepstorm import UsageError, check_reducers


@pytest.mark.usefixtures("real_helper")
@pytest.mark.slow
def test_a_finding_is_an_assertion_error_with_the_text(project, tmp_path):
    @dataclass
    class Cart:
        items: list[str]

    def add(cart: Cart, item: str) -> Cart:
        cart.items.append(item)
        return cart

    with pytest.raises(AssertionError) as raised:
        check_reducers(add, cases=40)
    text = str(raised.value)
    assert "FAIL no-mutation  add changes the state" in text
    assert "cart.items.append(item)" in text
    assert "Cart(items=[]), 'a'" in text
    assert "other hash seeds" not in text
    assert list(tmp_path.iterdir()) == []


@pytest.mark.usefixtures("one_process")
def test_a_reducer_without_branches_gets_no_further_cases():
    def add(left: int, right: int) -> int:
        return left + right

    assert check_reducers(add, cases=80).scenarios < 2 * 80


@pytest.mark.usefixtures("one_process")
def test_an_example_reaches_what_no_search_would():
    def merge(left: list[str], right: str):
        if sum(map(ord, right)) == sum(map(ord, "sesame")) + len(right):
            left.clear()
        return left

    with pytest.raises(AssertionError, match="'sesamk'"):
        check_reducers(merge, examples=[(["a"], "sesamk")], cases=20)


@pytest.mark.usefixtures("one_process")
def test_inputs_stay_within_the_given_strategy():
    def merge(left, right):
        if len(right) != 2 or right[0] == right[1]:
            right.append("outside")
        return max(left, *right)

    pairs = st.lists(st.integers(0, 9), min_size=2, max_size=2, unique=True)
    report = check_reducers(merge, states=int, updates=pairs, cases=60)
    assert report.reducers[0].exercised["no-mutation"] >= 60


@pytest.mark.usefixtures("one_process")
def test_nothing_tested_is_an_assertion_error():
    with pytest.raises(AssertionError, match="Add type hints"):
        check_reducers(lambda left, right: right)


@pytest.mark.parametrize(
    "wrong",
    [{"examples": 100}, {"states": []}, {"require": "commutative"}, {"cases": 0}, {"equal": 1}],
    ids=str,
)
def test_wrong_arguments_are_refused(wrong):
    with pytest.raises(UsageError):
        check_reducers(max, **wrong)
