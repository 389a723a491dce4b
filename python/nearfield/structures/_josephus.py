"""The Josephus problem: of n people in a circle, numbered from 1, every m-th is eliminated."""

from .. import _core
from .._validation import check_choice, check_integer

SINGLE_THREAD_CONTEXT = _core.ExecutionContext(1)
MAX_ARGUMENT = 2**62


def josephus(n: int, m: int) -> int:
    """Return the survivor of the Josephus problem, in O(min(n, m log n)) time.

    Parameters
    ----------
    n : int
        The number of people in the circle, from 1 to 2**62.
    m : int
        Every m-th person is eliminated. From 1 to 2**62.

    Returns
    -------
    int
        The last person eliminated, numbered from 1.

    Examples
    --------
    >>> josephus(41, 3)
    31
    """
    person_count, step = (
        check_integer("n", n, 1, MAX_ARGUMENT),
        check_integer("m", m, 1, MAX_ARGUMENT),
    )
    return _core.find_josephus_survivor(SINGLE_THREAD_CONTEXT, person_count, step)


def josephus_order(n: int, m: int, *, method: str = "counts") -> list[int]:
    """Return the elimination order of the Josephus problem.

    Parameters
    ----------
    n : int
        The number of people in the circle, at least 0.
    m : int
        Every m-th person is eliminated. From 1 to 2**62.
    method : {"counts", "circle"}, default="counts"
        "counts" selects from an order-statistic tree, in O(n log n) time. "circle" simulates the
        elimination on a circular list, in O(n m) time.

    Returns
    -------
    list of int
        The people, numbered from 1, in elimination order. The last is the survivor.

    Examples
    --------
    >>> josephus_order(6, 2)
    [2, 4, 6, 3, 1, 5]
    """
    person_count, step = check_integer("n", n, 0), check_integer("m", m, 1, MAX_ARGUMENT)
    simulate = check_choice("method", method, ("counts", "circle")) == "circle"
    order: list[int] = _core.compute_josephus_order(
        SINGLE_THREAD_CONTEXT, person_count, step, simulate
    ).tolist()
    return order
