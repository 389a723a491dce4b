"""The binary search tree, as a sorted mapping."""

from collections.abc import ItemsView, Iterable, Iterator, Mapping, MutableMapping, ValuesView
from reprlib import recursive_repr
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._migration import make_global_resolver
from .._types import IndexArray
from ._binary_tree import POSTORDER, PREORDER, BinaryTree, build_tree_from_shape
from ._container import Container, convert_to_1d_array, convert_to_exact_floats, convert_to_items

__getattr__ = make_global_resolver(__name__)

K = TypeVar("K")
V = TypeVar("V")

KEYS, VALUES, ITEMS = range(3)  # the views that `_iterate_range` accepts


class BinarySearchTree(Container, _core.BinarySearchTree[K, V], MutableMapping[K, V]):
    """A sorted mapping whose keys are ordered by `<`. A NaN key raises ValueError.

    It has the methods of `dict`. Lookup, insertion, removal, `rank` and `select` take logarithmic
    time in a balanced tree.

    Parameters
    ----------
    items : mapping or iterable of (key, value), default=()
        The initial items.
    balanced : bool, default=True
        Whether to keep the tree weight-balanced. If False, no rotations occur, so the insertion
        order determines the shape and sorted keys produce a tree of linear height.

    Attributes
    ----------
    balanced : bool
        Whether the tree is kept weight-balanced.

    Examples
    --------
    >>> tree = BinarySearchTree({30: "c", 10: "a", 20: "b"})
    >>> list(tree.keys_between(15, 30)), tree.rank(30), tree.select(0), tree.pop_min()
    ([20, 30], 2, 10, (10, 'a'))
    """

    def __init__(
        self, items: Mapping[K, V] | Iterable[tuple[K, V]] = (), *, balanced: bool = True
    ) -> None:
        self._initialize(items, balanced=balanced)

    def get(self, key: K, default: Any = None) -> Any:
        """Return the value of a key, or a default.

        Parameters
        ----------
        key : object
            The key to look up.
        default : object, default=None
            The result if `key` is absent.

        Returns
        -------
        object
            The value of `key`, or `default`.
        """
        return self._get_or_default(key, default)

    def values(self) -> ValuesView[V]:
        """Return a view of the values.

        Returns
        -------
        ValuesView
            The values in ascending key order.
        """
        return _ValuesView(self)

    def items(self) -> ItemsView[K, V]:
        """Return a view of the items.

        Returns
        -------
        ItemsView
            The (key, value) pairs in ascending key order.
        """
        return _ItemsView(self)

    def popitem(self) -> tuple[K, V]:
        """Remove and return the item with the largest key, as `pop_max` does.

        Returns
        -------
        tuple
            The removed (key, value) pair.
        """
        return self.pop_max()

    def __reversed__(self) -> Iterator[K]:
        return self.keys_between(reverse=True)

    def rank(self, key: K) -> int:
        """Return the number of keys less than `key`.

        Parameters
        ----------
        key : object
            The key to compare with. It need not be in the tree.

        Returns
        -------
        int
            The number of smaller keys.
        """
        return self._rank(key, False)

    def keys_between(
        self,
        low: K | None = None,
        high: K | None = None,
        *,
        inclusive: tuple[bool, bool] = (True, True),
        reverse: bool = False,
    ) -> Iterator[K]:
        """Iterate over the keys in a range.

        Parameters
        ----------
        low, high : object, default=None
            The bounds of the key range. None means unbounded.
        inclusive : tuple of (bool, bool), default=(True, True)
            Whether the range includes `low` and `high`, respectively.
        reverse : bool, default=False
            Whether to iterate in descending order.

        Returns
        -------
        iterator
            The keys in sorted order.
        """
        return self._iterate_range(
            *self._find_rank_range(low, high, inclusive), bool(reverse), KEYS
        )

    def items_between(
        self,
        low: K | None = None,
        high: K | None = None,
        *,
        inclusive: tuple[bool, bool] = (True, True),
        reverse: bool = False,
    ) -> Iterator[tuple[K, V]]:
        """Iterate over the items whose keys are in a range.

        Parameters
        ----------
        low, high : object, default=None
            The bounds of the key range. None means unbounded.
        inclusive : tuple of (bool, bool), default=(True, True)
            Whether the range includes `low` and `high`, respectively.
        reverse : bool, default=False
            Whether to iterate in descending order.

        Returns
        -------
        iterator of tuple
            The (key, value) pairs in key order.
        """
        return self._iterate_range(
            *self._find_rank_range(low, high, inclusive), bool(reverse), ITEMS
        )

    def insert_many(self, keys: ArrayLike, values: Iterable[V] | None = None) -> None:
        """Insert all keys of an array.

        Parameters
        ----------
        keys : array-like of shape (n_keys,)
            The keys to insert. For duplicate keys, the last value is stored.
        values : iterable of length n_keys or None, default=None
            The value of each key. None sets every value to None.
        """
        key_array = convert_to_1d_array(keys, "keys")
        value_array = None if values is None else convert_to_1d_array(values, "values")
        if value_array is not None and len(value_array) != len(key_array):
            raise ValueError(
                f"values must have one item per key, {len(key_array)}; got {len(value_array)}"
            )
        numbers = convert_to_exact_floats(key_array)
        if numbers is None or not self.balanced or len(key_array) == 0:
            value_list = (
                [None] * len(key_array) if value_array is None else convert_to_items(value_array)
            )
            self.update(zip(convert_to_items(key_array), value_list, strict=True))  # type: ignore[arg-type]
        elif value_array is None:
            sorted_keys = np.sort(numbers[0])
            self._merge_numbers(sorted_keys[_find_run_starts(sorted_keys)], numbers[1], None)
        else:
            order = np.argsort(numbers[0])
            run_starts = _find_run_starts(numbers[0][order])
            last_indices = np.maximum.reduceat(order, run_starts)
            self._merge_numbers(
                numbers[0][last_indices], numbers[1], convert_to_items(value_array[last_indices])
            )

    def key_array(self, low: K | None = None, high: K | None = None) -> NDArray[Any]:
        """Return the keys in a range as an array.

        Parameters
        ----------
        low, high : object, default=None
            The inclusive bounds of the key range. None means unbounded.

        Returns
        -------
        ndarray of shape (n_keys,)
            The keys in ascending order.
        """
        numbers = self._export_numbers(*self._find_rank_range(low, high, (True, True)))
        if numbers is None:
            return convert_to_1d_array(list(self.keys_between(low, high)), "keys")
        return numbers

    def to_binary_tree(self) -> BinaryTree[K] | None:
        """Return a copy of the keys as a `BinaryTree`, which provides traversals and height.

        Returns
        -------
        BinaryTree or None
            A tree of the same shape, or None if there are no keys.
        """
        nodes = list(self._iterate_nodes(POSTORDER))
        shape, keys = [node[2:] for node in nodes], [node[0] for node in nodes]
        return build_tree_from_shape(BinaryTree, shape, keys) if nodes else None

    def __str__(self) -> str:
        return str(self.to_binary_tree()) if self else repr(self)

    @recursive_repr()
    def __repr__(self) -> str:
        formatted_items = ", ".join(f"{key!r}: {value!r}" for key, value in self.items())
        options = "" if self.balanced else ", balanced=False"
        return f"{type(self).__name__}({{{formatted_items}}}{options})"

    def __eq__(self, other: object) -> bool:
        if isinstance(other, BinarySearchTree):  # avoids hashing the keys
            return self is other or list(self.items()) == list(other.items())
        return Mapping.__eq__(self, other)

    def _find_rank_range(
        self, low: K | None, high: K | None, inclusive: tuple[bool, bool]
    ) -> tuple[int, int]:
        start = 0 if low is None else self._rank(low, not inclusive[0])
        return start, len(self) if high is None else self._rank(high, bool(inclusive[1]))

    def _get_items(self) -> list[Any]:
        """Return the items, in preorder if unbalanced so that reinsertion restores the shape."""
        return (
            list(self.items())
            if self.balanced
            else [node[:2] for node in self._iterate_nodes(PREORDER)]
        )

    def _get_options(self) -> dict[str, Any]:
        return {"balanced": self.balanced}

    def _initialize(self, items: Mapping[K, V] | Iterable[tuple[K, V]], /, **options: Any) -> None:
        self._reset(bool(options["balanced"]))
        self.update(items)


class _ValuesView(ValuesView[V]):
    _mapping: BinarySearchTree[Any, V]

    def __iter__(self) -> Iterator[V]:
        return self._mapping._iterate_range(0, len(self), False, VALUES)

    def __reversed__(self) -> Iterator[V]:
        return self._mapping._iterate_range(0, len(self), True, VALUES)


class _ItemsView(ItemsView[K, V]):
    _mapping: BinarySearchTree[K, V]

    def __iter__(self) -> Iterator[tuple[K, V]]:
        return self._mapping.items_between()

    def __reversed__(self) -> Iterator[tuple[K, V]]:
        return self._mapping.items_between(reverse=True)


def _find_run_starts(sorted_keys: NDArray[Any]) -> IndexArray:
    return np.flatnonzero(np.concatenate([[True], sorted_keys[1:] != sorted_keys[:-1]]))
