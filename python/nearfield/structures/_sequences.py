"""Lists, the stack and the queue."""

import operator
from collections.abc import Iterable, Iterator, MutableSequence
from typing import Any, Self, TypeVar

from .. import _core
from .._validation import check_integer
from ._container import Container

T = TypeVar("T")


class ListContainer(Container):
    """The list operations that the C++ lists lack."""

    def __add__(self: Any, other: object) -> Any:
        return type(self)([*self, *other]) if isinstance(other, type(self)) else NotImplemented

    def __delitem__(self: Any, index: int | slice) -> None:
        if not isinstance(index, slice):
            super().__delitem__(index)  # type: ignore[misc]
            return
        items = list(self)
        del items[index]
        self.clear()
        self.extend(items)


class ArrayList(ListContainer, _core.ArrayList[T], MutableSequence[T]):
    """A dynamic array. Indexing takes constant time, and `append` amortized constant time.

    It has the methods of `list`, except for `sort` and slice assignment, and also `find`.

    Parameters
    ----------
    items : iterable, default=()
        The initial items.

    Examples
    --------
    >>> items = ArrayList("abd")
    >>> items.insert(2, "c")
    >>> items, items.find("c"), items.find("z")
    (ArrayList(['a', 'b', 'c', 'd']), 2, -1)
    """

    def __init__(self, items: Iterable[T] = ()) -> None:
        self.extend(items)

    def _get_slice(self, index_slice: slice) -> Self:
        return type(self)([self[index] for index in range(len(self))[index_slice]])


class LinkedList(ListContainer, _core.LinkedList[T], MutableSequence[T]):
    """A singly linked list with the methods of `ArrayList`.

    Insertion at either end and removal of the first item take constant time. Accessing an item
    other than the last takes time proportional to its index.

    Parameters
    ----------
    items : iterable, default=()
        The initial items.
    """

    def __init__(self, items: Iterable[T] = ()) -> None:
        self.extend(items)

    def _get_slice(self, index_slice: slice) -> Self:
        return type(self)(list(self)[index_slice])

    # The inherited methods would index each item, in quadratic time.
    def __reversed__(self) -> Iterator[T]:
        return reversed(list(self))

    def reverse(self) -> None:
        """Reverse the items in place."""
        items = reversed(self)
        self.clear()
        self.extend(items)

    def index(self, value: T, start: int = 0, stop: int = 2**63 - 1) -> int:
        """Return the index of the first item equal to `value`.

        Parameters
        ----------
        value : object
            The item to search for.
        start : int, default=0
            The first index to search.
        stop : int, default=2**63 - 1
            The index at which the search ends, exclusive.

        Returns
        -------
        int
            The index of the item.

        Raises
        ------
        ValueError
            If no item in the range is equal.
        """
        return list(self).index(value, start, stop)


class BoundedContainer(Container):
    """A container with an optional maximum number of items."""

    def __init__(self, items: Iterable[Any] = (), *, capacity: int | None = None) -> None:
        self._initialize(items, capacity=capacity)

    def _initialize(self: Any, items: Iterable[Any], /, **options: Any) -> None:
        if (capacity := options.get("capacity")) is not None:
            self._set_capacity(check_integer("capacity", capacity, 0, 2**63 - 1))
        self.extend(items)

    def _get_options(self: Any) -> dict[str, Any]:
        return {} if self.capacity is None else {"capacity": self.capacity}


class Stack(BoundedContainer, _core.Stack[T]):
    """A last-in, first-out stack: `push`, `pop` and `top`. Iteration is from bottom to top.

    Parameters
    ----------
    items : iterable, default=()
        The initial items, from bottom to top.
    capacity : int or None, default=None
        The maximum number of items. Exceeding it raises OverflowError. None means unbounded.

    Attributes
    ----------
    capacity : int or None
        The maximum number of items, or None if unbounded.

    Examples
    --------
    >>> stack = Stack([1, 2], capacity=3)
    >>> stack.push(3)
    >>> stack.pop(), stack.top()
    (3, 2)
    """


class Queue(BoundedContainer, _core.Queue[T]):
    """A first-in, first-out queue on a ring buffer: `enqueue`, `dequeue` and `front`.

    Parameters
    ----------
    items : iterable, default=()
        The initial items, from front to back.
    capacity : int or None, default=None
        The maximum number of items. Exceeding it raises OverflowError. None means unbounded.

    Attributes
    ----------
    capacity : int or None
        The maximum number of items, or None if unbounded.

    Examples
    --------
    >>> queue = Queue("ab")
    >>> queue.enqueue("c")
    >>> queue.dequeue(), queue.front()
    ('a', 'b')
    """


class CircularList(Container, _core.CircularList[T]):
    """A circular doubly linked list. Iteration visits each item once, from the current item.

    Parameters
    ----------
    items : iterable, default=()
        The initial items. The first becomes the current item.

    Examples
    --------
    >>> circle = CircularList([1, 2, 3, 4])
    >>> circle.advance(2)
    >>> circle.remove_current(), circle
    (3, CircularList([4, 1, 2]))
    """

    def __init__(self, items: Iterable[T] = ()) -> None:
        self.extend(items)

    def advance(self, steps: int = 1) -> None:
        """Move the current position along the list.

        Parameters
        ----------
        steps : int, default=1
            The number of items to move forward. A negative value moves backward.
        """
        self._advance(operator.index(steps) % (len(self) or 1))
