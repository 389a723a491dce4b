from itertools import combinations, permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearfield.structures import catalan, is_stack_order, josephus, josephus_order, stack_orders


def test_josephus_and_catalan_match_known_values():
    assert josephus_order(6, 2) == [2, 4, 6, 3, 1, 5]
    assert [josephus(6, 2), josephus(8, 3), josephus(41, 3)] == [5, 7, 31]
    assert [catalan(n) for n in range(1, 6)] == [1, 2, 5, 14, 42]


@given(st.integers(0, 70), st.integers(1, 9) | st.integers(1, 2**62))
def test_josephus_matches_list_simulation(n, m):
    people, expected, index = list(range(1, n + 1)), [], 0
    while people:
        index = (index + m - 1) % len(people)
        expected.append(people.pop(index))
    assert all(josephus_order(n, m, method=method) == expected for method in ("circle", "counts"))
    assert n == 0 or josephus(n, m) == expected[-1]


def test_josephus_supports_large_arguments():
    assert josephus(2**61 + 12345, 2) == 2 * 12345 + 1
    assert josephus(200_000, 10**15) == josephus_order(200_000, 10**15)[-1]


@pytest.mark.parametrize(
    "call",
    [
        lambda: josephus(0, 2),
        lambda: josephus_order(3, 0),
        lambda: catalan(-1),
        lambda: stack_orders(-1),
    ],
)
def test_counting_functions_reject_out_of_range_arguments(call):
    with pytest.raises(ValueError, match="must be from"):
        call()


@pytest.mark.parametrize("n", range(8))
def test_stack_orders_are_the_permutations_that_avoid_312(n):
    all_orders = list(permutations(range(1, n + 1)))
    expected = [
        order for order in all_orders if not any(b < c < a for a, b, c in combinations(order, 3))
    ]
    assert list(stack_orders(n)) == list(filter(is_stack_order, all_orders)) == expected
    assert catalan(n) == len(expected)


def test_is_stack_order_requires_permutation_of_distinct_pushed_items():
    assert not any([is_stack_order([1, 1]), is_stack_order([2]), is_stack_order("a", "ab")])
    with pytest.raises(ValueError, match="distinct"):
        is_stack_order("aa", "aa")
