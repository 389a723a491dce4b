"""The min-heap."""

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._validation import check_integer
from ._container import Container, convert_to_1d_array, convert_to_exact_floats, convert_to_items

T = TypeVar("T")

MIN_SORT_FRACTION = 1 / 16  # from this fraction of the heap, sorting is faster than popping


class MinHeap(Container, _core.MinHeap[T]):
    """A binary min-heap of items ordered by `<`. NaN raises ValueError.

    Numbers, and tuples that begin with a number, are compared without calling Python. Iteration
    follows the order of the underlying array. `track` returns an entry with which `update` and
    `remove` locate an item in constant time; with an item instead, they use linear search. Entries
    are not valid for copies of the heap.

    Parameters
    ----------
    items : iterable, default=()
        The initial items.

    Examples
    --------
    >>> heap = MinHeap([(3, "write"), (5, "test")])
    >>> entry = heap.track((9, "sleep"))
    >>> heap.update(entry, (1, "sleep"))
    >>> heap.pop(), heap.peek()
    ((1, 'sleep'), (3, 'write'))
    """

    def __init__(self, items: Iterable[T] = ()) -> None:
        if isinstance(items, np.ndarray):
            self.push_many(items)
        else:
            self.extend(items)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, MinHeap):
            return NotImplemented
        return self is other or sorted(self._get_items()) == sorted(other._get_items())

    def push_many(self, items: ArrayLike) -> None:
        """Add all items of an array.

        Parameters
        ----------
        items : array-like of shape (n_items,)
            The items to add. Numbers are later returned as Python int or float.
        """
        array = convert_to_1d_array(items, "items")
        if numbers := convert_to_exact_floats(array):
            self._extend_from_numbers(*numbers)
        else:
            self.extend(convert_to_items(array))

    def pop_many(self, count: int | None = None) -> NDArray[Any]:
        """Remove and return the smallest items.

        Parameters
        ----------
        count : int or None, default=None
            The number of items to remove. None removes all.

        Returns
        -------
        ndarray of shape (count,)
            The removed items in ascending order.

        Raises
        ------
        IndexError
            If `count` exceeds the size of the heap.
        """
        count = len(self) if count is None else check_integer("count", count, 0, 2**63)
        if count > len(self):
            raise IndexError(f"count must be at most the heap size, {len(self)}; got {count}")
        numbers = self._export_numbers() if count >= MIN_SORT_FRACTION * len(self) else None
        if numbers is None:
            return convert_to_1d_array(self._pop_atomically(count), "items")
        numbers.sort()
        self.clear()
        self.push_many(numbers[count:])
        return numbers if count == len(numbers) else numbers[:count].copy()

    def _pop_atomically(self, count: int) -> list[Any]:
        """Pop `count` items. If a comparison raises, restore the popped items."""
        popped: list[Any] = []
        try:
            popped.extend(self.pop() for _ in range(count))
        except BaseException:
            self.extend(popped)
            raise
        return popped
