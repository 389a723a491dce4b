"""Stack permutations: the orders in which a stack can pop a sequence of pushed items."""

import math
from collections.abc import Hashable, Iterable, Iterator

from .._validation import check_integer

MAX_CATALAN_INDEX = 200_000  # takes a few seconds, and the time is quadratic in n


def catalan(n: int) -> int:
    """Return the n-th Catalan number.

    Parameters
    ----------
    n : int
        The index, from 0 to 200,000.

    Returns
    -------
    int
        The exact number of stack orders of n items, and of binary trees with n nodes.

    Examples
    --------
    >>> [catalan(n) for n in range(6)]
    [1, 1, 2, 5, 14, 42]
    """
    item_count = check_integer("n", n, 0, MAX_CATALAN_INDEX)
    return math.comb(2 * item_count, item_count) // (item_count + 1)


def stack_orders(n: int) -> Iterator[tuple[int, ...]]:
    """Iterate over the orders in which a stack can pop 1, ..., n, pushed in ascending order.

    Parameters
    ----------
    n : int
        The number of items, at least 0.

    Returns
    -------
    iterator of tuple of int
        The orders, generated lazily in lexicographic order.

    Examples
    --------
    >>> list(stack_orders(3))
    [(1, 2, 3), (1, 3, 2), (2, 1, 3), (2, 3, 1), (3, 2, 1)]
    """
    return _generate_orders(check_integer("n", n, 0))


def _generate_orders(n: int) -> Iterator[tuple[int, ...]]:
    """Yield the stack orders of `n` items in lexicographic order.

    The successor of an order keeps the prefix before the item that precedes n, and performs one
    more push before the pop at that index.
    """
    order = list(range(1, n + 1))
    yield tuple(order)
    while n > 0 and (index := order.index(n) - 1) >= 0:
        next_pushed = max(order[: index + 1]) + 1
        stacked = sorted((item for item in order[index:] if item < next_pushed), reverse=True)
        order[index:] = [next_pushed, *stacked, *range(next_pushed + 1, n + 1)]
        yield tuple(order)


def is_stack_order(order: Iterable[object], pushed: Iterable[Hashable] | None = None) -> bool:
    """Return whether a stack can pop items in a specified order.

    Parameters
    ----------
    order : iterable
        The items in pop order.
    pushed : iterable of hashable or None, default=None
        The distinct items in push order. None means 1, ..., n, where n is the length of `order`.

    Returns
    -------
    bool
        Whether some interleaving of pushes and pops produces `order`.

    Examples
    --------
    >>> is_stack_order([2, 3, 1]), is_stack_order([3, 1, 2]), is_stack_order("ba", "ab")
    (True, False, True)
    """
    remaining = list(order)[::-1]
    items = range(1, len(remaining) + 1) if pushed is None else list(pushed)
    if duplicate_count := len(items) - len(set(items)):
        raise ValueError(f"pushed must contain distinct items; got {duplicate_count} duplicate(s)")
    stack = []
    for item in items:
        stack.append(item)
        while stack and remaining and stack[-1] == remaining[-1]:
            stack.pop()
            remaining.pop()
    return not stack and not remaining
